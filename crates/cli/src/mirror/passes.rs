//! Passes over the keys of a pair. A lost connection repeats one step. What can make a pass miss
//! keys, such as a failover, repeats the whole pass.

use std::time::Duration;

use anyhow::{Context, Error, Result, ensure};

use super::pair::{End, Pair};
use crate::keyspace::key_type::is_ledger;
use crate::keyspace::walk::{Walk, was_resharded};
use crate::net::is_lost;
use crate::ui::interrupt;
use crate::ui::report;

/// After this many passes or steps in a row that were cut short, the trouble is not a passing one.
const MOST_FAILURES: u32 = 10;
const PAUSE_PER_FAILED_PASS: Duration = Duration::from_millis(200);

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct StartOver(String);

/// The error that says that changes may have been missed, for this reason.
pub fn start_over(reason: impl ToString) -> Error {
    StartOver(reason.to_string()).into()
}

impl Pair<'_> {
    /// Runs `pass` until it is not cut short.
    pub fn repeat(&mut self, mut pass: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let mut result = pass(self);
        loop {
            let error = match result {
                Err(error) if is_lost(&error) || error.is::<StartOver>() => error,
                result => return result,
            };
            self.failed_passes += 1;
            if self.failed_passes > MOST_FAILURES {
                return Err(error);
            }
            let message = format!("{error:#}; comparing all keys again");
            report::warn("starting_over", &message)?;
            interrupt::sleep(PAUSE_PER_FAILED_PASS * self.failed_passes);
            result = (self.reconnect())
                .and_then(|()| self.renew())
                .and_then(|()| pass(self));
        }
    }

    fn reconnect(&mut self) -> Result<()> {
        (self.source.servers.reconnect()).context("the source")?;
        (self.target.servers.reconnect()).context("the target")
    }

    /// Repeats a step whose connection was lost, as long as the same processes answer. Looking at
    /// both sides first also keeps their connections from going idle.
    pub fn resuming<T>(&mut self, mut step: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        for _ in 0..MOST_FAILURES {
            for side in [&mut self.source, &mut self.target] {
                let takeovers = side.servers.takeovers_so_far()?;
                let reason = "a primary restarted or was replaced";
                ensure!(takeovers == side.takeovers, start_over(reason));
            }
            match step(self) {
                Err(error) if is_lost(&error) => self.reconnect()?,
                result => return result,
            }
        }
        Err(start_over("the connection was lost again and again"))
    }

    /// Hands `visit` the matching keys of one side, a batch at a time, until it returns false.
    pub fn walk(
        &mut self,
        end: End,
        mut visit: impl FnMut(&mut Self, &[Vec<u8>]) -> Result<bool>,
    ) -> Result<()> {
        let glob = self.options.glob();
        let mut walk = Walk::start(&mut self.side(end).servers, glob);
        while !walk.is_over() {
            let next = |pair: &mut Self| walk.batch(&mut pair.side(end).servers);
            let mut keys = self.resuming(next)?;
            walk.pass(keys.len());
            keys.retain(|key| !is_ledger(key));
            if !self.resuming(|pair| visit(pair, &keys))? {
                break;
            }
        }
        Ok(())
    }

    /// Starts over unless all that has been read from each side came from the same data.
    pub fn check_unchanged(&mut self) -> Result<()> {
        let reason = "a primary restarted or was replaced, or a database was flushed or swapped";
        for side in [&mut self.source, &mut self.target] {
            ensure!(!side.was_exchanged()?, start_over(reason));
        }
        Ok(())
    }

    /// For the end of a pass: starts over if it may have missed keys.
    pub fn check_whole(&mut self) -> Result<()> {
        self.resuming(|pair| {
            pair.check_unchanged()?;
            for end in [End::Source, End::Target] {
                let was_resharded = was_resharded(&mut pair.side(end).servers)?;
                ensure!(!was_resharded, start_over("slots have moved"));
            }
            Ok(())
        })?;
        self.failed_passes = 0;
        Ok(())
    }
}
