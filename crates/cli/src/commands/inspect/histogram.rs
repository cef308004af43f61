//! How many fields and members expire within a second, a minute, an hour and so on.

use anyhow::Result;
use serde_json::json;

use crate::keyspace::reader::Page;
use crate::ui::report;

const MINUTE: u64 = 60_000;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;
/// The histogram's rows. A field is counted in the first row within whose time it expires.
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

#[derive(Default)]
pub struct Histogram {
    counts: [u64; BUCKETS.len()],
}

impl Histogram {
    pub fn add(&mut self, page: &Page) {
        for field in &page.fields {
            let left = field.deadline.map(|ms| ms.saturating_sub(page.now));
            let holds = |&(_, limit): &(_, _)| left.is_some() && left <= limit;
            self.counts[BUCKETS.iter().position(holds).unwrap_or(BUCKETS.len() - 1)] += 1;
        }
    }

    pub fn show(&self) -> Result<()> {
        let most = self.counts.into_iter().fold(1, u64::max);
        let mut text = format!("{:10}  {:>10}", "DUE WITHIN", "FIELDS");
        let mut buckets = Vec::new();
        for ((label, limit), count) in BUCKETS.into_iter().zip(self.counts) {
            let bar = "#".repeat((count * BAR_WIDTH).div_ceil(most) as usize);
            text += format!("\n{label:10}  {count:>10}  {bar}").trim_end();
            let limit = limit.filter(|&ms| ms != u64::MAX);
            buckets.push(json!({"label": label, "within_ms": limit, "fields": count}));
        }
        report::result(&text, json!({"event": "histogram", "buckets": buckets}))
    }
}
