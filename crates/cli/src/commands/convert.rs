//! `xhash convert`: turns native hashes into xhashes, or back.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::checks::{self, Writes};
use crate::headroom::Headroom;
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
    for db in servers.databases_with_keys()? {
        job.connect.db = Some(db);
        convert(options, job, &mut Servers::connect(&job.connect)?)?;
    }
    Ok(())
}

fn convert(options: &Options, job: &mut Job, servers: &mut Servers) -> Result<()> {
    let to_xhash = options.to == Target::Xhash;
    let writes = match options.to {
        Target::Xhash => Writes::Xhashes,
        Target::Hash => Writes::NativeKeys,
    };
    checks::before_writing(job, servers, writes)?;
    let has_native_expiry = servers.has_native_field_expiry()?;
    let dry_run = job.dry_run;
    let request = |key: &&[u8]| {
        let request = match options.to {
            Target::Xhash => Request::script(&TO_XHASH),
            Target::Hash => Request::script(&TO_HASH).arg("expiring", options.expiring.word()),
        };
        request
            .key("key", key)
            .arg("dry_run", dry_run)
            .arg("has_native_expiry", has_native_expiry)
    };
    let send = |servers: &mut Servers, report: &mut Report, keys: &[&[u8]]| -> Result<()> {
        let requests: Vec<_> = keys.iter().map(request).collect();
        for (key, reply) in keys.iter().zip(servers.run_resuming(report, &requests)) {
            if let Some(reply) = report.accept(reply) {
                report_outcome(options, report, servers.db(), key, reply)?;
            }
        }
        report.stop_if_failed()
    };
    let mut headroom = Headroom::new(dry_run);
    let visit = |servers: &mut Servers, report: &mut Report, keys: Vec<Vec<u8>>| {
        let keys: Vec<_> = (keys.iter().map(Vec::as_slice))
            .filter(|key| !to_xhash || !ledger::is_ledger(key))
            .collect();
        let sizes = headroom.conversion_sizes(servers, report, &keys, to_xhash)?;
        let mut sized: Vec<_> = sizes.into_iter().zip(keys).collect();
        sized.sort_unstable();
        let (sizes, keys): (Vec<_>, Vec<_>) = sized.into_iter().unzip();
        let mut done = sizes.partition_point(|&size| size == 0);
        send(servers, report, &keys[..done])?;
        while done < keys.len() {
            let count = (headroom.admit(servers, report, &sizes[done..]))
                .inspect_err(|_| report.add("failed", (keys.len() - done) as u64))?;
            send(servers, report, &keys[done..done + count])?;
            done += count;
        }
        Ok(())
    };
    scan(servers, &mut job.report, options.pattern.as_bytes(), visit)
}

fn report_outcome(
    options: &Options,
    report: &mut Report,
    db: i64,
    key: &[u8],
    (outcome, fields): (Outcome, u64),
) -> Result<()> {
    let why_skipped = match outcome {
        Outcome::Converted => {
            report.count("converted");
            match options.expiring {
                Expiring::Persist => report.add("fields_persisted", fields),
                _ => report.add("fields_deleted", fields),
            }
            return Ok(());
        }
        Outcome::OtherType => return Ok(()),
        Outcome::HasDeadlines => format!(
            "this server's hashes cannot hold deadlines, and the key has {fields} \
             (database {db}; see --expiring)"
        ),
        Outcome::DeadlineTooFar => {
            format!("a field's deadline is past the last that an xhash can hold (database {db})")
        }
    };
    Ok(report.skip_key(key, outcome.into(), &why_skipped)?)
}
