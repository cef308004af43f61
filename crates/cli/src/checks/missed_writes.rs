//! Replicas that have dropped writes, as one does for as long as it lacks the module.
//!
//! Such a replica looks healthy: its link is up and its replication offset is right. But at the same
//! offset a primary and its replica must hold as many keys of the module's types, and as many fields
//! and members. While clients write, the two are seldom caught at one offset, so both are read again
//! and again until that settles it.

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use redis::cmd;

use super::node::{Node, each_replica};
use crate::net::Info;

/// With its files a replica asks only for the writes since it stopped. They are kept, because after a
/// failover it is the primary that may be wrong.
pub const COPY_AFRESH: &str = "It needs a full resync, which a plain restart does not give: while its primary \
    is up, run SAVE on the replica, stop it, move its RDB and AOF files aside, and start it. Keep those files \
    until you know that the primary has everything";

/// For a primary that lacks what `holder` has.
pub fn save_first(holder: impl fmt::Display) -> String {
    format!(
        "Save the copy on {holder} first, with xhash export --sets: it may be the only one, and a restart of \
         either node can erase it. Then import what is missing"
    )
}

const PAUSE: Duration = Duration::from_millis(2);

/// How many readings must differ from the primary's at the very same offset.
const EXACT_PROOFS: usize = 3;
/// Or how many, without one exception, must fall short by more than the offsets can explain.
const INEXACT_PROOFS: usize = 20;
/// The least that a field takes in the replication stream: an empty name and an empty value.
const BYTES_PER_FIELD: u64 = 12;
const BYTES_PER_MEMBER: u64 = 6;

/// `xhash_bytes` is left out: equal hashes can have different amounts of room to spare.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Counts {
    hashes: u64,
    sets: u64,
    /// With the members of the sets.
    fields: u64,
}

impl Counts {
    fn is_at_least(self, other: Self) -> bool {
        self.hashes >= other.hashes && self.sets >= other.sets && self.fields >= other.fields
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (hashes, sets, fields) = (self.hashes, self.sets, self.fields);
        match sets {
            0 => write!(formatter, "{hashes} xhashes and {fields} fields"),
            _ => write!(
                formatter,
                "{hashes} xhashes and {sets} xsets, with {fields} fields and members"
            ),
        }
    }
}

#[derive(Clone, Copy)]
struct Reading {
    offset: u64,
    counts: Counts,
}

#[derive(Debug, PartialEq)]
enum Verdict {
    Same,
    /// The primary's counts, and the replica's.
    Differs(Counts, Counts),
}

/// `patience` is how long a busy pair is watched.
pub fn check(nodes: &mut [Node], patience: Duration) {
    each_replica(nodes, |replica, primary| {
        if !replica.hello.has_module() || replica.info.is_link_down() || replica.history().is_none()
        {
            return;
        }
        let Some(primary) = primary else {
            return replica.cannot_check("missed writes", "its primary was not reached");
        };
        if primary.hello.has_module()
            && let Some(Verdict::Differs(expected, found)) =
                replica.checking("missed writes", |it| compare(primary, it, patience))
        {
            find(primary, expected, replica, found);
        }
    });
}

fn find(primary: &mut Node, of_primary: Counts, replica: &mut Node, of_replica: Counts) {
    if !of_primary.is_at_least(of_replica) {
        // The replica may be the only good copy, so it must not be told to copy its primary.
        let problem = format!(
            "this primary may have missed writes while it was a replica: it has {of_primary}, \
             where its replica {} has {of_replica}",
            replica.address
        );
        let way_on = format!(
            "{}. If nothing is, as when that replica has followed a newer server, the replica is the one to mend. {COPY_AFRESH}",
            save_first(&replica.address)
        );
        primary.find("primary_lacks_fields", &problem, &way_on);
    } else {
        let problem = format!(
            "this replica has missed writes: it has {of_replica}, \
             where its primary {} has {of_primary}",
            primary.address
        );
        (replica.find("missed_writes", &problem, COPY_AFRESH)).is_danger = replica.gets_writes;
    }
}

fn compare(primary: &mut Node, replica: &mut Node, patience: Duration) -> Result<Verdict> {
    // An older server needs an xhash for the deadlines that its primary keeps in a native hash.
    let may_have_more = replica.info.get("slave_read_only") == Some(0)
        || replica.field_expiry() < primary.field_expiry();
    let (mut of_primary, mut of_replica) = (Vec::new(), Vec::new());
    let give_up = Instant::now() + patience;
    for round in 1.. {
        of_primary.extend(read(primary, "master_repl_offset")?);
        of_replica.extend(read(replica, "slave_repl_offset")?);
        of_primary.extend(read(primary, "master_repl_offset")?);
        if let Some(verdict) = judge(&of_primary, &of_replica, may_have_more) {
            return Ok(verdict);
        }
        if round > INEXACT_PROOFS && Instant::now() > give_up {
            break;
        }
        std::thread::sleep(PAUSE);
    }
    bail!("it was never caught at the same replication offset as its primary")
}

