//! Walking the keys of all primaries.

use std::num::NonZeroU64;

use anyhow::{Result, ensure};
use redis::{Cmd, cmd};

use crate::net::{Servers, is_lost, unless_lost};
use crate::ui::interrupt;
use crate::ui::read_only::is_refused_by_replica;
use crate::ui::report;

/// The COUNT of each SCAN, which keeps a server busy for under a millisecond.
const COUNT: u64 = 1000;
/// A server that restarts more often than this may be crashing on the work itself.
const MOST_STARTS: u32 = 10;

pub const SWAPPED: &str =
    "a database was swapped or replaced during the run, so keys may be missing: run it again";

/// One SCAN of each primary. It holds only while the same processes answer.
pub struct Walk<'a> {
    glob: &'a [u8],
    /// The nodes that have keys left.
    cursors: Vec<(usize, u64)>,
    /// Keys that SCAN has returned, and that have not been visited to the end.
    waiting: Vec<Vec<u8>>,
    /// The number of keys on each node at the start, unless DBSIZE is refused.
    sizes: Vec<Option<u64>>,
}

impl<'a> Walk<'a> {
    pub fn start(servers: &mut Servers, glob: &'a [u8]) -> Self {
        let nodes = servers.primaries();
        let size = |node| servers.ask(node, &cmd("DBSIZE")).ok();
        let sizes: Vec<_> = nodes.clone().map(size).collect();
        match sizes.iter().copied().sum() {
            Some(total) => report::start_progress(total, "{human_pos}/{human_len} keys"),
            None => report::start_progress(0, "{human_pos} keys"),
        }
        Self {
            glob,
            cursors: nodes.map(|node| (node, 0)).collect(),
            waiting: Vec::new(),
            sizes,
        }
    }

    pub fn is_over(&self) -> bool {
        self.cursors.is_empty() && self.waiting.is_empty()
    }

    /// The next keys that match, which may be none, at the pace that the options ask for. They come
    /// again until [`Walk::pass`] is called, so nothing is missed after an error.
    pub fn batch(&mut self, servers: &mut Servers) -> Result<Vec<Vec<u8>>> {
        if self.waiting.is_empty() {
            let (mut cursors, mut keys) = (Vec::new(), Vec::new());
            for &(node, cursor) in &self.cursors {
                let words = (cursor, "MATCH", self.glob, "COUNT", COUNT);
                let (next, found): (u64, Vec<_>) =
                    servers.ask_gently(node, cmd("SCAN").arg(words))?;
                cursors.extend((next != 0).then_some((node, next)));
                keys.extend(found);
                report::advance(COUNT);
            }
            keys.sort_unstable();
            keys.dedup();
            (self.cursors, self.waiting) = (cursors, keys);
        }
        // SCAN returns a few keys more than COUNT, and they are not worth a batch of their own.
        let size = match (self.waiting.len(), servers.pace.batch_size()) {
            (all, size) if all <= size + size / 10 => all,
            (_, size) => size,
        };
        servers.pace.admit(size)?;
        Ok(self.waiting[..size].to_vec())
    }

    pub fn pass(&mut self, count: usize) {
        self.waiting.drain(..count);
    }
}

/// The keys of one type among about this many of a node. SCAN goes by hash, so its first keys are as
/// good as a random choice.
pub fn first_keys(
    mut ask: impl FnMut(&Cmd) -> Result<(u64, Vec<Vec<u8>>)>,
    key_type: &str,
    looked_at: usize,
) -> Result<Vec<Vec<u8>>> {
    let (mut found, mut cursor) = (Vec::new(), 0);
    for _ in 0..looked_at.div_ceil(COUNT as usize) {
        let keys;
        (cursor, keys) = ask(cmd("SCAN").arg((cursor, "COUNT", COUNT, "TYPE", key_type)))?;
        found.extend(keys);
        if cursor == 0 {
            break;
        }
    }
    Ok(found)
}

pub const FLUSHES_AND_SWAPS: &[&str] = &["flushdb", "flushall", "swapdb"];

