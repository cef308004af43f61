//! Which primary of a cluster has which slots.

use anyhow::{Result, bail};
use redis::{FromRedisValue, Value};

/// Consecutive slots and their primary.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct SlotRange {
    pub first: usize,
    pub last: usize,
    pub host: String,
    pub port: u16,
}

/// Reads the reply to `CLUSTER SLOTS`.
pub fn parse_ranges(reply: Vec<Vec<Value>>) -> Result<Vec<SlotRange>> {
    let mut ranges = Vec::new();
    for range in reply {
        let [first, last, Value::Array(primary), ..] = range.as_slice() else {
            bail!("CLUSTER SLOTS gave a range with no primary");
        };
        let [host, port, ..] = primary.as_slice() else {
            bail!("CLUSTER SLOTS gave a primary with no address");
        };
        ranges.push(SlotRange {
            first: usize::from_redis_value_ref(first)?,
            last: usize::from_redis_value_ref(last)?,
            host: Option::from_redis_value_ref(host)?.unwrap_or_default(),
            port: u16::from_redis_value_ref(port)?,
        });
    }
    ranges.sort();
    Ok(ranges)
}
