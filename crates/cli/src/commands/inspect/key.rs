//! The fields or members of one key, as a table.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::keyspace::key_type::{NO_KEY, is_set, item_name};
use crate::keyspace::reader::{Field, Reader, Take, Values};
use crate::net::Servers;
use crate::ui::json_bytes::Bytes;
use crate::ui::report;
use crate::ui::text::{duration, quoted};

/// A limit, so that one long name does not widen every row.
const WIDEST_COLUMN: usize = 48;

pub fn show(servers: &mut Servers, key: &[u8], limit: usize, with_values: bool) -> Result<()> {
    let values = [Values::None, Values::Whole][usize::from(with_values)];
    let reader = Reader::new(servers, values, Take::All, Take::All)?;
    let (name, mut fields, mut left_out) = (quoted(key), Vec::new(), 0);
    let (mut key_type, mut key_expiry, mut now) = (String::new(), None, 0);
    reader.read(servers, &[key.to_vec()], |_, page| {
        let found = &page.key_type;
        ensure!(found != NO_KEY, "there is no key {name}");
        ensure!(page.is_read, "{name} has the type {found}");
        fields.extend(page.fields);
        if fields.len() / 2 > limit {
            left_out += keep_soonest(&mut fields, limit);
        }
        (key_type, key_expiry, now) = (page.key_type, page.key_expiry, page.now);
        Ok(())
    })?;
    left_out += keep_soonest(&mut fields, limit);
    let values = with_values && !is_set(&key_type);
    let item = item_name(&key_type);
    let total = fields.len() + left_out;

    let left = |deadline: Option<u64>| deadline.map(|ms| ms.saturating_sub(now));
    let names = fields.iter().map(|field| quoted(&field.name).len());
    let width = names.max().unwrap_or(0).clamp(item.len(), WIDEST_COLUMN);
    let row = |name: &str, left: &str, deadline: &str, value: &str| {
        let row = format!("{name:width$}  {left:>10}  {deadline:>13}  {value}");
        row.trim_end().to_owned()
    };

    let ttl = left(key_expiry).map_or("none".into(), duration);
    let (first, last) = (item.to_uppercase(), if values { "VALUE" } else { "" });
    let heads = row(&first, "EXPIRES IN", "DEADLINE (MS)", last);
    let title = format!("{name}: type {key_type}, {item}s {total}, key TTL {ttl}\n{heads}");
    let event = json!({
        "event": "key", "key": Bytes::of(key), "type": key_type, format!("{item}s"): total,
        "deadline_ms": key_expiry, "remaining_ms": left(key_expiry),
    });
    report::result(&title, event)?;
    for field in &fields {
        let mut event = json!({
            "event": item, item: Bytes::of(&field.name),
            "deadline_ms": field.deadline, "remaining_ms": left(field.deadline),
        });
        let mut value = String::new();
        if values {
            event["value"] = json!(Bytes::of(&field.value));
            value = quoted(&field.value);
        }
        let deadline = field.deadline.map_or("-".into(), |ms| ms.to_string());
        let time_left = left(field.deadline).map_or("never".into(), duration);
        let text = row(&quoted(&field.name), &time_left, &deadline, &value);
        report::result(&text, event)?;
    }
    if left_out > 0 {
        report::note(&format!("--limit leaves out {left_out} of the {item}s"))?;
    }
    Ok(())
}

/// Sorts the fields, soonest deadline first. Drops those past the limit, and returns their number.
fn keep_soonest(fields: &mut Vec<Field>, limit: usize) -> usize {
    let end = |field: &Field| field.deadline.unwrap_or(u64::MAX);
    fields.sort_by(|a, b| (end(a), &a.name).cmp(&(end(b), &b.name)));
    fields.dedup_by(|a, b| a.name == b.name);
    fields.drain(limit.min(fields.len())..).count()
}
