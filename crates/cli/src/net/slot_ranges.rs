//! Which primary of a cluster has which slots.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};
use redis::{FromRedisValue, Value, cmd};
use xhash_slots::SLOTS;

use super::connect::Connector;
use super::connection::Connection;
use super::error::Lost;
use super::socket::Address;

/// Consecutive slots and their nodes.
#[derive(Clone)]
pub struct SlotRange {
    pub first: usize,
    pub last: usize,
    pub primary: Address,
    pub replicas: Vec<Address>,
}

impl SlotRange {
    pub fn has(&self, node: &Address) -> bool {
        self.primary == *node || self.replicas.contains(node)
    }
}

/// Asks a node for the ranges, in order. It fails unless they cover every slot.
pub fn slot_ranges(connector: &Connector, node: &mut Connection) -> Result<Vec<SlotRange>> {
    let address = |node: &Value| {
        let Some([host, port, ..]) = node.as_sequence() else {
            bail!("CLUSTER SLOTS gave a node with no address");
        };
        let host: String = Option::from_redis_value_ref(host)?.unwrap_or_default();
        Ok(connector.node_address(&host, u16::from_redis_value_ref(port)?))
    };
    let mut ranges = Vec::new();
    for range in node.ask::<Vec<Vec<Value>>>(cmd("CLUSTER").arg("SLOTS"))? {
        let [first, last, primary, replicas @ ..] = range.as_slice() else {
            bail!("CLUSTER SLOTS gave a range with no primary");
        };
        ranges.push(SlotRange {
            first: usize::from_redis_value_ref(first)?,
            last: usize::from_redis_value_ref(last)?,
            primary: address(primary)?,
            replicas: replicas.iter().map(address).collect::<Result<_>>()?,
        });
    }
    ranges.sort_by_key(|range| range.first);
    let extend = |next, it: &SlotRange| if it.first == next { it.last + 1 } else { next };
    let covered = ranges.iter().fold(0, extend);
    let gap = Lost(format!("slot {covered} of the cluster has no primary"));
    ensure!(covered == SLOTS, gap);
    Ok(ranges)
}

/// The range of a slot, among those that [`slot_ranges`] returned.
pub fn range_of(ranges: &[SlotRange], slot: usize) -> &SlotRange {
    &ranges[ranges.partition_point(|range| range.last < slot)]
}

/// Whether every slot has the same primary as before, or one that shares its data.
pub fn same_layout(before: &[SlotRange], now: &[SlotRange]) -> bool {
    let is_kept = |(old, new): (&SlotRange, &SlotRange)| {
        old.last == new.last && (old.has(&new.primary) || new.has(&old.primary))
    };
    // A replica that has not heard of its primary's latest slot takes over only the others.
    primaries_of(before).len() == primaries_of(now).len() && before.iter().zip(now).all(is_kept)
}

pub fn primaries_of(ranges: &[SlotRange]) -> Vec<Address> {
    let (mut seen, primaries) = (HashSet::new(), ranges.iter().map(|range| &range.primary));
    primaries.filter(|&it| seen.insert(it)).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_takeover_of_only_some_slots_changes_the_layout() {
        let node = |port| Address::Tcp("localhost".into(), port);
        let layout = |primaries: [u16; 2]| {
            [0, 1].map(|slot| SlotRange {
                first: slot,
                last: slot,
                primary: node(primaries[slot]),
                replicas: vec![node(2)],
            })
        };
        assert!(same_layout(&layout([1, 1]), &layout([2, 2])));
        assert!(!same_layout(&layout([1, 1]), &layout([1, 2])));
    }
}
