//! Which slots' copies of one expiry stream have got entries, in order, and who waits to hear of more.
//!
//! A feed knows nothing of consumer groups. Each worker has a cursor of its own, so every worker hears of
//! every stream, and can cover for one that has crashed.

use server_api::{Lock, Waiter};
use std::collections::BTreeMap;
use std::time::Instant;

/// By database and the stream's name in the settings. A feed exists only while workers use it.
pub type Feeds = BTreeMap<(u32, Vec<u8>), Feed>;

/// The milliseconds and the sequence number of a stream entry.
type EntryId = (u64, u64);

#[derive(Clone, Copy, Default)]
pub struct Cursor {
    /// Random, so that a cursor from another feed or another process is not taken for one of this feed.
    pub feed: u64,
    /// The number of the last change that the worker has heard of.
    pub change: u64,
}

pub struct Feed {
    newest: Cursor,
    /// The last change and the last entry of each slot's stream, if it has entries.
    streams: BTreeMap<usize, (u64, EntryId)>,
    /// The same slots, by their last change.
    changes: BTreeMap<u64, usize>,
    /// How many slots the sweep has looked at, over all its rounds, and when it last did.
    pub swept: usize,
    pub swept_at: Instant,
    pub used_at: Instant,
    /// Each with the end of its patience.
    waiters: Vec<(Waiter, Option<Instant>)>,
}

impl Feed {
    pub fn new(id: u64) -> Self {
        Self {
            newest: Cursor {
                feed: id,
                change: 0,
            },
            streams: BTreeMap::new(),
            changes: BTreeMap::new(),
            swept: 0,
            swept_at: Instant::now(),
            used_at: Instant::now(),
            waiters: Vec::new(),
        }
    }

    /// Takes the last entry of a slot's stream. An older one is news too: the stream may have been replaced.
    pub fn note(&mut self, lock: Lock, slot: usize, last: Option<EntryId>, was_appended: bool) {
        let known = self.streams.get(&slot).map(|&(_, last)| last);
        if last == known && !was_appended {
            return;
        }
        if let Some((change, _)) = self.streams.remove(&slot) {
            self.changes.remove(&change);
        }
        if let Some(last) = last {
            self.newest.change += 1;
            self.streams.insert(slot, (self.newest.change, last));
            self.changes.insert(self.newest.change, slot);
            self.wake_all(lock);
        }
    }

    /// Up to `count` of the slots that have changed since `cursor`, and the cursor after them.
    pub fn since(&self, cursor: Cursor, count: usize) -> (Cursor, Vec<usize>) {
        let is_own = cursor.feed == self.newest.feed && cursor.change <= self.newest.change;
        let mut change = if is_own { cursor.change } else { 0 };
        let mut slots = Vec::new();
        for (&number, &slot) in self.changes.range(change + 1..).take(count) {
            change = number;
            slots.push(slot);
        }
        let feed = self.newest.feed;
        (Cursor { feed, change }, slots)
    }

    pub fn add_waiter(&mut self, waiter: Waiter, until: Option<Instant>) {
        self.waiters.push((waiter, until));
    }

    /// Wakes those who have waited long enough, and forgets those who have gone.
    pub fn review_waiters(&mut self, lock: Lock, now: Instant) {
        self.waiters.retain(|&(waiter, until)| {
            if until.is_some_and(|until| until <= now) {
                waiter.wake(lock);
            }
            waiter.is_waiting(lock)
        });
        if !self.waiters.is_empty() {
            self.used_at = now;
        }
    }

    pub fn wake_all(&mut self, lock: Lock) {
        (self.waiters.drain(..)).for_each(|(waiter, _)| waiter.wake(lock));
    }
}
