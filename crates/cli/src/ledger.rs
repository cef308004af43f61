//! The names of the ledger's keys and entries. The ledger is where `migrate` records what it did
//! with each flat key; `lua/lib/ledger.lua` describes what an entry holds.
//!
//! The ledger is a native hash, so that it never stands in the way of removing the module.
//! A cluster has one for each slot, so that an entry is written atomically with its field.

use xhash_slots::{SLOTS, least_tag, slot_of};

use crate::layout::FlatKey;
use crate::net::Servers;

const NAME: &str = "xhash:migrate-ledger";

fn key_in_slot(slot: usize) -> Vec<u8> {
    format!("{NAME}:{{{}}}", least_tag(slot)).into()
}

pub fn key_for(servers: &Servers, parent: &[u8]) -> Vec<u8> {
    match servers.is_cluster() {
        true => key_in_slot(slot_of(parent)),
        false => NAME.into(),
    }
}

pub fn all_keys(servers: &Servers) -> Vec<Vec<u8>> {
    match servers.is_cluster() {
        true => (0..SLOTS).map(key_in_slot).collect(),
        false => vec![NAME.into()],
    }
}

pub fn is_ledger(key: &[u8]) -> bool {
    key.starts_with(NAME.as_bytes())
}

/// The name covers the parent and the field too, so a copy to one field does not count for another.
pub fn entry_name(flat: &FlatKey) -> [u8; 14] {
    let mut hasher = sha1_smol::Sha1::new();
    for name in [&flat.key, &flat.parent, &flat.field] {
        hasher.update(&(name.len() as u64).to_le_bytes());
        hasher.update(name);
    }
    let digest = hasher.digest().bytes();
    std::array::from_fn(|index| digest[index])
}
