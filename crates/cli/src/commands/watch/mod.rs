//! `xhash watch`: the ready-made worker for an expiry stream.
//!
//! Each primary says which of its streams have news. The worker then visits those streams, wherever
//! they are by now. A visit can be repeated, so the answer to any doubt is another visit.

mod agenda;
mod batch;
mod entry;
mod group;
mod listeners;
mod output;
mod trim;
mod worker;

use anyhow::{Result, ensure};

use crate::job::Job;
use crate::net::Servers;
use crate::ui::interrupt::Interrupted;
use crate::ui::report;
use crate::ui::usage::usage;
pub use worker::Options;
use worker::Worker;

pub fn run(options: &Options, job: &Job) -> Result<()> {
    ensure!(
        !job.dry_run,
        usage("watch acknowledges what it prints, so it does not go with --dry-run")
    );
    report::counts(&["printed", "claimed", "trimmed"]);
    if !report::is_json() {
        report::leave_stdout_to_data();
    }
    let servers = Servers::connect_to_module(&job.connect)?;
    match Worker::new(options, servers).run() {
        Err(error) if error.is::<Interrupted>() => Ok(()),
        result => result,
    }
}
