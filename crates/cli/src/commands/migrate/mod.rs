//! `xhash migrate`: copies flat keys into the fields of xhashes.
//! What happens to each key is decided on the server, by `lua/lib/migration.lua`.

mod across_slots;
mod atomic;
mod outcome;
mod policy;

use std::ffi::OsString;

use anyhow::Result;

use crate::job::Job;
use crate::layout::{Layout, LayoutOptions};
use crate::ledger;
use crate::net::{Request, Servers};
use crate::report::Report;
use crate::scan::scan;
use crate::usage::usage;
use policy::Policy;

#[derive(clap::Args)]
#[command(mut_arg("pattern", |arg| arg.required(false).required_unless_present("forget")))]
pub struct Options {
    #[command(flatten)]
    layout: LayoutOptions,
    /// The field's name, with $1 and so on as in --parent
    #[arg(long, value_name = "TEMPLATE")]
    field: Option<OsString>,
    /// Delete each flat key once it has been copied, unless it has changed since
    #[arg(long)]
    delete_source: bool,
    /// Also delete flat keys that were not copied because their field already had another value or deadline
    #[arg(long, requires = "delete_source")]
    delete_superseded: bool,
    /// Turn a parent that is a native hash into an xhash, instead of skipping it
    #[arg(long)]
    convert_parents: bool,
    /// Copy even if the parent's TTL will delete the field before its deadline
    #[arg(long)]
    allow_parent_ttl: bool,
    /// Migrate nothing, and delete the ledger: the record of what was copied, which stops a rerun
    /// from restoring deleted fields. Do this once the flat keys are gone
    #[arg(long, conflicts_with_all = ["pattern", "delete_source"])]
    forget: bool,
}

pub fn run(options: &Options, job: &mut Job) -> Result<()> {
    if options.forget {
        return forget(job);
    }
    let layout = Layout::with_fields(&options.layout, options.field.as_ref()).map_err(usage)?;
    let mut servers = Servers::connect_to_module(&job.connect)?;
    let policy = Policy {
        dry_run: job.dry_run,
        has_native_expiry: options.convert_parents && servers.has_native_field_expiry()?,
        delete_source: options.delete_source,
        delete_superseded: options.delete_superseded,
        convert_parents: options.convert_parents,
        allow_parent_ttl: options.allow_parent_ttl,
    };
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
        let (together, apart) = (keys.into_iter().filter_map(|key| layout.locate(key)))
            .partition::<Vec<_>, _>(|flat| servers.same_slot(&flat.key, &flat.parent));
        atomic::migrate(&policy, servers, report, &together)?;
        across_slots::migrate(&policy, servers, report, apart)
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
    let requests: Vec<_> = keys.map(|key| Request::command(command, &key)).collect();
    let report = &mut job.report;
    report.counts(&["ledger_keys_deleted", "failed"]);
    for reply in servers.run_each(&requests) {
        let deleted = report.accept(reply).unwrap_or(0);
        report.add("ledger_keys_deleted", deleted);
    }
    report.stop_if_failed()
}
