//! `xhash flatten`: copies the fields of xhashes into flat keys, which undoes `migrate`.

use std::ffi::OsString;

use anyhow::Result;

use crate::checks::{self, Writes};
use crate::job::Job;
use crate::keyspace::key_type::{NATIVE_HASH, is_ledger};
use crate::keyspace::reader::{Page, Reader, Take, Values};
use crate::keyspace::walk::scan;
use crate::net::Servers;
use crate::transfer::layout::{Inverse, LayoutOptions};
use crate::transfer::ledger::Direction;
use crate::transfer::snapshot::Sources;
use crate::transfer::{Deletions, Item, Policy, Transfer};
use crate::ui::report;
use crate::ui::text::quoted;
use crate::ui::usage::usage;

#[derive(clap::Args)]
#[command(mut_arg("pattern", |arg| arg.help(
    "The xhashes, such as 'user:*', or the flat keys as they were given to migrate, such as 'user:*:otp'"
)))]
pub struct Options {
    #[command(flatten)]
    layout: LayoutOptions,
    /// The field's name, as it was given to migrate
    #[arg(long, value_name = "TEMPLATE")]
    field: Option<OsString>,
    #[command(flatten)]
    deletions: Deletions,
    /// Flatten native hashes too
    #[arg(long)]
    include_native: bool,
}

pub fn run(options: &Options, job: &Job) -> Result<()> {
    let inverse = Inverse::new(&options.layout, options.field.as_ref()).map_err(usage)?;
    let mut servers = Servers::connect_to_module(&job.connect)?;
    let with_native = options.include_native;
    let natives = if with_native { Take::All } else { Take::None };
    let reader = Reader::new(&mut servers, Values::Lengths, natives, Take::None)?;
    let policy = Policy {
        sources: Sources {
            direction: Direction::Flatten,
            uses_ledger: true,
            with_native,
            has_native_expiry: reader.has_native_expiry,
        },
        dry_run: job.dry_run,
        deletions: options.deletions,
        allow_parent_ttl: false,
    };
    let mut transfer = Transfer::new(&mut servers, policy)?;
    checks::before_writing(job, &mut servers, Writes::NativeKeys)?;
    scan(&mut servers, &inverse.glob(), |servers, mut keys| {
        keys.retain(|key| inverse.covers(key) && !is_ledger(key));
        // The scan has paced one for each key.
        let (mut items, mut paced) = (Vec::new(), keys.len());
        let mut send = |servers: &mut Servers, batch: Vec<Item>| {
            servers.pace.admit(batch.len().saturating_sub(paced))?;
            paced = paced.saturating_sub(batch.len());
            transfer.batch(servers, batch)
        };
        reader.read(servers, &keys, |servers, page| {
            add_items(&inverse, page, &mut items)?;
            let size = servers.pace.batch_size();
            while items.len() >= size {
                send(servers, items.drain(..size).collect())?;
            }
            Ok(())
        })?;
        send(servers, items)
    })?;
    transfer.finish(&mut servers)
}

fn add_items(inverse: &Inverse, page: Page, items: &mut Vec<Item>) -> Result<()> {
    if !page.is_read && page.key_type == NATIVE_HASH {
        report::count("native_hashes_left_out");
        let why = "it is a native hash, which --include-native flattens too";
        report::leave_out(page.key, "native_hash", why)?;
    }
    for field in page.fields {
        let length = field.length();
        match inverse.locate(page.key, field.name) {
            Some(flat) if inverse.is_misread(&flat) => {
                let field = quoted(&flat.field);
                let why =
                    format!("the templates do not tell which flat key its field {field} came from");
                report::skip_key(page.key, "ambiguous_name", &why)?;
            }
            flat => items.extend(flat.map(|flat| Item::new(flat, length))),
        }
    }
    Ok(())
}
