//! `xhash completions` and `xhash man-pages`: help that is generated from the command line's
//! definition, and so needs no server.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::Shell;

use crate::job::Job;
use crate::ui::report;

#[derive(clap::Args)]
pub struct CompletionOptions {
    /// The shell to complete in
    shell: Shell,
}

#[derive(clap::Args)]
pub struct ManOptions {
    /// Where to write xhash.1 and a page for each command; it is created if need be
    directory: PathBuf,
}

pub fn completions(options: &CompletionOptions, mut tool: Command) -> Result<()> {
    report::leave_stdout_to_data();
    // The generator panics if a write fails, as it does when the reader of a pipe has gone.
    let mut script = Vec::new();
    let name = tool.get_name().to_owned();
    clap_complete::generate(options.shell, &mut tool, name, &mut script);
    Ok(io::stdout().write_all(&script)?)
}

pub fn man_pages(options: &ManOptions, tool: Command, job: &Job) -> Result<()> {
    if job.dry_run {
        return Ok(());
    }
    let directory = &options.directory;
    std::fs::create_dir_all(directory)
        .and_then(|()| clap_mangen::generate_to(tool, directory))
        .with_context(|| format!("cannot write to {}", directory.display()))
}
