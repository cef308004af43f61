//! `xhash migrate`. What happens to each key is decided in `lua/place.lua`.

use std::collections::HashMap;
use std::ffi::OsString;
use std::slice::from_ref;

use anyhow::{Result, anyhow};

use crate::layout::{Flat, Layout, LayoutOptions};
use crate::net::{Request, Script, Servers, scan, script};
use crate::report::{Report, usage};
use crate::snapshot::Snapshot;
use crate::text::quoted;
use crate::{Job, ledger};

script!(FOLD = "keys", "place", "fold");
script!(COPY = "keys", "place", "copy");
script!(WITHDRAW = "keys", "place", "withdraw");

/// How often a source in another slot may change under its copy before it is left for a rerun.
const ATTEMPTS: usize = 6;
/// Starting a script costs about as much as moving a key, and other clients wait while it runs.
const KEYS_PER_SCRIPT: usize = 32;

#[derive(clap::Args)]
#[command(mut_arg("pattern", |arg| arg.required(false).required_unless_present("forget")))]
pub struct Options {
    #[command(flatten)]
    layout: LayoutOptions,
    /// The field's name, with $1 and so on as in --parent
    #[arg(long, value_name = "TEMPLATE")]
    field: Option<OsString>,
    /// Delete each flat key whose value has reached its field, if it is still unchanged
    #[arg(long)]
    delete_source: bool,
    /// Also delete flat keys that were not copied because their field already had another value or deadline
    #[arg(long, requires = "delete_source")]
    delete_superseded: bool,
    /// Turn a parent that is a native hash into an xhash, instead of skipping it
    #[arg(long)]
    convert_parents: bool,
    /// Copy even where the parent's key TTL will end the field early
    #[arg(long)]
    allow_parent_ttl: bool,
    /// Only delete the ledger that keeps reruns safe. Do this once the flat keys are gone
    #[arg(long, conflicts_with_all = ["pattern", "delete_source"])]
    forget: bool,
}

pub fn run(options: &Options, job: &mut Job) -> Result<()> {
    if options.forget {
        return forget(job);
    }
    let layout = Layout::with_fields(&options.layout, options.field.as_ref()).map_err(usage)?;
    let mut servers = Servers::connect_to_module(&job.connect)?;
    let native_expiry = options.convert_parents && servers.has_native_field_expiry()?;
    let migration = Migration::new(options, job.dry_run, native_expiry);
    job.report.counts(&[
        "copied",
        "updated",
        "present",
        "spent",
        "superseded",
        "gone",
        "not_strings",
        "skipped",
        "deleted",
        "failed",
    ]);
    let visit = |servers: &mut Servers, report: &mut Report, keys: Vec<Vec<u8>>| {
        let (together, apart) = (keys.into_iter().filter_map(|key| layout.place(key)))
            .partition::<Vec<_>, _>(|flat| servers.together(&flat.key, &flat.parent));
        migration.fold(servers, report, &together)?;
        migration.carry(servers, report, apart)
    };
    scan(&mut servers, &mut job.report, &layout.glob(), visit)?;
    if options.delete_source && !job.dry_run {
        (job.report).note("when no flat key is left, `xhash migrate --forget` frees the ledger")?;
    }
    Ok(())
}

fn forget(job: &mut Job) -> Result<()> {
    let mut servers = Servers::connect(&job.connect)?;
    let command = if job.dry_run { "EXISTS" } else { "UNLINK" };
    let keys = ledger::all_keys(&servers).into_iter();
    let requests: Vec<_> = keys.map(|key| Request::command(command, key)).collect();
    let report = &mut job.report;
    report.counts(&["ledger_keys_deleted", "failed"]);
    for reply in servers.run_each(&requests) {
        let deleted = report.accept(reply).unwrap_or(0);
        report.add("ledger_keys_deleted", deleted);
    }
    report.stop_if_failed()
}

struct Migration {
    dry_run: bool,
    /// The options as the scripts take them.
    words: String,
}

impl Migration {
    fn new(options: &Options, dry_run: bool, native_expiry: bool) -> Self {
        let words = [
            (dry_run, "dry-run "),
            (native_expiry, "native-expiry "),
            (options.delete_source, "delete-source "),
            (options.delete_superseded, "delete-superseded "),
            (options.convert_parents, "convert-parents "),
            (options.allow_parent_ttl, "allow-parent-ttl "),
        ];
        let words = words.iter().filter(|word| word.0).map(|word| word.1);
        Self {
            dry_run,
            words: words.collect(),
        }
    }

    /// A call on the parents of `flats`, which share a ledger, and on the flat keys within reach.
    fn request(&self, script: &'static Script, servers: &Servers, flats: &[Flat]) -> Request {
        let mut keys = vec![ledger::key_for(servers, &flats[0].parent)];
        for flat in flats {
            keys.push(&flat.parent);
            if servers.together(&flat.key, &flat.parent) {
                keys.push(&flat.key);
            }
        }
        let request = script.on(&keys).arg(&self.words);
        flats.iter().fold(request, |request, flat| {
            request.arg(&flat.field).arg(&ledger::entry_name(flat)[..])
        })
    }