/// What changes when a database is exchanged under a connection: how often each primary has run
/// these commands, and the history that a replica follows. It is `None` where INFO does not tell.
pub fn exchanges(servers: &mut Servers, commands: &[&str]) -> Result<Option<Vec<String>>> {
    let mut marks = Vec::new();
    for node in servers.primaries() {
        let calls = unless_lost(servers.info(node, "commandstats"))?;
        let link = unless_lost(servers.info(node, "replication"))?;
        let [Some(calls), Some(link)] = [calls, link].map(|it| it.filter(|it| !it.0.is_empty()))
        else {
            return Ok(None);
        };
        for name in commands {
            let count = calls.part::<NonZeroU64>(&format!("cmdstat_{name}"), "calls");
            marks.extend(count.map(|count| format!("{name} {count}")));
        }
        marks.extend(link.text("master_host").and(link.get("master_replid")));
    }
    Ok(Some(marks))
}

/// Whether slots have moved and stand still now, so that a walk must be repeated.
pub fn was_resharded(servers: &mut Servers) -> Result<bool> {
    let is_over = servers.wait_out_resharding()?;
    if !is_over && servers.slots_moved()? {
        let message =
            "slots moved during the run, so keys may have been missed: run it again afterwards";
        report::incomplete("resharded", message)?;
    }
    Ok(is_over)
}

/// What a visit fails with to end a [`scan`] early, and well.
#[derive(Debug, thiserror::Error)]
#[error("enough keys were seen")]
pub struct Enough;

/// Hands the keys that match `glob` to `visit`, a batch at a time.
///
/// As with SCAN, a key may come again in a later batch. So may a whole batch after a lost
/// connection, and every key after a restart or a failover.
pub fn scan(
    servers: &mut Servers,
    glob: &[u8],
    mut visit: impl FnMut(&mut Servers, Vec<Vec<u8>>) -> Result<()>,
) -> Result<()> {
    let mut takeovers = servers.takeovers_so_far()?;
    let mut walk = Walk::start(servers, glob);
    let (mut swaps, mut starts, mut losses) = (None, 1, 0);
    let mut step = |servers: &mut Servers| {
        let now = match walk.is_over() {
            true => servers.takeovers()?,
            false => servers.takeovers_so_far()?,
        };
        let is_void = std::mem::replace(&mut takeovers, now) != now;
        if is_void {
            refuse_wiped_node(&walk, servers)?;
        } else if walk.is_over() && swaps != Some(exchanges(servers, &["swapdb"])?) {
            report::incomplete("swapped", SWAPPED)?;
        }
        if is_void || walk.is_over() && was_resharded(servers)? {
            ensure!(
                starts < MOST_STARTS,
                "primaries were replaced, or slots moved, {MOST_STARTS} times during the run"
            );
            let message = "starting again from the first key, so some keys will be counted twice";
            report::warn("starting_again", message)?;
            (walk, swaps, starts) = (Walk::start(servers, glob), None, starts + 1);
        } else if walk.is_over() {
            return Ok(true);
        }
        if swaps.is_none() {
            swaps = Some(exchanges(servers, &["swapdb"])?);
        }
        let keys = walk.batch(servers)?;
        let (count, visited) = (keys.len(), visit(servers, keys));
        report::stop_if_failed().and(visited)?;
        walk.pass(count);
        Ok(false)
    };
    loop {
        match step(servers) {
            Ok(true) => return Ok(()),
            Ok(false) => losses = 0,
            Err(error) if error.is::<Enough>() => return Ok(()),
            // The servers are asked, because a script may have reported a failover as its own error.
            Err(error) if may_recover(&error) && servers.must_reconnect() => {
                servers.recover(&error, &mut losses)?;
                report::forget_failures();
            }
            Err(error) => return Err(error),
        }
    }
}

fn may_recover(error: &anyhow::Error) -> bool {
    !interrupt::requested() && (is_lost(error) || is_refused_by_replica(&format!("{error:#}")))
}

/// A cursor means nothing to another process, which may also lack the last writes. So all nodes are
/// walked again after a takeover, unless one has lost everything.
fn refuse_wiped_node(walk: &Walk, servers: &mut Servers) -> Result<()> {
    for (node, before) in walk.sizes.iter().enumerate() {
        let is_wiped = *before > Some(0) && servers.ask(node, &cmd("DBSIZE")).ok() == Some(0);
        ensure!(!is_wiped, "{} has come back empty", servers.address(node));
    }
    Ok(())
}
