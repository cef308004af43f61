//! Sizes the xhashes that a sample would become, by building them with the module's own store.

use xhash_store::{Deadline, Hash, Index, PlainField, stored_length};

use super::keyspace::allocation;
use super::sample::{Family, Measured};

/// A longer value has an allocation of its own.
const LONGEST_IN_PAGE: usize = 126;

/// The index counts the bytes that it asks for, and the allocator gives about this much more.
const INDEX_ROUNDING: f64 = 1.125;

/// What one family's xhash would take.
pub struct Size {
    /// An equal share of the xhash for each of its fields.
    pub each_field: f64,
    /// Its entry in the index of deadlines.
    pub index_entry: f64,
}

pub fn sizes(families: &[Family]) -> Vec<Size> {
    let mut index = Index::default();
    let mut built = Vec::new();
    for family in families {
        let mut hash = build(family);
        index.file(&mut hash, 0, &family.parent);
        built.push((hash.memory(usize::MAX), hash.len(), hash.entry_id()));
    }
    let index_entry = index.memory() as f64 * INDEX_ROUNDING / index.len().max(1) as f64;
    let size = |(family, (bytes, fields, entry)): (&Family, (usize, usize, Option<_>))| {
        let uncounted: usize = family.picked.iter().map(uncounted).sum();
        Size {
            each_field: bytes as f64 / fields as f64
                + uncounted as f64 / family.picked.len() as f64,
            index_entry: entry.map_or(0.0, |_| index_entry),
        }
    };
    families.iter().zip(built).map(size).collect()
}

/// What the built hash leaves out for a long value: the allocator's rounding, and the part not read.
fn uncounted(flat: &Measured) -> usize {
    let built = stored_length(&flat.value);
    // The rest of a token packs as well as its start.
    let whole = built * flat.value_length / flat.value.len().max(1);
    match whole > LONGEST_IN_PAGE {
        true => allocation(whole).saturating_sub(built),
        false => 0,
    }
}

/// The siblings that were not measured get the values and TTLs of those that were. No deadline's
/// time changes the size.
fn build(family: &Family) -> Hash {
    let mut hash = Hash::default();
    for (name, like) in family.names.iter().zip(family.picked.iter().cycle()) {
        let deadline = like.has_ttl.then(|| Deadline::at(Deadline::MAX_MILLIS));
        hash.put(PlainField {
            name,
            value: &like.value,
            deadline: deadline.flatten().unwrap_or(Deadline::NEVER),
        });
    }
    hash
}
