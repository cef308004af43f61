//! Cluster slots.

use anyhow::{Result, bail};
use redis::{FromRedisValue, Value};

pub const SLOTS: usize = 16384;

pub fn slot_of(key: &[u8]) -> usize {
    let tag = memchr::memchr(b'{', key).and_then(|open| {
        let rest = &key[open + 1..];
        Some(&rest[..memchr::memchr(b'}', rest)?])
    });
    let hashed = tag.filter(|tag| !tag.is_empty()).unwrap_or(key);
    usize::from(crc16::State::<crc16::XMODEM>::calculate(hashed)) % SLOTS
}

/// A run of slots and its primary.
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

#[cfg(test)]
mod tests {
    use super::slot_of;

    #[test]
    fn only_the_first_non_empty_tag_is_hashed() {
        assert_eq!(slot_of(b"123456789"), 0x31c3);
        assert_eq!(slot_of(b"a{123456789}b{c}"), 0x31c3);
        assert_eq!(slot_of(b"a{{b}}"), slot_of(b"{b"));
        assert_ne!(slot_of(b"a{}{123456789}"), 0x31c3);
    }
}
