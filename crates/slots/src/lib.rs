//! Which slot of a cluster a key belongs to, and how to name a key so that it lands in a given one.

#![forbid(unsafe_code)]

use std::sync::LazyLock;

pub const SLOTS: usize = 16384;

/// The first non-empty `{tag}` in a key stands for the whole key.
pub fn slot_of(key: &[u8]) -> usize {
    let tag = key.iter().position(|&byte| byte == b'{').and_then(|open| {
        let rest = &key[open + 1..];
        Some(&rest[..rest.iter().position(|&byte| byte == b'}')?])
    });
    let hashed = tag.filter(|tag| !tag.is_empty()).unwrap_or(key);
    usize::from(crc16::State::<crc16::XMODEM>::calculate(hashed)) % SLOTS
}

static LEAST_TAGS: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let (mut tags, mut missing, mut number) = (vec![u32::MAX; SLOTS], SLOTS, 0u32);
    while missing > 0 {
        let tag = &mut tags[slot_of(itoa::Buffer::new().format(number).as_bytes())];
        if *tag == u32::MAX {
            *tag = number;
            missing -= 1;
        }
        number += 1;
    }
    tags
});

/// The least number whose decimal form hashes to `slot`. The first call builds a table, which takes
/// a few milliseconds.
pub fn least_tag(slot: usize) -> u32 {
    LEAST_TAGS[slot]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_non_empty_tag_is_hashed() {
        assert_eq!(slot_of(b"123456789"), 0x31c3);
        assert_eq!(slot_of(b"a{123456789}b{c}"), 0x31c3);
        assert_eq!(slot_of(b"a{{b}}"), slot_of(b"{b"));
        assert_ne!(slot_of(b"a{}{123456789}"), 0x31c3);
    }

    #[test]
    fn every_slot_has_a_tag_that_leads_to_it() {
        for slot in 0..SLOTS {
            assert_eq!(
                slot_of(format!("a:{{{}}}", least_tag(slot)).as_bytes()),
                slot
            );
        }
        assert_eq!(least_tag(slot_of(b"0")), 0);
    }
}
