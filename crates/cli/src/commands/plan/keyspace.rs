//! What a server spends on a key apart from its value. `MEMORY USAGE` leaves some of that out, and
//! cannot be asked about a parent that does not exist yet.

use super::sample::Measured;
use crate::net::Info;

const OBJECT: usize = 16;
/// What an object of a module's type points to: the type and the value.
const MODULE_VALUE: usize = 16;
/// A hash table's entry: key, value and the next entry.
const ENTRY: usize = 24;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Generation {
    Redis6,
    /// Also Valkey 7.2.
    Redis7,
    /// From here on a cluster has tables for each slot. Valkey 8.0 is near enough to it.
    Redis74,
    /// From here on a key's name and TTL are inside its object.
    Redis82,
    Valkey81,
}

use Generation::{Redis6, Redis7, Redis74, Redis82, Valkey81};

impl Generation {
    pub fn of(info: &Info) -> Option<Self> {
        let valkey = info.text("valkey_version");
        let mut numbers = valkey.or(info.text("redis_version"))?.split('.');
        let mut next = || numbers.next()?.parse::<u32>().ok();
        Some(match (next()?, next()?) {
            version if valkey.is_some() && version >= (8, 1) => Valkey81,
            version if version >= (8, 2) => Redis82,
            version if version >= (7, 4) => Redis74,
            (7, _) => Redis7,
            _ => Redis6,
        })
    }
}

#[derive(Clone, Copy)]
pub struct Keyspace {
    pub generation: Generation,
    pub is_cluster: bool,
}

/// Rounds up to jemalloc's sizes: steps of 8 to 64, then four steps to each doubling.
pub fn allocation(bytes: usize) -> usize {
    bytes.next_multiple_of((bytes.next_power_of_two() / 8).max(8))
}

/// A string with its header and its final zero.
fn string(length: usize) -> usize {
    length
        + match length {
            0..32 => 2,
            32..256 => 4,
            _ => 6,
        }
}

impl Keyspace {
    /// What deleting this key frees, apart from the tables.
    pub fn flat_key(self, measured: &Measured) -> usize {
        let name = measured.flat.key.len();
        if self.generation >= Redis82 {
            return measured.usage;
        }
        // Versions differ in what they count for a short value, and for a key in a cluster.
        let value = match measured.encoding.as_str() {
            "int" if measured.shares_value => 0,
            "int" => OBJECT,
            "embstr" => allocation(OBJECT + 4 + measured.value_length),
            _ => (measured.usage).saturating_sub(allocation(string(name)) + ENTRY),
        };
        self.separate_name(name) + value + if measured.has_ttl { ENTRY } else { 0 }
    }

    /// What a new xhash's key takes, apart from the tables and the xhash itself.
    pub fn parent(self, name: usize) -> usize {
        let key = match self.generation >= Redis82 {
            true => allocation(OBJECT + 1 + string(name)),
            false => OBJECT + self.separate_name(name),
        };
        // A parent that joins a flat key's bucket gets an entry there, and keeps it when that key
        // goes. This is the average cost.
        let spare_entry = if self.generation == Redis82 { 4 } else { 0 };
        key + spare_entry + MODULE_VALUE
    }

    /// A name of this length and the entries that lead to it, where it is not inside its object.
    fn separate_name(self, name: usize) -> usize {
        let listing_by_slot = match self.generation {
            // The name again, in a tree. This is a typical cost, not an exact one.
            Redis6 if self.is_cluster => name + 32,
            // Links to the slot's previous and next entries.
            Redis7 if self.is_cluster => 16,
            _ => 0,
        };
        allocation(string(name)) + ENTRY + listing_by_slot
    }
}
