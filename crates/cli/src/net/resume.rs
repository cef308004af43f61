//! Carrying on after a lost connection, a failover or a resharding.

use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow, ensure};
use redis::{FromRedisValue, cmd};

use super::error::{is_lost, keep_trying, unless_lost};
use super::request::Requests;
use super::servers::Servers;
use super::slot_ranges::{SlotRange, range_of, same_layout};
use super::socket::Address;
use crate::ui::interrupt;
use crate::ui::report;

/// How often a running command looks for a failover that has broken no connection.
const BETWEEN_LOOKS: Duration = Duration::from_secs(1);
/// After this many losses with no progress between them, the work itself is probably the cause.
const MOST_LOSSES: u32 = 5;

impl Servers {
    /// Finds the primaries again and connects to them, trying for as long as `--timeout` allows.
    /// A node keeps its number, though its address may change.
    pub fn reconnect(&mut self) -> Result<()> {
        keep_trying(self.connector.timeout, || self.try_to_reconnect())
    }

    fn try_to_reconnect(&mut self) -> Result<()> {
        let ranges = self.is_cluster.then(|| self.find_ranges()).transpose()?;
        let addresses = match &ranges {
            Some(now) => Vec::from_iter(self.primaries().map(|node| self.successor(node, now))),
            None => vec![self.find_primary()?],
        };
        let mut nodes = Vec::new();
        for (old, address) in self.nodes.iter().zip(&addresses) {
            let mut new = self.open_checked(address, old.hello.is_primary)?;
            ensure!(
                new.hello.has_module() || !old.hello.has_module(),
                "reconnected to {address}, but the xhash module is not loaded there"
            );
            // A server that is still loading its data answers HELLO, but not this.
            unless_lost(new.connection.ask::<()>(&cmd("DBSIZE")))?;
            nodes.push(new);
        }

        for (old, new) in self.nodes.iter().zip(&nodes) {
            let (from, to) = (old.address(), new.address());
            if !new.is_surely_same_process(old) {
                self.takeovers += 1;
                let message = match from == to {
                    true => format!("reconnected to {to}, which may have restarted"),
                    false => format!("{to} has taken over from {from}"),
                };
                report::warn("takeover", &message)?;
            } else if old.connection.failure.is_some() {
                report::warn("reconnected", &format!("reconnected to {to}"))?;
            }
        }
        self.nodes = nodes;
        let Some(ranges) = ranges else {
            return Ok(());
        };
        self.resharded |= !same_layout(&self.ranges, &ranges);
        self.assign_slots(ranges)
    }

    /// The node itself if it still has slots, and otherwise the one that has its first slot now.
    fn successor(&self, node: usize, now: &[SlotRange]) -> Address {
        let address = self.nodes[node].address();
        let is_its = |range: &&SlotRange| range.primary == *address;
        match (now.iter().find(is_its), self.ranges.iter().find(is_its)) {
            (None, Some(old)) => range_of(now, old.first).primary.clone(),
            _ => address.clone(),
        }
    }

    /// Whether a connection has failed, a primary has been replaced, or a replica has lost its link.
    /// An old primary goes on taking writes for a while after a Sentinel has replaced it, so the
    /// Sentinel is asked too.
    pub fn must_reconnect(&mut self) -> bool {
        self.last_look = Some(Instant::now());
        let is_replaced = self.sentinels.is_some()
            && self.find_primary().ok().as_ref() != Some(self.nodes[0].address());
        is_replaced || (0..self.nodes.len()).any(|node| self.awake(node).check(false).is_err())
    }

    /// If slots have moved, waits until they stand still, and returns true. The nodes are then
    /// numbered anew. It returns false too if one slot has been on its way for all of `--timeout`,
    /// which [`Servers::slots_moved`] then shows.
    pub fn wait_out_resharding(&mut self) -> Result<bool> {
        if !self.slots_moved()? {
            return Ok(false);
        }
        let message = "slots have moved: waiting until they stand still";
        report::warn("resharding", message)?;
        let mut last_move = Instant::now();
        while last_move.elapsed() < self.connector.timeout {
            let before = self.ranges.clone();
            keep_trying(self.connector.timeout, || self.rediscover())?;
            if !same_layout(&before, &self.ranges) {
                last_move = Instant::now();
            }
            self.resharded = false;
            interrupt::sleep(BETWEEN_LOOKS);
            if !self.slots_moved()? {
                return Ok(true);
            }
        }
        self.resharded = true;
        Ok(false)
    }

    /// How often another process has taken over from a primary, by a restart or a failover. That
    /// voids cursors, and may undo the last writes. It looks for a failover that has gone unnoticed.
    pub fn takeovers(&mut self) -> Result<u64> {
        if self.must_reconnect() {
            self.reconnect()?;
        }
        Ok(self.takeovers)
    }

    /// [`Servers::takeovers`], cheap enough for every batch because it seldom looks.
    pub fn takeovers_so_far(&mut self) -> Result<u64> {
        match self.last_look {
            Some(moment) if moment.elapsed() < BETWEEN_LOOKS => Ok(self.takeovers),
            _ => self.takeovers(),
        }
    }

    /// [`Servers::reconnect`] after an error, unless `losses` has counted too many in a row.
    pub fn recover(&mut self, error: &Error, losses: &mut u32) -> Result<()> {
        *losses += 1;
        ensure!(
            *losses < MOST_LOSSES,
            "the connection was lost {MOST_LOSSES} times over the same keys: {error:#}"
        );
        self.reconnect()
    }

    /// [`Servers::run_each`] for requests that may safely run twice, on any process: after a lost
    /// connection it reconnects and sends the unanswered ones again.
    pub fn run_resuming<T: FromRedisValue>(&mut self, requests: impl Requests) -> Vec<Result<T>> {
        let requests = Vec::from_iter(requests);
        let failed = |error: &Error| Err(anyhow!("{error:#}"));
        if let Err(error) = self.takeovers_so_far() {
            return requests.iter().map(|_| failed(&error)).collect();
        }
        let mut replies = self.run_all(&Vec::from_iter(&requests));
        let mut losses = 0;
        loop {
            let is_unanswered = |index: &usize| replies[*index].as_ref().is_err_and(is_lost);
            let unanswered: Vec<_> = (0..requests.len()).filter(is_unanswered).collect();
            let Some(Err(error)) = unanswered.first().map(|&index| &replies[index]) else {
                return replies;
            };
            let again: Vec<_> = unanswered.iter().map(|&index| &requests[index]).collect();
            let results = match self.recover(error, &mut losses) {
                Ok(()) => self.run_all(&again),
                Err(error) => again.iter().map(|_| failed(&error)).collect(),
            };
            for (index, result) in unanswered.into_iter().zip(results) {
                replies[index] = result;
            }
        }
    }
}
