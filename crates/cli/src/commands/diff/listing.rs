//! One line for each difference. Values are never shown, because they may be secrets.

use anyhow::Result;

use serde_json::json;

use crate::keyspace::key_type::item_name;
use crate::keyspace::writer::Patch;
use crate::mirror::{Cause, Difference, KeyState};
use crate::ui::json_bytes::Bytes;
use crate::ui::report;
use crate::ui::text::quoted;

/// A large hash comes as many patches in a row, and what concerns its key is said once.
pub fn print(found: &Difference, last_key_described: &mut Option<Vec<u8>>) -> Result<()> {
    let patch = &found.patch;
    if last_key_described.as_ref() != Some(&patch.key)
        && let Some((kind, text)) = describe_key(found)
    {
        *last_key_described = Some(patch.key.clone());
        difference(patch, None, kind, &text)?;
    }
    if found.state != KeyState::OnBoth {
        return Ok(());
    }
    for (field, cause) in patch.write.iter().zip(&found.causes) {
        let (kind, text) = match *cause {
            Cause::Missing => ("missing", MISSING.into()),
            Cause::Value => ("value", "the values differ".into()),
            Cause::Deadline(other) => ("deadline", times("deadline", field.deadline, other)),
        };
        difference(patch, Some(&field.name), kind, &text)?;
    }
    for name in &patch.delete {
        difference(patch, Some(name), "extra", EXTRA)?;
    }
    Ok(())
}

const MISSING: &str = "only on the source";
const EXTRA: &str = "only on the target";

fn describe_key(found: &Difference) -> Option<(&'static str, String)> {
    let patch = &found.patch;
    Some(match found.state {
        KeyState::Missing => ("missing", MISSING.into()),
        KeyState::Extra => ("extra", EXTRA.into()),
        KeyState::OtherKind | KeyState::Occupied | KeyState::Conflict => {
            let (found, wanted) = (&patch.compared_type, patch.wanted_type);
            ("type", format!("type {found} on the target, not {wanted}"))
        }
        KeyState::OnBoth => (
            "key_ttl",
            times("key expiry", patch.key_expiry, found.other_key_expiry?),
        ),
    })
}

fn times(what: &str, source: Option<u64>, target: Option<u64>) -> String {
    let [source, target] = [source, target].map(|ms| ms.map_or("none".into(), |ms| ms.to_string()));
    format!("{what} {source} on the source, {target} on the target")
}

fn difference(patch: &Patch, field: Option<&[u8]>, kind: &str, message: &str) -> Result<()> {
    report::count("differences");
    let (key, item) = (&patch.key, item_name(patch.wanted_type));
    let event = json!({
        "event": "difference", "key": Bytes::of(key), item: field.map(Bytes::of),
        "kind": kind, "message": message,
    });
    let field = field.map_or(String::new(), |name| format!(" {item} {}", quoted(name)));
    report::finding(&format!("{}{field}: {message}", quoted(key)), event)
}
