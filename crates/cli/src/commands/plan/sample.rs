//! Picks flat keys at random, measures them, and finds their siblings.
//!
//! What a field costs depends on how many others share its parent, which a sample of keys does not
//! show. So one walk of the keyspace picks the keys, and a second counts the keys of their parents.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use anyhow::Result;

use crate::keyspace::walk::scan;
use crate::net::{Request, Servers};
use crate::transfer::layout::{FlatKey, Layout};

/// A parent with more fields than this is sized from this many.
const MOST_NAMES: usize = 128;
/// Only this much of a value is read.
const LONGEST_READ: usize = 1024;

pub struct Sample {
    /// How many keys match the pattern.
    pub matches: u64,
    /// How many of them were picked. Those that are not strings are in no family.
    pub picked: usize,
    pub families: Vec<Family>,
}

/// A parent of some picked keys.
pub struct Family {
    pub parent: Vec<u8>,
    pub picked: Vec<Measured>,
    /// How many flat keys it has in all, and the field names of the first few.
    pub size: usize,
    pub names: Vec<Vec<u8>>,
    /// The reply of `TYPE` for the parent.
    pub parent_type: String,
}

pub struct Measured {
    pub flat: FlatKey,
    /// The value, or the start of a long one.
    pub value: Vec<u8>,
    pub value_length: usize,
    pub has_ttl: bool,
    /// The replies of `MEMORY USAGE` and `OBJECT ENCODING`.
    pub usage: usize,
    pub encoding: String,
    /// Some servers keep one copy of each small integer for all keys.
    pub shares_value: bool,
}

pub fn take(servers: &mut Servers, layout: &Layout, size: usize) -> Result<Sample> {
    let (matches, picks) = pick(servers, layout, size)?;
    let picked = picks.len();
    let mut by_parent = BTreeMap::<_, Vec<_>>::new();
    for measured in picks.into_iter().flatten() {
        let parent = measured.flat.parent.clone();
        by_parent.entry(parent).or_default().push(measured);
    }
    let requests = by_parent.keys().map(|key| Request::command("TYPE", key));
    let types = servers.run(requests)?;
    let family = |((parent, picked), parent_type): ((_, Vec<Measured>), _)| Family {
        parent,
        size: picked.len(),
        names: (picked.iter().take(MOST_NAMES))
            .map(|measured| measured.flat.field.clone())
            .collect(),
        picked,
        parent_type,
    };
    let mut families: Vec<_> = by_parent.into_iter().zip(types).map(family).collect();
    if matches > picked as u64 {
        find_siblings(servers, layout, &mut families)?;
    }
    Ok(Sample {
        matches,
        picked,
        families,
    })
}

/// Counts the matching keys, and keeps those whose names have the lowest hashes. Each is measured as
/// it is found, since a key with a short TTL would be gone by the end of a long walk.
fn pick(
    servers: &mut Servers,
    layout: &Layout,
    size: usize,
) -> Result<(u64, Vec<Option<Measured>>)> {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let (mut matches, mut lowest) = (0, BTreeMap::new());
    scan(servers, &layout.glob(), |servers, keys| {
        let mut found = Vec::new();
        for flat in keys.into_iter().filter_map(|key| layout.locate(key)) {
            matches += 1;
            let rank = hasher.hash_one(&flat.key);
            lowest.insert(rank, None);
            if lowest.len() > size {
                lowest.pop_last();
            }
            found.push((rank, flat));
        }
        let kept = found.into_iter().filter(|it| lowest.contains_key(&it.0));
        let (ranks, flats): (Vec<_>, _) = kept.unzip();
        lowest.extend(ranks.into_iter().zip(measure(servers, flats)?));
        Ok(())
    })?;
    Ok((matches, lowest.into_values().collect()))
}

/// Gives `None` for a key that is not a string, or has gone.
fn measure(servers: &mut Servers, flats: Vec<FlatKey>) -> Result<Vec<Option<Measured>>> {
    let each = |request: fn(&[u8]) -> Request| flats.iter().map(move |it| request(&it.key));
    let types: Vec<String> = servers.run(each(|key| Request::command("TYPE", key)))?;
    let lengths = servers.run_each(each(|key| Request::command("STRLEN", key)));
    let start = |key: &[u8]| Request::command("GETRANGE", key).with((0, LONGEST_READ - 1));
    let values = servers.run_each(each(start));
    let ttls: Vec<i64> = servers.run(each(|key| Request::command("PTTL", key)))?;
    let users: Vec<Option<u64>> =
        servers.run(each(|key| Request::subcommand("OBJECT", "REFCOUNT", key)))?;
    let mut encodings: Vec<Option<String>> =
        servers.run(each(|key| Request::subcommand("OBJECT", "ENCODING", key)))?;
    let usages: Vec<Option<usize>> =
        servers.run(each(|key| Request::subcommand("MEMORY", "USAGE", key)))?;
    let measured = |(index, ((flat, length), value)): (usize, ((_, Result<_>), Result<_>))| {
        let Some(usage) = usages[index].filter(|_| types[index] == "string") else {
            return Ok(None);
        };
        Ok(Some(Measured {
            flat,
            value: value?,
            value_length: length?,
            has_ttl: ttls[index] >= 0,
            usage,
            encoding: encodings[index].take().unwrap_or_default(),
            shares_value: users[index] > Some(1),
        }))
    };
    (flats.into_iter().zip(lengths).zip(values).enumerate())
        .map(measured)
        .collect()
}

fn find_siblings(servers: &mut Servers, layout: &Layout, families: &mut [Family]) -> Result<()> {
    let mut by_parent: HashMap<_, _> = (families.iter_mut())
        .map(|family| (family.parent.clone(), (family, 0)))
        .collect();
    scan(servers, &layout.glob(), |_, keys| {
        for flat in keys.into_iter().filter_map(|key| layout.locate(key)) {
            let Some((family, seen)) = by_parent.get_mut(&flat.parent) else {
                continue;
            };
            if family.names.len() < MOST_NAMES && !family.names.contains(&flat.field) {
                family.names.push(flat.field);
            }
            *seen += 1;
            // Picked keys that have expired since the first walk still count.
            family.size = family.size.max(family.names.len()).max(*seen);
        }
        Ok(())
    })
}
