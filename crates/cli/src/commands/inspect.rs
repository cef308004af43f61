//! `xhash inspect`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, bail, ensure};
use redis::{InfoDict, cmd};
use serde_json::json;

use crate::Job;
use crate::fields::{Field, Reader};
use crate::net::{Servers, scan};
use crate::report::Report;
use crate::text::{Bytes, duration, quoted};

const MINUTE: u64 = 60_000;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;
/// The histogram's rows. Each holds what is due within its time and not within the one before.
const BUCKETS: [(&str, Option<u64>); 10] = [
    ("1 second", Some(1000)),
    ("10 seconds", Some(10_000)),
    ("1 minute", Some(MINUTE)),
    ("10 minutes", Some(10 * MINUTE)),
    ("1 hour", Some(HOUR)),
    ("1 day", Some(DAY)),
    ("7 days", Some(7 * DAY)),
    ("30 days", Some(30 * DAY)),
    ("later", Some(u64::MAX)),
    ("never", None),
];
const BAR_WIDTH: u64 = 40;
/// One long name does not widen every row.
const WIDEST_COLUMN: usize = 48;

#[derive(clap::Args)]
pub struct Options {
    /// The key to show; without one, the whole database
    key: Option<OsString>,
    /// Show the key's values too
    #[arg(long, requires = "key")]
    values: bool,
    /// Count only keys that match this glob
    #[arg(long, default_value = "*", conflicts_with = "key")]
    pattern: OsString,
}

pub fn run(options: &Options, job: &mut Job) -> Result<()> {
    if let Some(key) = &options.key {
        let mut servers = Servers::connect(&job.connect)?;
        return show_key(&mut servers, &job.report, key.as_bytes(), options.values);
    }
    let mut servers = Servers::connect_to_module(&job.connect)?;
    // The backlog first, because reading a hash gets its dead fields reclaimed.
    show_backlog(&mut servers, &job.report)?;
    show_histogram(&mut servers, &mut job.report, options.pattern.as_bytes())
}

fn show_key(servers: &mut Servers, report: &Report, key: &[u8], values: bool) -> Result<()> {
    let reader = Reader::new(servers, values, true)?;
    let mut fields = Vec::new();
    let (mut key_type, mut key_deadline, mut now) = (String::new(), None, 0);
    reader.read(servers, &[key.to_vec()], |page| {
        fields.extend(page.fields);
        (key_type, key_deadline, now) = (page.key_type, page.key_deadline, page.now);
        Ok(())
    })?;
    ensure!(key_type != "none", "there is no key {}", quoted(key));
    if !reader.reads(&key_type) {
        bail!("{} has the type {key_type}", quoted(key));
    }
    let soonest_first = |field: &Field| field.deadline.unwrap_or(u64::MAX);
    fields.sort_by(|a, b| (soonest_first(a), &a.name).cmp(&(soonest_first(b), &b.name)));
    fields.dedup_by(|a, b| a.name == b.name);

    let left = |deadline: Option<u64>| deadline.map(|ms| ms.saturating_sub(now));
    let shown = |deadline| left(deadline).map_or("never".into(), duration);
    let names = fields.iter().map(|field| quoted(&field.name).len());
    let width = names.max().unwrap_or(0).clamp("FIELD".len(), WIDEST_COLUMN);
    let row = |name: &str, left: &str, deadline: &str, value: &str| {
        let row = format!("{name:width$}  {left:>10}  {deadline:>13}  {value}");
        row.trim_end().to_owned()
    };

    let title = format!(
        "{}: type {key_type}, fields {}, key TTL {}\n{}",
        quoted(key),
        fields.len(),
        left(key_deadline).map_or("none".into(), duration),
        row(
            "FIELD",
            "EXPIRES IN",
            "DEADLINE (MS)",
            if values { "VALUE" } else { "" }
        ),
    );
    let event = json!({
        "event": "key", "key": Bytes::of(key), "type": key_type, "fields": fields.len(),
        "deadline_ms": key_deadline, "remaining_ms": left(key_deadline),
    });
    report.result(&title, event)?;
    for field in &fields {
        let mut event = json!({
            "event": "field", "field": Bytes::of(&field.name),
            "deadline_ms": field.deadline, "remaining_ms": left(field.deadline),
        });
        let mut value = String::new();
        if values {
            event["value"] = json!(Bytes::of(&field.value));
            value = quoted(&field.value);
        }
        let deadline = field.deadline.map_or("-".into(), |ms| ms.to_string());
        let text = row(
            &quoted(&field.name),
            &shown(field.deadline),
            &deadline,
            &value,
        );
        report.result(&text, event)?;
    }
    Ok(())
}

fn show_histogram(servers: &mut Servers, report: &mut Report, glob: &[u8]) -> Result<()> {
    let reader = Reader::new(servers, false, false)?;
    let mut counts = [0u64; BUCKETS.len()];
    report.counts(&["keys", "fields"]);
    scan(servers, report, glob, |servers, report, keys| {
        reader.read(servers, &keys, |page| {
            report.add(
                "keys",
                (page.is_first && reader.reads(&page.key_type)).into(),
            );
            report.add("fields", page.fields.len() as u64);
            for field in &page.fields {
                let left = field.deadline.map(|ms| ms.saturating_sub(page.now));
                let holds = |&(_, limit): &(_, _)| left.is_some() && left <= limit;
                counts[BUCKETS.iter().position(holds).unwrap_or(BUCKETS.len() - 1)] += 1;
            }
            Ok(())
        })
    })?;

    let most = counts.into_iter().fold(1, u64::max);
    let mut text = format!("{:10}  {:>10}", "DUE WITHIN", "FIELDS");
    let mut buckets = Vec::new();
    for ((label, limit), count) in BUCKETS.into_iter().zip(counts) {
        let bar = "#".repeat((count * BAR_WIDTH).div_ceil(most) as usize);
        text += format!("\n{label:10}  {count:>10}  {bar}").trim_end();
        let limit = limit.filter(|&ms| ms != u64::MAX);
        buckets.push(json!({"label": label, "within_ms": limit, "fields": count}));
    }
    Ok(report.result(&text, json!({"event": "histogram", "buckets": buckets}))?)
}

fn show_backlog(servers: &mut Servers, report: &Report) -> Result<()> {
    for node in servers.primaries() {
        let info: InfoDict = servers.ask(node, cmd("INFO").arg("xhash"))?;
        let address = servers.address(node);
        let (Some(keys), Some(lag)) = (
            info.get::<u64>("xhash_expire_backlog_keys"),
            info.get::<u64>("xhash_expire_lag_ms"),
        ) else {
            bail!("INFO xhash on {address} shows no backlog: is the module loaded there?");
        };
        report.result(
            &format!("backlog on {address}: {keys} keys due, lag {lag} ms"),
            json!({"event": "backlog", "node": address, "keys": keys, "lag_ms": lag}),
        )?;
    }
    Ok(())
}
