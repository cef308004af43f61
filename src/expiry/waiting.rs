//! Keys that are due but cannot be reclaimed now.
//!
//! They wait in the index, in one group for each obstacle. A retry tests a group's obstacle once, so
//! it costs the same for a million keys as for one. Retries go by the monotonic clock.

use super::follow::INDEX;
use super::{reclaim, search};
use crate::server::{Context, Global, OwnedStr};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use xhash_store::{Deadline, EntryId, Index};

/// Most obstacles are brief, such as a hash that another thread has yet to free.
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LATER_RETRIES: Duration = Duration::from_secs(1);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    /// The expiry stream of this name cannot take entries.
    Stream(Vec<u8>),
    /// This cluster slot is being imported, or has been given away.
    Slot(usize),
    /// The hash is not under the name in its index entry: it is being freed, or was moved unseen.
    Misplaced,
}

struct Group {
    /// The label of the database, and what stands in the way there.
    cause: (u32, Obstacle),
    /// One of the keys, on which to test the obstacle.
    sample: Vec<u8>,
    /// The earliest deadline among the keys.
    since: Deadline,
}

struct Waiting {
    groups: BTreeMap<u32, Group>,
    numbers: BTreeMap<(u32, Obstacle), u32>,
    next_number: u32,
    /// When the next round of retries starts, or started.
    retry_at: Option<Instant>,
    /// The groups below this number have had their retry in this round.
    retry_cursor: u32,
    /// The groups whose obstacle has gone, each with its earliest deadline.
    waking: BTreeMap<u32, Deadline>,
    wake_cursor: u64,
}

static WAITING: Global<Waiting> = Global::new(Waiting {
    groups: BTreeMap::new(),
    numbers: BTreeMap::new(),
    next_number: 0,
    retry_at: None,
    retry_cursor: 0,
    waking: BTreeMap::new(),
    wake_cursor: 0,
});

/// One search finds the misplaced hashes of every database, so they share a group.
const MISPLACED: (u32, Obstacle) = (0, Obstacle::Misplaced);

fn with<R>(action: impl FnOnce(&mut Waiting, &mut Index) -> R) -> R {
    WAITING.with(|waiting| INDEX.with(|index| action(waiting, index)))
}

impl Waiting {
    fn start_waking(&mut self, number: u32) {
        if let Some(group) = self.groups.remove(&number) {
            self.numbers.remove(&group.cause);
            self.waking.insert(number, group.since);
        }
    }

    /// Wakes a few entries, and says whether any were left to wake.
    fn wake_some(&mut self, index: &mut Index) -> bool {
        while let Some(first) = self.waking.first_entry() {
            if index.waiting_in(*first.key()) > 0 {
                self.wake_cursor =
                    index.wake(self.wake_cursor, |group| self.waking.get(&group).copied());
                return true;
            }
            first.remove();
        }
        false
    }

    /// The next group to retry, if a round is under way.
    fn next_retry(&mut self) -> Option<u32> {
        self.retry_at.filter(|&start| start <= Instant::now())?;
        let number = self
            .groups
            .range(self.retry_cursor..)
            .next()
            .map(|(&number, _)| number);
        self.retry_cursor = number.map_or(0, |number| number + 1);
        if number.is_none() {
            self.retry_at = (!self.groups.is_empty()).then(|| Instant::now() + LATER_RETRIES);
        }
        number
    }
}

/// Takes an entry out of the timer's way until `obstacle` has gone.
pub fn add(id: EntryId, obstacle: Obstacle) {
    with(|waiting, index| {
        let Some(entry) = index.get(id) else { return };
        let cause = match obstacle {
            Obstacle::Misplaced => MISPLACED,
            _ => (index.label_of(entry.db), obstacle),
        };
        let number = *waiting.numbers.entry(cause.clone()).or_insert_with(|| {
            // One short of the largest, so that the retry cursor can pass it.
            waiting.next_number = (waiting.next_number + 1) % u32::MAX;
            waiting.next_number
        });
        let since = entry.deadline;
        let group = waiting.groups.entry(number).or_insert_with(|| Group {
            cause,
            sample: entry.key(),
            since,
        });
        group.since = group.since.min(since);
        waiting
            .retry_at
            .get_or_insert_with(|| Instant::now() + FIRST_RETRY);
        index.make_wait(id, number);
    });
}

/// For a change of the settings, after which a group's keys may no longer share an obstacle.
pub fn wake_all() {
    WAITING.with(|waiting| {
        while let Some((&number, _)) = waiting.groups.first_key_value() {
            waiting.start_waking(number);
        }
    });
}

/// The group of the misplaced hashes, if there are any.
pub fn misplaced_group() -> Option<u32> {
    with(|waiting, index| {
        let number = waiting.numbers.get(&MISPLACED).copied();
        number.filter(|&number| index.waiting_in(number) > 0)
    })
}

/// The earliest deadline that a waiting key has had.
pub fn earliest() -> Deadline {
    with(|waiting, index| {
        let held = waiting
            .groups
            .iter()
            .map(|(number, group)| (number, &group.since));
        let occupied = held
            .chain(&waiting.waking)
            .filter(|&(&number, _)| index.waiting_in(number) > 0);
        occupied
            .map(|(_, &since)| since)
            .min()
            .unwrap_or(Deadline::NEVER)
    })
}

pub fn time_to_next_step() -> Option<Duration> {
    WAITING.with(|waiting| match waiting.waking.is_empty() {
        true => Some(waiting.retry_at?.saturating_duration_since(Instant::now())),
        false => Some(Duration::ZERO),
    })
}

/// Retries one group or wakes a few keys, and says whether there was such work.
pub fn step(context: Context, now: u64) -> bool {
    let Some(number) = WAITING.with(Waiting::next_retry) else {
        return with(Waiting::wake_some);
    };
    let test = with(|waiting, index| {
        let Group {
            cause: (label, obstacle),
            sample,
            ..
        } = &waiting.groups[&number];
        (index.waiting_in(number) > 0)
            .then(|| (index.db_of(*label), obstacle.clone(), OwnedStr::new(sample)))
    });
    let still_waits = match test {
        None => false,
        Some((_, Obstacle::Misplaced, _)) => {
            search::start_for_misplaced();
            true
        }
        Some((db, obstacle, key)) => {
            context.select(db) && reclaim::obstacle(context, key.as_str(), now) == Some(obstacle)
        }
    };
    if !still_waits {
        WAITING.with(|waiting| waiting.start_waking(number));
    }
    true
}
