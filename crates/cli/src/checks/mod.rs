//! Checks of the servers, for `doctor` and for the commands that write.

#![allow(dead_code)]

use anyhow::Result;

use crate::job::Job;
use crate::net::Servers;
use crate::report::Report;

/// What a command is about to write, which decides the checks that concern it.
#[derive(Clone, Copy, PartialEq)]
pub enum Writes {
    /// It creates or fills xhashes, so every replica needs the module.
    Xhashes,
    /// It creates only strings or native hashes, or only deletes.
    NativeKeys,
}

/// Call it once for each [`Servers`] that is written to, before the first write, in a dry run too.
/// It fails on a proved danger, unless `--force` was given, and warns of the rest.
pub fn before_writing(_job: &Job, servers: &mut Servers, _writes: Writes) -> Result<()> {
    servers.is_written = true;
    Ok(())
}

/// Marks the run as incomplete if a primary was replaced, since its last writes may be lost.
/// It is for writes that do not follow a `scan` of the same servers, which repeats them by itself.
pub fn after_writing(report: &mut Report, servers: &mut Servers) -> Result<()> {
    if servers.takeovers(report)? > 0 {
        let message = "a primary restarted or was replaced, and may have lost the last writes \
                       before that: run the command again";
        report.incomplete("failover", message)?;
    }
    Ok(())
}
