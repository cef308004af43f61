//! `xhash convert`: turns keys of the server's own types into xhashes and xsets, or back.

mod options;
mod outcome;

use std::os::unix::ffi::OsStrExt;

use anyhow::Result;

use crate::checks::{self, Writes};
use crate::job::Job;
use crate::keyspace::headroom::Headroom;
use crate::keyspace::key_type::is_ledger;
use crate::keyspace::walk::scan;
use crate::net::Servers;
use crate::ui::report;

pub use options::Options;

pub fn run(options: &Options, job: &Job) -> Result<()> {
    options.check()?;
    let mut servers = Servers::connect_to_module(&job.connect)?;
    report::counts(outcome::COUNTS);
    if !options.all_databases {
        return convert(options, job, &mut servers);
    }
    for db in servers.databases_with_keys()? {
        let mut servers = Servers::connect(&job.connect.in_database(db))?;
        convert(options, job, &mut servers)?;
    }
    Ok(())
}

fn convert(options: &Options, job: &Job, servers: &mut Servers) -> Result<()> {
    let (from, to_module) = (options.source_types(), options.is_to_module());
    checks::before_writing(job, servers, Writes::xhashes_if(to_module))?;
    let has_native_expiry = servers.has_native_field_expiry()?;
    let mut headroom = Headroom::new(job.dry_run);
    let visit = |servers: &mut Servers, keys: Vec<Vec<u8>>| {
        let keys: Vec<_> = (keys.iter().map(Vec::as_slice))
            .filter(|key| !to_module || !is_ledger(key))
            .collect();
        let sizes = headroom.conversion_sizes(servers, &keys, &from, to_module)?;
        let mut sized: Vec<_> = sizes.into_iter().zip(keys).collect();
        sized.sort_unstable();
        let (sizes, keys): (Vec<_>, Vec<_>) = sized.into_iter().unzip();
        let mut left = keys.len();
        let sent = headroom.send(servers, &sizes, |servers, range| {
            left -= range.len();
            let keys = &keys[range];
            let request = |key: &&[u8]| {
                (options.request(servers, key))
                    .arg("dry_run", job.dry_run)
                    .arg("has_native_expiry", has_native_expiry)
            };
            let requests = Vec::from_iter(keys.iter().map(request));
            for (key, reply) in keys.iter().zip(servers.run_resuming(requests)) {
                if let Some(reply) = report::accept(reply) {
                    outcome::report(options, servers.db(), key, reply)?;
                }
            }
            Ok(())
        });
        sent.inspect_err(|_| _ = report::add("failed", left as u64))
    };
    scan(servers, options.pattern.as_bytes(), visit)
}
