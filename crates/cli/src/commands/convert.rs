//! `xhash convert`: turns native hashes into xhashes, or back.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use redis::cmd;

use crate::job::Job;
use crate::ledger;
use crate::net::{Request, Servers};
use crate::outcome::outcomes;
use crate::report::Report;
use crate::scan::scan;
use crate::script::Script;
use crate::usage::usage;

static TO_XHASH: Script = Script::new(include_str!("../lua/convert_to_xhash.lua"));
static TO_HASH: Script = Script::new(include_str!("../lua/convert_to_hash.lua"));

outcomes! {
    enum Outcome {
        Converted = "converted",
        /// The key is missing, is not a hash, or already has the type that was asked for.
        OtherType = "other_type",
        HasDeadlines = "has_deadlines",
        DeadlineTooFar = "deadline_too_far",
    }
}

#[derive(clap::Args)]
pub struct Options {
    /// The keys, as a glob for SCAN
    pattern: OsString,
    /// The type to convert them to
    #[arg(long)]
    to: Target,
    /// With --to hash on a server that has no field expiry: what becomes of fields with a deadline
    #[arg(long, value_name = "ACTION", default_value = "refuse")]
    expiring: Expiring,
    /// Convert in every database, not only the selected one
    #[arg(long)]
    all_databases: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Target {
    Xhash,
    Hash,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Expiring {
    /// Skip the key
    Refuse,
    /// Delete those fields
    Delete,
    /// Keep those fields, with no deadline
    Persist,
}

impl Expiring {
    fn word(self) -> &'static str {
        match self {
            Self::Refuse => "refuse",
            Self::Delete => "delete",
            Self::Persist => "persist",
        }
    }
}

pub fn run(options: &Options, job: &mut Job) -> Result<()> {
    ensure!(
        options.to == Target::Hash || options.expiring == Expiring::Refuse,
        usage("--expiring goes with --to hash")
    );
    let mut servers = Servers::connect_to_module(&job.connect)?;
    let counts = [
        "converted",
        "fields_deleted",
        "fields_persisted",
        "skipped",
        "failed",
    ];
    job.report.counts(&counts);
    if !options.all_databases {
        return convert(options, job, &mut servers);
    }
    for db in databases_with_keys(&mut servers)? {
        job.connect.db = Some(db);
        convert(options, job, &mut Servers::connect(&job.connect)?)?;
    }
    Ok(())
}

fn databases_with_keys(servers: &mut Servers) -> Result<Vec<u32>> {
    let mut databases = Vec::new();
    for node in servers.primaries() {
        let info: String = servers.ask(node, cmd("INFO").arg("keyspace"))?;
        let number = |line: &str| {
            line.strip_prefix("db")?
                .split_once(':')?
                .0
                .parse::<u32>()
                .ok()
        };
        databases.extend(info.lines().filter_map(number));
    }
    databases.sort_unstable();
    databases.dedup();
    Ok(databases)
}

fn convert(options: &Options, job: &mut Job, servers: &mut Servers) -> Result<()> {
    let has_native_expiry = servers.has_native_field_expiry()?;
    let dry_run = job.dry_run;
    let request = |key: &Vec<u8>| {
        let request = match options.to {
            Target::Xhash => Request::script(&TO_XHASH),
            Target::Hash => Request::script(&TO_HASH).arg("expiring", options.expiring.word()),
        };
        request
            .key("key", key)
            .arg("dry_run", dry_run)
            .arg("has_native_expiry", has_native_expiry)
    };
    let visit = |servers: &mut Servers, report: &mut Report, mut keys: Vec<Vec<u8>>| {
        keys.retain(|key| options.to == Target::Hash || !ledger::is_ledger(key));
        let requests: Vec<_> = keys.iter().map(request).collect();
        for (key, reply) in keys
            .iter()
            .zip(servers.run_each::<(Outcome, u64)>(&requests))
        {
            let Some((outcome, fields)) = report.accept(reply) else {
                continue;
            };
            match outcome {
                Outcome::Converted => {
                    report.count("converted");
                    match options.expiring {
                        Expiring::Persist => report.add("fields_persisted", fields),
                        _ => report.add("fields_deleted", fields),
                    }
                }
                Outcome::HasDeadlines => {
                    let message = format!(
                        "this server's hashes cannot hold deadlines, and the key has {fields} \
                         (database {}; see --expiring)",
                        servers.db()
                    );
                    report.skip_key(key, outcome.into(), &message)?;
                }
                Outcome::DeadlineTooFar => {
                    let message = format!(
                        "a field's deadline is past the last that an xhash can hold (database {})",
                        servers.db()
                    );
                    report.skip_key(key, outcome.into(), &message)?;
                }
                Outcome::OtherType => {}
            }
        }
        Ok(())
    };
    scan(servers, &mut job.report, options.pattern.as_bytes(), visit)
}
