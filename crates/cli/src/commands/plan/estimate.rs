//! Scales a sample up to the memory of each primary.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use xhash_slots::SLOTS;

use super::keyspace::{Generation, Keyspace};
use super::sample::Sample;
use super::tables::Tables;
use super::xhashes;
use crate::net::Servers;

/// What the ledger takes for each flat key, at most.
const LEDGER_BYTES_A_KEY: f64 = 30.0;
/// The peak of a migration is looked for at this many points along it.
const STEPS: u32 = 50;

/// A primary as it is now.
pub struct Node {
    pub address: String,
    pub used_memory: f64,
    pub maxmemory: Option<u64>,
    keys: f64,
    ttls: f64,
    tables: Tables,
}

/// What a migration would take from a node and add to it.
#[derive(Default)]
pub struct Change {
    pub flat_keys: f64,
    flat_ttls: f64,
    flat_bytes: f64,
    fields: f64,
    field_bytes: f64,
    parents: Vec<NewParents>,
    /// Flat keys that need `--convert-parents`, and those whose parent is no hash at all.
    pub under_native_hash: f64,
    pub under_wrong_type: f64,
}

/// The parents that one family of the sample stands for.
struct NewParents {
    count: f64,
    fields_each: f64,
    /// Apart from its fields.
    bytes_each: f64,
}

/// A node's `used_memory`.
pub struct Forecast {
    /// Once the flat keys and the ledger are gone.
    pub after: f64,
    /// If flat keys are deleted as they are copied, and if all are copied first.
    pub peaks: [f64; 2],
}

impl Node {
    pub fn read(servers: &mut Servers, node: usize) -> Result<Self> {
        let (address, info) = (
            servers.address(node).to_string(),
            servers.info(node, "default")?,
        );
        let lacks = |name| format!("INFO on {address} does not give {name}");
        let [keys, ttls] = info.keys_and_ttls(servers.db()).map(|count| count as f64);
        let keyspace = Keyspace {
            generation: Generation::of(&info).with_context(|| lacks("redis_version"))?,
            is_cluster: servers.is_cluster,
        };
        let slots = (SLOTS / servers.primaries().len()) as f64;
        Ok(Self {
            used_memory: (info.get("used_memory")).with_context(|| lacks("used_memory"))?,
            maxmemory: info.get("maxmemory").filter(|&limit| limit > 0),
            keys,
            ttls,
            tables: Tables { keyspace, slots },
            address,
        })
    }

    pub fn forecast(&self, change: &Change) -> Forecast {
        let (keys, tables) = (self.keys, &self.tables);
        let ledger = change.fields * LEDGER_BYTES_A_KEY;
        let with_parents = keys + change.new_parents(1.0);
        let copies = change.xhash_bytes(1.0)
            + tables.growth(keys, with_parents)
            + tables.while_growing(keys, with_parents);
        // Most parents are created early and tables shrink late, so the peak may be at neither end.
        let steps = (0..=STEPS).map(|step| f64::from(step) / f64::from(STEPS));
        let on_the_way = steps.map(|done| self.memory_once_moved(change, done) + done * ledger);
        let peak_deleting = on_the_way.fold(0.0, f64::max);
        Forecast {
            after: self.memory_once_moved(change, 1.0),
            peaks: [peak_deleting, self.used_memory + copies + ledger],
        }
    }

    /// `used_memory` apart from the ledger, once this part of the flat keys is copied and deleted.
    fn memory_once_moved(&self, change: &Change, done: f64) -> f64 {
        let keys = self.keys + change.new_parents(done) - done * change.flat_keys;
        let ttls = self.ttls - done * change.flat_ttls;
        self.used_memory + change.xhash_bytes(done) - done * change.flat_bytes
            + self.tables.growth(self.keys, keys)
            + self.tables.growth(self.ttls, ttls)
    }
}

impl Change {
    /// `done` is the part of the flat keys that has been copied, from 0 to 1.
    pub fn new_parents(&self, done: f64) -> f64 {
        self.parents.iter().map(|it| it.created(done)).sum()
    }

    fn xhash_bytes(&self, done: f64) -> f64 {
        let parents = (self.parents.iter()).map(|it| it.created(done) * it.bytes_each);
        parents.sum::<f64>() + done * self.field_bytes
    }
}

impl NewParents {
    /// Keys move in no particular order, and a parent is created by the first of its own.
    fn created(&self, done: f64) -> f64 {
        self.count * (1.0 - (1.0 - done).powf(self.fields_each))
    }
}

/// The change on each node that the sample touches. A picked key stands for an equal number of the
/// matching keys, and pays an equal share of its parent with each of its siblings.
pub fn changes(servers: &Servers, node: &Node, sample: &Sample) -> BTreeMap<usize, Change> {
    let keyspace = node.tables.keyspace;
    let weight = sample.matches as f64 / sample.picked as f64;
    let mut changes = BTreeMap::<_, Change>::new();
    for (family, size) in (sample.families.iter()).zip(xhashes::sizes(&sample.families)) {
        let fields = weight * family.picked.len() as f64;
        let node = servers.primary_for_key(&family.parent);
        let change = changes.entry(node).or_default();
        match family.parent_type.as_str() {
            "none" => change.parents.push(NewParents {
                count: fields / family.size as f64,
                fields_each: family.size as f64,
                bytes_each: keyspace.parent(family.parent.len()) as f64 + size.index_entry,
            }),
            "hash" => change.under_native_hash += fields,
            "xhash-ttl" => {}
            _ => {
                change.under_wrong_type += fields;
                continue;
            }
        }
        change.fields += fields;
        change.field_bytes += fields * size.each_field;
        for picked in &family.picked {
            let node = servers.primary_for_key(&picked.flat.key);
            let change = changes.entry(node).or_default();
            change.flat_keys += weight;
            change.flat_ttls += if picked.has_ttl { weight } else { 0.0 };
            change.flat_bytes += weight * keyspace.flat_key(picked) as f64;
        }
    }
    changes
}
