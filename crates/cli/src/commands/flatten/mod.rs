//! `xhash flatten`.

use anyhow::{Result, bail};

use crate::job::Job;

#[derive(clap::Args)]
pub struct Options {}

pub fn run(_: &Options, _: &mut Job) -> Result<()> {
    bail!("flatten is not built yet")
}
