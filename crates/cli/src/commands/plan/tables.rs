//! The size of a database's table of keys, or of TTLs.
//!
//! A table doubles when it is full, but shrinks only once it is nearly empty, so deleting two keys
//! in three frees none of it.

use super::keyspace::{Generation, Keyspace};

/// Valkey's tables are made of buckets of this many bytes, each for seven keys.
const BUCKET: f64 = 64.0;
const BUCKET_KEYS: f64 = 7.0;
/// What a slot's table takes besides its buckets. An empty slot has none.
const SLOT_TABLE: f64 = 64.0;

pub struct Tables {
    pub keyspace: Keyspace,
    /// How many slots the node serves.
    pub slots: f64,
}

impl Tables {
    /// The bytes gained, or lost if negative, when the number of keys changes.
    pub fn growth(&self, from: f64, to: f64) -> f64 {
        self.bytes(from.max(to), to.max(0.0)) - self.bytes(from, from)
    }

    /// The bytes for `keys` keys, where there have been as many as `most`.
    fn bytes(&self, most: f64, keys: f64) -> f64 {
        if !self.is_by_slot() {
            return self.one_table(most, keys);
        }
        let left = keys / most.max(1.0);
        let slot = |most: f64| {
            let is_used = 1.0 - (1.0 - left).powf(most);
            is_used * (SLOT_TABLE + self.one_table(most, most * left / is_used.max(1e-9)))
        };
        self.slots * over_chance(most / self.slots, slot)
    }

    /// A table that doubles keeps its old array until every key has moved. A slot's is too small to matter.
    pub fn while_growing(&self, from: f64, to: f64) -> f64 {
        let buckets = self.buckets(to);
        match !self.is_by_slot() && buckets > self.buckets(from) {
            true => buckets / 2.0 * self.bucket().0,
            false => 0.0,
        }
    }

    fn is_by_slot(&self) -> bool {
        self.keyspace.is_cluster && self.keyspace.generation >= Generation::Redis74
    }

    /// The bytes of a bucket, and the number of keys for each at which the table doubles.
    fn bucket(&self) -> (f64, f64) {
        match self.keyspace.generation {
            Generation::Valkey81 => (BUCKET, BUCKET_KEYS),
            _ => (8.0, 1.0),
        }
    }

    fn buckets(&self, keys: f64) -> f64 {
        let (bytes, capacity) = self.bucket();
        let needed = ((keys / capacity).ceil() as u64).next_power_of_two();
        (needed as f64).max((32.0 / bytes).ceil())
    }

    fn one_table(&self, most: f64, keys: f64) -> f64 {
        let (bytes, capacity) = self.bucket();
        let mut buckets = self.buckets(most);
        while keys < buckets * capacity / 8.0 && buckets > self.buckets(0.0) {
            buckets = self.buckets(buckets * capacity / 8.0);
        }
        let overflow = |keys: f64| match self.keyspace.generation {
            // A full bucket gives up one place to point to the next.
            Generation::Valkey81 => ((keys - BUCKET_KEYS) / 6.0).ceil().max(0.0) * BUCKET,
            // A bucket's last key needs no entry.
            Generation::Redis82 => (keys - 1.0).max(0.0) * 16.0,
            _ => 0.0,
        };
        buckets * (bytes + over_chance(keys / buckets, overflow))
    }
}

/// The mean of `cost` for a place that gets `mean` keys on average, when keys fall at random.
fn over_chance(mean: f64, cost: impl Fn(f64) -> f64) -> f64 {
    // The chance of no key at all would be too small for a float, and the spread matters little.
    if mean > 500.0 {
        return cost(mean);
    }
    let (mut chance, mut sum) = ((-mean).exp(), 0.0);
    for keys in 0..2 * mean as u32 + 30 {
        sum += chance * cost(keys.into());
        chance *= mean / f64::from(keys + 1);
    }
    sum
}