    /// Moves flat keys that one script can reach together with their parents, each atomically.
    fn fold(&self, servers: &mut Servers, report: &mut Report, flats: &[Flat]) -> Result<()> {
        let group = if servers.is_cluster() {
            1
        } else {
            KEYS_PER_SCRIPT
        };
        let request = |flats| self.request(&FOLD, servers, flats);
        let requests: Vec<_> = flats.chunks(group).map(request).collect();
        let replies = servers.run_each::<Vec<(String, bool, String)>>(&requests);
        for (flats, reply) in flats.chunks(group).zip(replies) {
            let answers = reply.unwrap_or_else(|error| {
                report.fail(flats.len() as u64, error);
                Vec::new()
            });
            for (flat, (outcome, deleted, error)) in flats.iter().zip(answers) {
                if !outcome.is_empty() {
                    tell(report, flat, &outcome, deleted)?;
                }
                if !error.is_empty() {
                    report.fail(1, anyhow!("at key {}: {error}", quoted(&flat.key)));
                }
            }
        }
        Ok(())
    }

    /// Moves flat keys to parents in other slots: read, copy, then check that the source held still.
    fn carry(
        &self,
        servers: &mut Servers,
        report: &mut Report,
        mut flats: Vec<Flat>,
    ) -> Result<()> {
        let mut entries = HashMap::new();
        for _ in 0..ATTEMPTS {
            flats = self.carry_once(servers, report, flats, &mut entries)?;
        }
        for flat in &flats {
            tell(report, flat, "changing", false)?;
        }
        Ok(())
    }

    /// Returns the flat keys to read again. `entries` holds what is known of the ledger, by flat key.
    fn carry_once(
        &self,
        servers: &mut Servers,
        report: &mut Report,
        flats: Vec<Flat>,
        entries: &mut HashMap<Vec<u8>, String>,
    ) -> Result<Vec<Flat>> {
        let sources = Snapshot::take(servers, report, flats, true)?;
        let copies: Vec<_> = (sources.iter())
            .map(|source| {
                let request = self.request(&COPY, servers, from_ref(&source.flat));
                let entry = entries.remove(&source.flat.key).unwrap_or_default();
                request.arg(&source.value).arg(&source.deadline).arg(entry)
            })
            .collect();
        let outcomes = servers.run_each::<(String, bool, String)>(&copies);
        let placed: Vec<_> = (sources.into_iter().zip(outcomes))
            .filter_map(|(source, outcome)| Some((source, report.accept(outcome)?)))
            .collect();
        let checks: Vec<_> = (placed.iter())
            .map(|(source, (_, delete, _))| source.check(*delete && !self.dry_run))
            .collect();
        let states = servers.run_each::<String>(&checks);

        let mut changed = Vec::new();
        let mut withdrawals = Vec::new();
        for ((source, (outcome, delete, entry)), state) in placed.into_iter().zip(states) {
            // Without the check, the copy stands and the source is not known to be deleted.
            let (state, delete) = match report.accept(state) {
                Some(state) => (state, delete),
                None => ("same".into(), false),
            };
            let wrote = !self.dry_run && matches!(outcome.as_str(), "copied" | "updated");
            if wrote && state != "same" {
                let request = self.request(&WITHDRAW, servers, from_ref(&source.flat));
                withdrawals.push(request.arg(&source.fingerprint));
            }
            match state.as_str() {
                _ if outcome == "reread" => {
                    entries.insert(source.flat.key.clone(), entry);
                    changed.push(source.flat);
                }
                "same" => tell(report, &source.flat, &outcome, delete)?,
                "changed" => changed.push(source.flat),
                _ => report.count("gone"),
            }
        }
        for reply in servers.run_each::<()>(&withdrawals) {
            report.accept(reply);
        }
        Ok(changed)
    }
}

fn tell(report: &mut Report, flat: &Flat, outcome: &str, deleted: bool) -> Result<()> {
    let parent = || quoted(&flat.parent);
    let message = match outcome {
        "native_parent" => format!("{} is a native hash (see --convert-parents)", parent()),
        "wrong_type" => format!("{} is not a hash", parent()),
        "parent_ttl" => format!(
            "the key TTL of {} would cut the field short (see --allow-parent-ttl)",
            parent()
        ),
        "deadline_too_far" => "its deadline, or one in its parent, is too far for an xhash".into(),
        "conflict" => "it has changed since an earlier run, and its field holds no copy that migrate may replace".into(),
        "changing" => "it kept changing while it was copied: run again".into(),
        _ => {
            report.count(outcome);
            report.add("deleted", deleted.into());
            return Ok(());
        }
    };
    Ok(report.skip_key(&flat.key, outcome, &message)?)
}
