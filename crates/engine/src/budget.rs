//! How long one tick may run. docs/operations.md states these rules for operators.
//!
//! A tick is charged its own time and an estimate of what the server must do afterwards. Time that
//! passes between ticks never buys a longer one by itself, since it may be the server writing out
//! the last tick's effects. Only what clients write does.

use std::ops::AddAssign;
use std::time::Duration;

/// At this lag the timer takes its full share.
const FULL_SHARE_LAG_MILLIS: u64 = 100;
/// Past this lag the share has proved too small, and the timer keeps up with writers regardless.
const KEEP_UP_LAG_MILLIS: u64 = 1000;
/// The server waits at least this long between two runs of a module's timer.
const LEAST_GAP: Duration = Duration::from_millis(1);

/// What a field counts for beside its bytes, when writes are weighed against removals.
const FIELD_WEIGHT: usize = 64;
/// What the server spends on a replicated command and on each of its bytes, with an AOF and a replica.
const COMMAND_NANOS: u64 = 1500;
const BYTE_NANOS: u64 = 4;

/// An amount of data that clients wrote or the timer removed.
pub fn weight(fields: usize, bytes: usize) -> usize {
    fields * FIELD_WEIGHT + bytes
}

/// What a tick, or one step of it, has done.
#[derive(Clone, Copy, Default)]
pub struct Work {
    pub weight: usize,
    pub stream_entries: usize,
    pub replicated_commands: usize,
    pub replicated_bytes: usize,
}

impl Work {
    /// How long the server will take to write this to the AOF and to replicas.
    pub fn time_to_copy(self) -> Duration {
        let (commands, bytes) = (
            self.replicated_commands as u64,
            self.replicated_bytes as u64,
        );
        Duration::from_nanos(commands * COMMAND_NANOS + bytes * BYTE_NANOS)
    }
}

impl AddAssign for Work {
    fn add_assign(&mut self, more: Self) {
        self.weight += more.weight;
        self.stream_entries += more.stream_entries;
        self.replicated_commands += more.replicated_commands;
        self.replicated_bytes += more.replicated_bytes;
    }
}

/// The clients' turn since a tick that left work undone.
#[derive(Clone, Copy, Default)]
pub struct Turn {
    pub length: Duration,
    /// The weight of what they wrote.
    pub written: usize,
}

pub struct Budget {
    slice: Duration,
    share_percent: u32,
    lag_millis: u64,
    turn: Turn,
}

impl Budget {
    pub fn new(slice: Duration, share_percent: u32, lag_millis: u64, turn: Turn) -> Self {
        Self {
            slice,
            share_percent,
            lag_millis,
            turn,
        }
    }

    /// The timer's time for `clients` of theirs. It grows with the lag, up to the share.
    fn beside(&self, clients: Duration) -> Duration {
        let lag = self.lag_millis.min(FULL_SHARE_LAG_MILLIS) as u32;
        let share = self.share_percent * lag / FULL_SHARE_LAG_MILLIS as u32;
        clients * share / (100 - share)
    }

    /// Whether a tick that has cost `spent` and removed this `weight` may take another step.
    pub fn allows(&self, spent: Duration, weight: usize) -> bool {
        let Turn { length, written } = self.turn;
        let must_keep_up = self.share_percent > 0 && self.lag_millis > KEEP_UP_LAG_MILLIS;
        spent < self.slice
            || spent < self.beside(LEAST_GAP)
            || (weight < 2 * written && spent < self.beside(length))
            || (weight < written && must_keep_up)
    }

    /// How long to leave to clients after a tick whose last step cost this much. One huge value
    /// cannot be split, and a run of them would otherwise take the whole thread.
    pub fn rest_after(&self, last_step: Duration) -> Duration {
        let share = self.share_percent.max(50);
        last_step * (100 - share) / share
    }
}
