//! Migrates flat keys whose parents are in other slots, which takes three steps: read the flat key,
//! copy it to its field, and check that it has not changed. If it has, the copy is undone.

use std::collections::HashMap;

use anyhow::Result;

use super::outcome::Outcome;
use super::policy::Policy;
use crate::layout::FlatKey;
use crate::ledger;
use crate::net::{Request, Servers};
use crate::report::Report;
use crate::script::Script;
use crate::snapshot::{Check, Snapshot};

static COPY: Script = Script::new(include_str!("../../lua/copy_value.lua"));
static UNDO: Script = Script::new(include_str!("../../lua/undo_copy.lua"));

/// A flat key that changes during this many attempts is skipped.
const ATTEMPTS: usize = 6;

pub fn migrate(
    policy: &Policy,
    servers: &mut Servers,
    report: &mut Report,
    mut flats: Vec<FlatKey>,
) -> Result<()> {
    let mut known_entries = HashMap::new();
    for _ in 0..ATTEMPTS {
        flats = attempt(policy, servers, report, flats, &mut known_entries)?;
    }
    for flat in &flats {
        let message = "it kept changing while it was copied: run again";
        report.skip_key(&flat.key, "changing", message)?;
    }
    Ok(())
}

/// Returns the flat keys to try again. `known_entries` holds, by flat key, the ledger entries that
/// the previous attempt found.
fn attempt(
    policy: &Policy,
    servers: &mut Servers,
    report: &mut Report,
    flats: Vec<FlatKey>,
    known_entries: &mut HashMap<Vec<u8>, String>,
) -> Result<Vec<FlatKey>> {
    let snapshots = Snapshot::take(servers, report, flats, true)?;
    let requests: Vec<_> = (snapshots.iter())
        .map(|snapshot| {
            let known_entry = known_entries.remove(&snapshot.flat.key);
            (policy.add_to(on_field(&COPY, servers, &snapshot.flat)))
                .arg("value", &snapshot.value)
                .arg("deadline", snapshot.expiry)
                .arg("known_entry", known_entry.unwrap_or_default())
        })
        .collect();
    let replies = servers.run_each::<(Option<Outcome>, bool, String)>(&requests);
    let copies: Vec<_> = (snapshots.into_iter().zip(replies))
        .filter_map(|(snapshot, reply)| Some((snapshot, report.accept(reply)?)))
        .collect();
    let requests: Vec<_> = (copies.iter())
        .map(|(snapshot, (_, delete, _))| snapshot.check(*delete && !policy.dry_run))
        .collect();
    let checks = servers.run_each::<Check>(&requests);

    let mut again = Vec::new();
    let mut undos = Vec::new();
    for ((snapshot, (outcome, delete, entry)), check) in copies.into_iter().zip(checks) {
        // If the check failed, the copy is kept and the flat key is not counted as deleted.
        let (check, deleted) = match report.accept(check) {
            Some(check) => (check, delete),
            None => (Check::Same, false),
        };
        let flat = snapshot.flat;
        let Some(outcome) = outcome else {
            known_entries.insert(flat.key.clone(), entry);
            again.push(flat);
            continue;
        };
        if check != Check::Same && outcome.writes_field() && !policy.dry_run {
            undos.push(on_field(&UNDO, servers, &flat).arg("fingerprint", snapshot.fingerprint));
        }
        match check {
            Check::Same => outcome.report(report, &flat, deleted)?,
            Check::Changed => again.push(flat),
            Check::Gone => Outcome::Gone.report(report, &flat, false)?,
        }
    }
    for reply in servers.run_each::<()>(&undos) {
        report.accept(reply);
    }
    Ok(again)
}

/// Starts a call on a flat key's field and its ledger entry.
fn on_field(script: &'static Script, servers: &Servers, flat: &FlatKey) -> Request {
    Request::script(script)
        .key("ledger", &ledger::key_for(servers, &flat.parent))
        .key("parent", &flat.parent)
        .arg("field", &flat.field)
        .arg("entry_name", &ledger::entry_name(flat)[..])
}
