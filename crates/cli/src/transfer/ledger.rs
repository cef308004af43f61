//! The names of the ledgers' keys and entries. `migrate` and `flatten` each have a ledger, where
//! they record what they did with each source; `lua/lib/ledger.lua` describes what an entry holds.
//!
//! A ledger is a native hash, so that it never stands in the way of removing the module.
//! A cluster has one for each slot, so that an entry is written atomically with its target.
//! All their names start alike, so that one ACL rule covers them and `default-ttl` knows them.

use xhash_commands::LEDGER_PREFIX;
use xhash_slots::{SLOTS, least_tag, slot_of};

use super::layout::FlatKey;
use crate::net::Servers;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Direction {
    /// From flat keys to fields.
    #[default]
    Migrate,
    /// From fields to flat keys.
    Flatten,
}

impl Direction {
    pub fn reverse(self) -> Self {
        match self {
            Self::Migrate => Self::Flatten,
            Self::Flatten => Self::Migrate,
        }
    }

    /// The key that a value is copied from.
    pub fn source(self, flat: &FlatKey) -> &[u8] {
        match self {
            Self::Migrate => &flat.key,
            Self::Flatten => &flat.parent,
        }
    }

    /// The key that a value is copied to.
    pub fn target(self, flat: &FlatKey) -> &[u8] {
        self.reverse().source(flat)
    }
}

fn key_in(direction: Direction, slot: Option<usize>) -> Vec<u8> {
    let suffix = match direction {
        Direction::Migrate => "",
        Direction::Flatten => ":flatten",
    };
    match slot {
        Some(slot) => format!("{LEDGER_PREFIX}{suffix}:{{{}}}", least_tag(slot)).into(),
        None => format!("{LEDGER_PREFIX}{suffix}").into(),
    }
}

/// The ledger that a script can reach together with `key`.
pub fn key_for(servers: &Servers, direction: Direction, key: &[u8]) -> Vec<u8> {
    key_in(direction, servers.is_cluster.then(|| slot_of(key)))
}

/// A key that never exists, which a script can reach together with `key`.
pub fn missing_key(servers: &Servers, key: &[u8]) -> Vec<u8> {
    [&key_for(servers, Direction::Migrate, key)[..], b":none"].concat()
}

pub fn all_keys(servers: &Servers) -> Vec<Vec<u8>> {
    let slots = match servers.is_cluster {
        true => (0..SLOTS).map(Some).collect(),
        false => vec![None],
    };
    let both = |slot| [Direction::Migrate, Direction::Flatten].map(|way| key_in(way, slot));
    slots.into_iter().flat_map(both).collect()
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