/// `None` while the counts still include keys that are being freed in the background.
fn read(node: &mut Node, offset: &str) -> Result<Option<Reading>> {
    // The figures must come from one moment, and before 7.0 INFO takes only one section.
    let sections: &[&str] = match node.hello.version.starts_with("6.") {
        true => &["everything"],
        false => &["memory", "replication", "xhash"],
    };
    let info: Info = node.ask(cmd("INFO").arg(sections))?;
    let (Some(hashes), Some(fields)) = (info.get("xhash_hashes"), info.get("xhash_fields")) else {
        bail!("the version of xhash on {} counts no fields", node.address);
    };
    ensure!(
        info.get("master_replid") == node.history() && !info.is_link_down(),
        "replication was interrupted meanwhile"
    );
    let counts = Counts {
        hashes,
        sets: info.count("xhash_sets"),
        fields,
    };
    let reading = info.get(offset).map(|offset| Reading { offset, counts });
    Ok(reading.filter(|_| info.get("lazyfree_pending_objects") == Some(0)))
}

/// Sets each of the replica's readings against the primary's nearest ones on either side.
fn judge(primary: &[Reading], replica: &[Reading], may_have_more: bool) -> Option<Verdict> {
    let (mut exact, mut short, mut judged) = (0, 0, 0);
    let mut difference = None;
    for &Reading { offset, counts } in replica {
        let before = primary[..primary.partition_point(|other| other.offset <= offset)].last();
        let after = primary.get(primary.partition_point(|other| other.offset < offset));
        let (Some(before), Some(after)) = (before, after) else {
            continue;
        };
        let matches = |expected: Counts| match may_have_more {
            true => counts.is_at_least(expected),
            false => counts == expected,
        };
        if matches(before.counts) && matches(after.counts) {
            return Some(Verdict::Same);
        }
        let least_bytes = match before.counts.sets + after.counts.sets {
            0 => BYTES_PER_FIELD,
            _ => BYTES_PER_MEMBER,
        };
        let explained = (after.offset - before.offset) / least_bytes;
        let least = before.counts.fields.min(after.counts.fields);
        judged += 1;
        exact += usize::from(before.offset == offset);
        short += usize::from(counts.fields + explained < least);
        if before.offset == offset || difference.is_none() {
            difference = Some(Verdict::Differs(before.counts, counts));
        }
    }
    difference.filter(|_| exact >= EXACT_PROOFS || (short >= INEXACT_PROOFS && short == judged))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Readings every 120 bytes from `first`, each with as many fields as `fields` says.
    fn readings(first: u64, fields: impl Fn(u64) -> u64) -> Vec<Reading> {
        let reading = |n| Reading {
            offset: first + n * 120,
            counts: Counts {
                hashes: 1,
                sets: 0,
                fields: fields(n),
            },
        };
        (0..30).map(reading).collect()
    }

    fn differs(replica: &[Reading], may_have_more: bool) -> Option<bool> {
        let verdict = judge(&readings(0, |_| 100), replica, may_have_more);
        verdict.map(|verdict| verdict != Verdict::Same)
    }

    #[test]
    fn at_the_same_offset_one_field_is_proof() {
        assert_eq!(differs(&readings(0, |_| 100), false), Some(false));
        assert_eq!(differs(&readings(0, |_| 99), false), Some(true));
        assert_eq!(differs(&readings(0, |_| 101), false), Some(true));
    }

    #[test]
    fn a_writable_replica_may_have_more_but_not_less() {
        assert_eq!(differs(&readings(0, |_| 101), true), Some(false));
        assert_eq!(differs(&readings(0, |_| 99), true), Some(true));
    }

    #[test]
    fn between_offsets_only_a_wide_and_steady_gap_is_proof() {
        assert_eq!(differs(&readings(60, |_| 89), false), Some(true));
        assert_eq!(differs(&readings(60, |_| 90), false), None);
        assert_eq!(differs(&readings(60, |n| n / 25 * 99), false), None);
    }

    #[test]
    fn a_replica_that_lags_behind_every_reading_is_not_judged() {
        let (primary, replica) = (readings(10_000, |_| 100), readings(0, |_| 0));
        assert_eq!(judge(&primary, &replica, false), None);
    }
}
