//! `xhash doctor`.

use anyhow::{Result, bail};

use crate::job::Job;

#[derive(clap::Args)]
pub struct Options {}

pub fn run(_: &Options, _: &mut Job) -> Result<()> {
    bail!("doctor is not built yet")
}
