//! Names in the ledger, where `migrate` records what it has seen. `lua/place.lua` has the entries.
//!
//! The ledger is a native hash, so that it never stands in the way of removing the module.
//! A cluster has one for each slot, so that an entry is written atomically with its field.

use std::sync::LazyLock;

use crate::layout::Flat;
use crate::net::{SLOTS, Servers, slot_of};

pub const NAME: &str = "xhash:migrate-ledger";

/// For each slot, `NAME:{n}` with the least n that hashes to it.
static SLOT_KEYS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut keys = vec![String::new(); SLOTS];
    let mut missing = SLOTS;
    let mut tag = 0u32;
    while missing > 0 {
        let key = &mut keys[slot_of(tag.to_string().as_bytes())];
        if key.is_empty() {
            *key = format!("{NAME}:{{{tag}}}");
            missing -= 1;
        }
        tag += 1;
    }
    keys
});

pub fn key_for(servers: &Servers, parent: &[u8]) -> &'static [u8] {
    match servers.is_cluster() {
        true => SLOT_KEYS[slot_of(parent)].as_bytes(),
        false => NAME.as_bytes(),
    }
}

pub fn all_keys(servers: &Servers) -> Vec<&'static [u8]> {
    match servers.is_cluster() {
        true => SLOT_KEYS.iter().map(String::as_bytes).collect(),
        false => vec![NAME.as_bytes()],
    }
}

pub fn is_ledger(key: &[u8]) -> bool {
    key.starts_with(NAME.as_bytes())
}

/// The destination is part of an entry's name: a copy to one place says nothing of another.
pub fn entry_name(flat: &Flat) -> [u8; 14] {
    let mut hasher = sha1_smol::Sha1::new();
    for name in [&flat.key, &flat.parent, &flat.field] {
        hasher.update(&(name.len() as u64).to_le_bytes());
        hasher.update(name);
    }
    let digest = hasher.digest().bytes();
    std::array::from_fn(|index| digest[index])
}
