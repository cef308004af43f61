//! `xhash migrate`: copies flat keys into the fields of xhashes.

use std::ffi::OsString;

use anyhow::Result;

use crate::checks::{self, Writes};
use crate::job::Job;
use crate::keyspace::headroom::warn_of_no_guard;
use crate::keyspace::key_type::NATIVE_HASH;
use crate::keyspace::walk::scan;
use crate::net::{Request, Servers, is_refusal};
use crate::script::Script;
use crate::transfer::layout::{FlatKey, Layout, LayoutOptions};
use crate::transfer::ledger::{self, Direction};
use crate::transfer::snapshot::Sources;
use crate::transfer::{Deletions, Item, Policy, Transfer};
use crate::ui::report;
use crate::ui::usage::usage;

static DELETE_KEY: Script = Script::new(include_str!("../lua/delete_key.lua"));

#[derive(clap::Args)]
#[command(mut_arg("pattern", |arg| arg.required(false).required_unless_present("forget")))]
pub struct Options {
    #[command(flatten)]
    layout: LayoutOptions,
    /// The field's name, with $1 and so on as in --parent
    #[arg(long, value_name = "TEMPLATE")]
    field: Option<OsString>,
    #[command(flatten)]
    deletions: Deletions,
    /// Turn a parent that is a native hash into an xhash, instead of skipping it
    #[arg(long)]
    convert_parents: bool,
    /// Copy even if the parent's TTL will delete the field before its deadline
    #[arg(long)]
    allow_parent_ttl: bool,
    /// Migrate nothing, and delete the ledger: the record of what migrate and flatten copied, which stops a rerun
    /// from restoring deleted fields. Do this once the flat keys are gone
    #[arg(long, conflicts_with_all = ["pattern", "delete_source"])]
    forget: bool,
}

pub fn run(options: &Options, job: &Job) -> Result<()> {
    if options.forget {
        return forget(job);
    }
    let layout = Layout::with_fields(&options.layout, options.field.as_ref()).map_err(usage)?;
    let mut servers = Servers::connect_to_module(&job.connect)?;
    let policy = Policy {
        sources: Sources {
            direction: Direction::Migrate,
            uses_ledger: true,
            with_native: options.convert_parents,
            has_native_expiry: options.convert_parents && servers.has_native_field_expiry()?,
        },
        dry_run: job.dry_run,
        deletions: options.deletions,
        allow_parent_ttl: options.allow_parent_ttl,
    };
    let mut transfer = Transfer::new(&mut servers, policy)?;
    checks::before_writing(job, &mut servers, Writes::Parents(layout.parent_prefix()))?;
    let visit = |servers: &mut Servers, keys: Vec<Vec<u8>>| {
        let flats = (keys.into_iter().filter_map(|key| layout.locate(key))).collect();
        let mut items = with_sizes(servers, flats)?;
        if options.convert_parents {
            let parents: Vec<_> = items.iter().map(|item| &item.flat.parent[..]).collect();
            let headroom = &mut transfer.headroom;
            let sizes = headroom.conversion_sizes(servers, &parents, &[NATIVE_HASH], true)?;
            for (item, size) in items.iter_mut().zip(sizes) {
                item.size += size;
            }
        }
        transfer.batch(servers, items)
    };
    scan(&mut servers, &layout.glob(), visit)?;
    transfer.finish(&mut servers)
}

fn with_sizes(servers: &mut Servers, flats: Vec<FlatKey>) -> Result<Vec<Item>> {
    let request = |flat: &FlatKey| Request::command("STRLEN", &flat.key);
    let lengths = servers.run_resuming(flats.iter().map(request));
    // The server's own words may name the key, and so would give a new warning for each batch.
    if lengths.iter().any(|it| it.as_ref().is_err_and(is_refusal)) {
        warn_of_no_guard("STRLEN", "it is renamed, or the user may not run it")?;
    }
    // STRLEN also fails on a key that is not a string, and such a key is not copied.
    let item = |(flat, length): (_, Result<u64>)| Item::new(flat, length.unwrap_or(0));
    Ok(flats.into_iter().zip(lengths).map(item).collect())
}

fn forget(job: &Job) -> Result<()> {
    let mut servers = Servers::connect(&job.connect)?;
    checks::before_writing(job, &mut servers, Writes::NativeKeys)?;
    let request = |key: Vec<u8>| match job.dry_run {
        true => Request::command("EXISTS", &key),
        false => Request::script(&DELETE_KEY).key("key", &key),
    };
    let requests = ledger::all_keys(&servers).into_iter().map(request);
    report::counts(&["ledger_keys_deleted", "failed"]);
    for reply in servers.run_resuming(requests) {
        let deleted = report::accept(reply).unwrap_or(0);
        report::add("ledger_keys_deleted", deleted);
    }
    report::stop_if_failed()
}
