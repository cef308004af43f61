//! `xhash convert`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use redis::cmd;

use crate::net::{Servers, scan, script};
use crate::report::{Report, usage};
use crate::{Job, ledger};

script!(CONVERT = "keys", "convert");

#[derive(clap::Args)]
pub struct Options {
    /// The keys, as a glob for SCAN
    pattern: OsString,
    /// The type that they should have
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
    /// Keep them for ever
    Persist,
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
    let native_expiry = servers.has_native_field_expiry()?;
    let (direction, expiring) = match (options.to, options.expiring) {
        (Target::Xhash, _) => ("FROMHASH", "keep"),
        _ if native_expiry => ("TOHASH", "keep"),
        (_, Expiring::Refuse) => ("TOHASH", "refuse"),
        (_, Expiring::Delete) => ("TOHASH", "delete"),
        (_, Expiring::Persist) => ("TOHASH", "persist"),
    };
    let dry_run = job.dry_run;
    let visit = |servers: &mut Servers, report: &mut Report, mut keys: Vec<Vec<u8>>| {
        keys.retain(|key| options.to == Target::Hash || !ledger::is_ledger(key));
        let requests: Vec<_> = (keys.iter())
            .map(|key| CONVERT.on(&[key]).arg(direction).arg(dry_run).arg(expiring))
            .map(|request| request.arg(native_expiry))
            .collect();
        for (key, reply) in keys
            .iter()
            .zip(servers.run_each::<(String, u64)>(&requests))
        {
            let Some((outcome, fields)) = report.accept(reply) else {
                continue;
            };
            match outcome.as_str() {
                "converted" => {
                    report.count("converted");
                    match options.expiring {
                        Expiring::Persist => report.add("fields_persisted", fields),
                        _ => report.add("fields_deleted", fields),
                    }
                }
                "refused" => {
                    let message = format!(
                        "this server's hashes cannot hold deadlines, and the key has {fields} \
                         (database {}; see --expiring)",
                        servers.db()
                    );
                    report.skip_key(key, "has_deadlines", &message)?;
                }
                "deadline_too_far" => {
                    let message = format!(
                        "a field's deadline is past the last that an xhash can hold (database {})",
                        servers.db()
                    );
                    report.skip_key(key, &outcome, &message)?;
                }
                _ => {}
            }
        }
        Ok(())
    };
    scan(servers, &mut job.report, options.pattern.as_bytes(), visit)
}
