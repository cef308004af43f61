//! One step of background reclaim: a visit to a key that is due, or that a read found dead fields in.

use super::follow::{self, INDEX};
use super::{search, stream, timer};
use crate::commit::Commit;
use crate::server::{self, Arguments, Context, Global, Mode, OpenKey, OwnedStr, Str, cluster};
use crate::stats::Cause;
use std::collections::BTreeSet;
use xhash_commands::{Clock, Key, Stored};
use xhash_store::{Deadline, SlotId};

/// Database and name of the keys in which a read hid a dead field.
static QUEUE: Global<BTreeSet<(u32, Vec<u8>)>> = Global::new(BTreeSet::new());

/// A visit stops after about this many fields, so that the timer can check its budget.
const FIELDS_PER_VISIT: usize = 256;
/// The same where each field also costs a stream entry.
const LOGGED_FIELDS_PER_VISIT: usize = 32;
/// How long a slot waits when its key cannot be reclaimed now.
const RETRY_MILLIS: u64 = 1000;

enum Visit {
    Done,
    /// The hash has more dead fields.
    Unfinished,
    /// Its slot is being imported, or its expiry stream is out of reach.
    Held,
    /// The key does not hold the hash that owns the slot.
    Missed,
}

/// Queues a key for the next turn of the event loop. A read must not replicate, so it cannot
/// reclaim by itself.
pub fn soon(context: Context, key: &[u8]) {
    if context.is_primary() {
        QUEUE.with(|queue| queue.insert((context.db(), key.to_vec())));
        timer::schedule(context);
    }
}

pub fn has_queued() -> bool {
    QUEUE.with(|queue| !queue.is_empty())
}

/// Visits one queued key, and says whether there was one.
pub fn visit_queued(context: Context, now: u64) -> bool {
    let Some((db, key)) = QUEUE.with(BTreeSet::pop_first) else {
        return false;
    };
    if let Visit::Unfinished = visit(context, db, OwnedStr::new(&key).as_str(), None, now) {
        QUEUE.with(|queue| queue.insert((db, key)));
    }
    true
}

/// Visits the key that is most overdue, and says whether there was one.
pub fn visit_due(context: Context, now: u64) -> bool {
    let due = INDEX.with(|index| {
        let id = index.next_due(now)?;
        index
            .get(id)
            .map(|slot| (id, slot.db, OwnedStr::new(&slot.key())))
    });
    let Some((id, db, name)) = due else {
        return false;
    };
    let outcome = visit(context, db, name.as_str(), Some(id), now);
    if let Visit::Held | Visit::Missed = outcome {
        let retry = Deadline::at(now + RETRY_MILLIS).unwrap_or(Deadline::NEVER);
        INDEX.with(|index| index.reschedule(id, retry));
        // A missed hash is on its way to being freed, or was renamed unseen.
        if matches!(outcome, Visit::Missed) && !server::has_key_events() {
            search::look_for(id, retry);
        }
    }
    true
}

fn visit(context: Context, db: u32, name: Str, slot: Option<SlotId>, now: u64) -> Visit {
    if !context.select(db) || !cluster::may_reclaim(name) {
        return Visit::Held;
    }
    let log = stream::for_write(context, name, now);
    if log.as_ref().is_some_and(|log| log.holds_timer(now)) {
        return Visit::Held;
    }
    let mut open = OpenKey::new(context, name, Mode::Quiet);
    let Stored::Hash(mut hash) = open.lend() else {
        return Visit::Missed;
    };
    if slot.is_some() && hash.slot() != slot {
        open.put_back(hash);
        return Visit::Missed;
    }
    if !hash.earliest().is_past(now) {
        // The deadline slid. Nothing changes, so WATCH is not disturbed.
        follow::file(&mut hash, db, name.bytes());
        open.put_back(hash);
        return Visit::Done;
    }

    let clock = Clock {
        now,
        replaying: false,
    };
    let mut key = Key::new(Stored::Hash(hash), clock, stream::policy(log.as_ref()));
    let enough = if log.is_some() {
        LOGGED_FIELDS_PER_VISIT
    } else {
        FIELDS_PER_VISIT
    };
    let mut outcome = Visit::Done;
    while key.reclaim_page() > 0 {
        if key.change().expired.len() >= enough {
            outcome = Visit::Unfinished;
            break;
        }
    }
    let commit = Commit {
        context,
        name,
        arguments: Arguments::default(),
        verbatim: false,
        log,
        cause: if slot.is_some() {
            Cause::Timer
        } else {
            Cause::Access
        },
    };
    commit.finish(open, &mut key);
    outcome
}
