//! The types of keys, as XHTYPE names them.

use xhash_commands::LEDGER_PREFIX;

pub const XHASH: &str = "xhash-ttl";
pub const XSET: &str = "xhash-set";
pub const NATIVE_HASH: &str = "hash";
pub const NATIVE_SET: &str = "set";
pub const SORTED_SET: &str = "zset";
pub const NO_KEY: &str = "none";

/// A ledger is the tool's own record, and no data to move.
pub fn is_ledger(key: &[u8]) -> bool {
    key.starts_with(LEDGER_PREFIX.as_bytes())
}

pub fn is_set(key_type: &str) -> bool {
    key_type == XSET || key_type == NATIVE_SET
}

pub fn is_hash_or_set(key_type: &str) -> bool {
    [XHASH, XSET, NATIVE_HASH, NATIVE_SET].contains(&key_type)
}

/// What a key of this type holds one of.
pub fn item_name(key_type: &str) -> &'static str {
    if is_set(key_type) { "member" } else { "field" }
}

/// The command that counts the fields or members of a key of a native type.
pub fn native_length_command(key_type: &str) -> Option<&'static str> {
    match key_type {
        NATIVE_HASH => Some("HLEN"),
        NATIVE_SET => Some("SCARD"),
        _ => None,
    }
}
