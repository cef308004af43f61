//! One step of background reclaim: a visit to a key that is due, or that a read found dead fields in.

use super::budget::{self, Work};
use super::follow::{self, INDEX};
use super::waiting::{self, Obstacle};
use super::{stream, timer};
use crate::commit::Commit;
use crate::server::{Arguments, Context, Global, Mode, OpenKey, OwnedStr, Str, cluster};
use crate::stats::Cause;
use std::collections::BTreeSet;
use xhash_commands::{Clock, Key, Stored};
use xhash_store::EntryId;

/// Database and name of the keys in which a read hid a dead field.
static QUEUE: Global<BTreeSet<(u32, Vec<u8>)>> = Global::new(BTreeSet::new());

/// A visit stops after about this many fields, so that the timer can check its budget.
const FIELDS_PER_VISIT: usize = 256;
/// The same where each field also costs a stream entry.
const LOGGED_FIELDS_PER_VISIT: usize = 32;
/// It also stops after this many bytes of names and values, or of copies of the key's name.
const BYTES_PER_VISIT: usize = 64 << 10;

enum Visit {
    Done,
    /// The hash has more dead fields.
    Unfinished,
    Blocked(Obstacle),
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
pub fn visit_queued(context: Context, now: u64, work: &mut Work) -> bool {
    let Some((db, key)) = QUEUE.with(BTreeSet::pop_first) else {
        return false;
    };
    if let Visit::Unfinished = visit(context, db, OwnedStr::new(&key).as_str(), None, now, work) {
        QUEUE.with(|queue| queue.insert((db, key)));
    }
    true
}

/// Visits the key that is most overdue, and says whether there was one.
pub fn visit_due(context: Context, now: u64, work: &mut Work) -> bool {
    let due = INDEX.with(|index| {
        let id = index.next_due(now)?;
        index
            .get(id)
            .map(|slot| (id, slot.db, OwnedStr::new(&slot.key())))
    });
    let Some((id, db, name)) = due else {
        return false;
    };
    if let Visit::Blocked(obstacle) = visit(context, db, name.as_str(), Some(id), now, work) {
        waiting::add(id, obstacle);
    }
    true
}

fn slot_obstacle(name: Str) -> Option<Obstacle> {
    (!cluster::may_reclaim(name)).then(|| Obstacle::Slot(cluster::slot_of(name.bytes())))
}

/// What would keep the timer from the dead fields of a key with this name.
pub fn obstacle(context: Context, name: Str, now: u64) -> Option<Obstacle> {
    slot_obstacle(name).or_else(|| stream::for_key(context, name)?.timer_obstacle(now))
}

fn visit(
    context: Context,
    db: u32,
    name: Str,
    slot: Option<EntryId>,
    now: u64,
    work: &mut Work,
) -> Visit {
    if !context.select(db) {
        return Visit::Blocked(Obstacle::Misplaced);
    }
    if let Some(obstacle) = slot_obstacle(name) {
        return Visit::Blocked(obstacle);
    }
    let log = stream::for_write(context, name, now);
    if let Some(obstacle) = log.as_ref().and_then(|log| log.timer_obstacle(now)) {
        return Visit::Blocked(obstacle);
    }
    let mut open = OpenKey::new(context, name, Mode::Quiet);
    let Stored::Hash(mut hash) = open.lend() else {
        return Visit::Blocked(Obstacle::Misplaced);
    };
    if slot.is_some() && hash.entry_id() != slot {
        open.put_back(hash);
        return Visit::Blocked(Obstacle::Misplaced);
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
    let key_length = name.bytes().len();
    let enough = enough.min(1 + BYTES_PER_VISIT / key_length.max(1));
    let outcome = match key.reclaim(enough, BYTES_PER_VISIT) {
        true => Visit::Done,
        false => Visit::Unfinished,
    };
    let expired = &key.change().expired;
    let stream_entries = if log.is_some() { expired.len() } else { 0 };
    *work += Work {
        weight: budget::weight(expired.len(), expired.size()),
        stream_entries,
        replicated_commands: 1 + stream_entries,
        replicated_bytes: (1 + stream_entries) * key_length + expired.kept_size(),
    };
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
