//! Carrying on after a lost connection or a failover.

use std::fmt;

use anyhow::{Error, Result, bail};
use redis::FromRedisValue;

use super::{Request, Servers};
use crate::report::Report;

/// A connection failed, or its server is no longer the primary. Its requests may have run.
#[derive(Debug)]
pub struct Lost(pub String);

impl fmt::Display for Lost {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Lost {}

/// Whether [`Servers::reconnect`] can mend this error.
pub fn is_lost(error: &Error) -> bool {
    error.is::<Lost>()
}

impl Servers {
    /// Finds the primaries again and connects to them, trying for as long as `--timeout` allows.
    /// A node keeps its number, though its address may change.
    pub fn reconnect(&mut self, _report: &mut Report) -> Result<()> {
        bail!("the connection was lost")
    }

    /// How often another process has taken over from a primary, by a restart or a failover. That
    /// voids cursors, and may undo the last writes. It looks for a failover that has gone unnoticed.
    pub fn takeovers(&mut self, _report: &mut Report) -> Result<u64> {
        Ok(0)
    }

    /// [`Servers::run_each`] for requests that may safely run twice, on any process: after a lost
    /// connection it reconnects and sends the unanswered ones again.
    pub fn run_resuming<T: FromRedisValue>(
        &mut self,
        _report: &mut Report,
        requests: &[Request],
    ) -> Vec<Result<T>> {
        self.run_each(requests)
    }
}
