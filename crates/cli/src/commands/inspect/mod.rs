//! `xhash inspect`: shows what expires when.

mod backlog;
mod database;
mod histogram;
mod key;
mod largest;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::os::unix::ffi::OsStrExt;

use anyhow::Result;

use crate::job::Job;
use crate::net::Servers;

#[derive(clap::Args)]
pub struct Options {
    /// The key to show; without one, the whole database
    key: Option<OsString>,
    /// Show the fields' values too
    #[arg(long, requires = "key")]
    values: bool,
    /// Count only keys that match this glob
    #[arg(long, default_value = "*", conflicts_with = "key")]
    pattern: OsString,
    /// Show only the N fields or members that expire soonest; without a key, read only N keys
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// List the N xhashes or xsets that take the most memory
    #[arg(long, value_name = "N", conflicts_with = "key")]
    largest: Option<NonZeroUsize>,
}

pub fn run(options: &Options, job: &Job) -> Result<()> {
    let limit = options.limit.map(usize::from);
    if let Some(key) = &options.key {
        let mut servers = Servers::connect(&job.connect)?;
        let limit = limit.unwrap_or(usize::MAX);
        return key::show(&mut servers, key.as_bytes(), limit, options.values);
    }
    let mut servers = Servers::connect_to_module(&job.connect)?;
    // The backlog comes first, because reading a hash makes the server reclaim its expired fields.
    backlog::show(&mut servers)?;
    let (glob, largest) = (options.pattern.as_bytes(), options.largest.map(usize::from));
    database::show(&mut servers, glob, limit, largest)
}
