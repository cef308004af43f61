//! Transfers sources whose targets are in other slots, which takes three steps: read the source,
//! copy it to its target, and check that it has not changed. If it has, the copy is undone.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::layout::{FlatKey, Item};
use super::ledger::{self, Direction};
use super::outcome::Outcome;
use super::policy::Policy;
use super::snapshot::{Check, Snapshot, Then};
use crate::net::{Request, Servers, is_lost};
use crate::script::Script;
use crate::ui::report;

static COPY: Script = Script::new(include_str!("../lua/copy_value.lua"));
static UNDO: Script = Script::new(include_str!("../lua/undo_copy.lua"));

/// A source that changes during this many attempts is skipped.
const ATTEMPTS: usize = 6;

/// Returns the items that need room.
pub fn transfer(
    policy: &Policy,
    servers: &mut Servers,
    mut items: Vec<Item>,
    may_grow: bool,
) -> Result<Vec<Item>> {
    let mut attempts = Attempts {
        policy,
        may_grow,
        known_entries: HashMap::new(),
        need_room: HashSet::new(),
    };
    let mut flats: Vec<_> = items.iter().map(|item| item.flat.clone()).collect();
    for _ in 0..ATTEMPTS {
        if !flats.is_empty() {
            flats = attempts.next(servers, flats)?;
        }
    }
    for flat in &flats {
        let message = "it kept changing while it was copied: run again";
        report::skip_key(&flat.key, "changing", message)?;
    }
    items.retain(|item| attempts.need_room.contains(&item.flat));
    Ok(items)
}

struct Attempts<'p> {
    policy: &'p Policy,
    may_grow: bool,
    /// The ledger entries that the previous attempt found.
    known_entries: HashMap<FlatKey, Vec<u8>>,
    need_room: HashSet<FlatKey>,
}

impl Attempts<'_> {
    /// Returns the sources to try again.
    fn next(&mut self, servers: &mut Servers, flats: Vec<FlatKey>) -> Result<Vec<FlatKey>> {
        let (sources, dry_run) = (&self.policy.sources, self.policy.dry_run);
        let direction = sources.direction;
        let takeovers = servers.takeovers_so_far()?;
        let snapshots = sources.read(servers, flats, self.may_grow)?;
        let requests: Vec<_> = snapshots.iter().map(|s| self.copy(servers, s)).collect();
        let replies = servers.run_resuming::<(Option<Outcome>, bool, Vec<u8>)>(requests);

        let mut again = Vec::new();
        let mut copies = Vec::new();
        for (snapshot, reply) in snapshots.into_iter().zip(replies) {
            match report::accept(reply) {
                Some((Some(Outcome::NoRoom), ..)) => _ = self.need_room.insert(snapshot.flat),
                Some((Some(outcome), delete, _)) => copies.push((snapshot, outcome, delete)),
                Some((None, _, entry)) => {
                    self.known_entries.insert(snapshot.flat.clone(), entry);
                    again.push(snapshot.flat);
                }
                None => {}
            }
        }
        // The two nodes replicate separately, so a failover could keep a deletion and lose its copy.
        let replicated = match !dry_run && copies.iter().any(|&(.., delete)| delete) {
            true => servers.wait_for_replicas(),
            false => Ok(()),
        };
        let now = match replicated {
            Ok(()) => servers.takeovers_so_far(),
            Err(_) => servers.takeovers(),
        };
        // A new primary may lack these copies, so their sources stay until the next attempt.
        let copies_hold = replicated.is_ok() && now.ok() == Some(takeovers);
        let is_done = copies_hold && !dry_run;
        let checks = copies.iter().map(|(snapshot, outcome, delete)| {
            let (delete, was_copied) = (*delete && is_done, outcome.writes_target() && is_done);
            (snapshot, Then { delete, was_copied })
        });
        let checks = sources.check(servers, &Vec::from_iter(checks));

        let mut undos = Vec::new();
        let mut finished = Vec::new();
        for ((snapshot, outcome, delete), check) in copies.into_iter().zip(checks) {
            // If the check failed, the copy is kept and the source is not counted as deleted.
            let (check, deleted) = match report::accept(check) {
                Some(check) => (check, delete),
                None => (Check::Same, false),
            };
            let flat = snapshot.flat;
            if check != Check::Same && outcome.writes_target() && !dry_run {
                let undo = with_target(Request::script(&UNDO), servers, direction, &flat);
                undos.push(
                    sources
                        .add_to(undo)
                        .arg("fingerprint", snapshot.fingerprint),
                );
            }
            match check {
                Check::Same if copies_hold => finished.push((flat, outcome, deleted)),
                Check::Same | Check::Changed => again.push(flat),
                Check::Gone => finished.push((flat, Outcome::Gone, false)),
            }
        }
        // Printing can block or fail, so it waits until no stale copy is left.
        for reply in servers.run_resuming::<()>(undos) {
            report::accept(reply);
        }
        for (flat, outcome, deleted) in finished {
            outcome.report(direction, &flat, deleted)?;
        }
        match replicated {
            Err(error) if !is_lost(&error) => Err(error),
            _ => Ok(again),
        }
    }

    fn copy(&mut self, servers: &Servers, snapshot: &Snapshot) -> Request {
        let known_entry = self.known_entries.remove(&snapshot.flat);
        let direction = self.policy.sources.direction;
        let missing_key = ledger::missing_key(servers, direction.target(&snapshot.flat));
        let request = Request::script(&COPY).key("missing_key", &missing_key);
        let request = with_target(request, servers, direction, &snapshot.flat);
        (self.policy.add_to(request, servers, self.may_grow))
            .arg("value", &snapshot.value)
            .arg("deadline", snapshot.expiry)
            .arg("fingerprint", &snapshot.fingerprint)
            .arg("reverse_entry", &snapshot.reverse_entry)
            .arg("known_entry", known_entry.unwrap_or_default())
    }
}

/// Names a target and its ledger entry.
fn with_target(
    request: Request,
    servers: &Servers,
    direction: Direction,
    flat: &FlatKey,
) -> Request {
    let target = direction.target(flat);
    request
        .key("ledger", &ledger::key_for(servers, direction, target))
        .key("target", target)
        .arg("field", &flat.field)
        .arg("entry_name", &ledger::entry_name(flat)[..])
}
