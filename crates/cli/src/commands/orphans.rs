//! `xhash orphans`: lists or deletes flat keys whose parent does not exist.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::checks::{self, Writes};
use crate::job::Job;
use crate::keyspace::walk::{Enough, scan};
use crate::net::{Request, Servers};
use crate::script::{Script, replied_as_word};
use crate::transfer::layout::{FlatKey, Layout, LayoutOptions};
use crate::transfer::snapshot::{Check, Snapshot, Sources, Then};
use crate::ui::json_bytes::Bytes;
use crate::ui::report;
use crate::ui::text::quoted;
use crate::ui::usage::usage;

static CHECK_ORPHAN: Script = Script::new(include_str!("../lua/check_orphan.lua"));

#[derive(Clone, Copy, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Outcome {
    Orphans,
    WithParent,
    Gone,
    NotStrings,
}
replied_as_word!(Outcome);

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    layout: LayoutOptions,
    /// Delete the orphans as well as listing them
    #[arg(long)]
    delete: bool,
}

pub fn run(options: &Options, job: &Job) -> Result<()> {
    let layout = Layout::parents_only(&options.layout).map_err(usage)?;
    let mut servers = Servers::connect(&job.connect)?;
    if options.delete {
        checks::before_writing(job, &mut servers, Writes::NativeKeys)?;
        ensure!(
            job.force || uses_parents(&layout, &mut servers)?,
            "refusing to delete: no matching key has a parent, so the pattern may be wrong, or the \
             application may keep no parent keys. Give --force to delete them all"
        );
    }
    let delete = options.delete && !job.dry_run;
    report::counts(&["orphans", "with_parent", "gone", "not_strings"]);
    report::counts(&["skipped", "deleted", "failed"]);
    if !report::is_json() {
        report::leave_stdout_to_data();
    }
    let visit = |servers: &mut Servers, keys: Vec<Vec<u8>>| {
        let (plain, ambiguous) = (keys.into_iter().filter_map(|key| layout.locate(key)))
            .partition::<Vec<_>, _>(|flat| layout.possible_parents(&flat.key).len() == 1);
        for (flat, outcome) in check(servers, plain, delete)? {
            report::count(outcome.into());
            if outcome == Outcome::Orphans {
                report::add("deleted", options.delete.into());
                let (key, parent) = (Bytes::of(&flat.key), Bytes::of(&flat.parent));
                let event = json!({"event": "orphan", "key": key, "parent": parent});
                report::result(&quoted(&flat.key), event)?;
            }
        }
        let count = ambiguous.len();
        let doubtful = without_parent(&layout, servers, ambiguous)?;
        report::add("with_parent", (count - doubtful.len()) as u64);
        for (flat, outcome) in check(servers, doubtful, false)? {
            let why = "the pattern can split its name in several ways, so it may be a parent \
                       itself: give a pattern that names the field";
            match outcome {
                Outcome::Orphans => report::skip_key(&flat.key, "ambiguous_name", why)?,
                outcome => report::count(outcome.into()),
            }
        }
        Ok(())
    };
    scan(&mut servers, &layout.glob(), visit)
}

/// False if there are matching keys, and not one of them has a parent.
fn uses_parents(layout: &Layout, servers: &mut Servers) -> Result<bool> {
    let (mut has_keys, mut has_parent) = (false, false);
    scan(servers, &layout.glob(), |servers, keys| {
        let flats = Vec::from_iter(keys.into_iter().filter_map(|key| layout.locate(key)));
        let count = flats.len();
        has_keys |= count > 0;
        has_parent = without_parent(layout, servers, flats)?.len() < count;
        ensure!(!has_parent, Enough);
        Ok(())
    })?;
    Ok(has_parent || !has_keys)
}

/// Those that have no parent, however their names are split.
fn without_parent(
    layout: &Layout,
    servers: &mut Servers,
    mut flats: Vec<FlatKey>,
) -> Result<Vec<FlatKey>> {
    let parents = Vec::from_iter(flats.iter().map(|flat| layout.possible_parents(&flat.key)));
    let exists = |parent: &Vec<u8>| Request::command("EXISTS", parent);
    let replies = servers.run_resuming::<u64>(parents.iter().flatten().map(exists));
    let mut found = Result::<Vec<_>>::from_iter(replies)?.into_iter();
    let mut counts = parents.iter().map(Vec::len);
    flats.retain(|_| found.by_ref().take(counts.next().unwrap_or(0)).sum::<u64>() == 0);
    Ok(flats)
}

/// Finds the orphans, and deletes them on request.
fn check(
    servers: &mut Servers,
    flats: Vec<FlatKey>,
    delete: bool,
) -> Result<Vec<(FlatKey, Outcome)>> {
    let (together, apart) = (flats.into_iter())
        .partition::<Vec<_>, _>(|flat| servers.same_slot(&flat.key, &flat.parent));
    let mut outcomes = across_slots(servers, apart, delete)?;
    let request = |flat: &FlatKey| {
        Request::script(&CHECK_ORPHAN)
            .key("flat_key", &flat.key)
            .key("parent", &flat.parent)
            .arg("delete", delete)
    };
    let replies = servers.run_resuming(together.iter().map(request));
    for (flat, reply) in together.into_iter().zip(replies) {
        let outcome = report::accept(reply);
        if let Some(kind @ Outcome::NotStrings) = outcome {
            report::leave_out(&flat.key, kind.into(), "it is not a string")?;
        }
        outcomes.extend(outcome.map(|outcome| (flat, outcome)));
    }
    Ok(outcomes)
}

/// A flat key is read before its parent is looked for, so that one that is written after that is
/// not deleted.
fn across_slots(
    servers: &mut Servers,
    flats: Vec<FlatKey>,
    delete: bool,
) -> Result<Vec<(FlatKey, Outcome)>> {
    let sources = Sources::default();
    let mut snapshots = sources.read(servers, flats, false)?;
    let exists = |snapshot: &Snapshot| Request::command("EXISTS", &snapshot.flat.parent);
    let replies = servers.run_resuming::<bool>(snapshots.iter().map(exists));
    let mut has_parent = Result::<Vec<_>>::from_iter(replies)?.into_iter();
    let with_parent = snapshots.extract_if(.., |_| has_parent.next() == Some(true));
    report::add("with_parent", with_parent.count() as u64);

    let was_copied = false;
    let then = Then { delete, was_copied };
    let checks = Vec::from_iter(snapshots.iter().map(|snapshot| (snapshot, then)));
    let checks = sources.check(servers, &checks);
    let mut outcomes = Vec::new();
    for (Snapshot { flat, .. }, check) in snapshots.into_iter().zip(checks) {
        let why = "it was written while its parent was looked for: run again";
        match report::accept(check) {
            Some(Check::Same) => outcomes.push((flat, Outcome::Orphans)),
            Some(Check::Gone) => outcomes.push((flat, Outcome::Gone)),
            Some(Check::Changed) => report::skip_key(&flat.key, "changing", why)?,
            None => {}
        }
    }
    Ok(outcomes)
}
