//! Keeps the index in step with the keyspace as hashes arrive, move and go.

use crate::server::{Global, clock, cluster};
use crate::settings;
use crate::stats::STATS;
use std::collections::LinkedList;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use xhash_store::{EntryId, Hash, Index};

pub static INDEX: Global<Index> = Global::new(Index::new());

/// The slot of a hash that is gone, and how many dead fields went with it.
type Gone = (EntryId, u32);

/// Hashes whose release had to wait, in batches that the timer takes one at a time.
static FREED: Mutex<LinkedList<Vec<Gone>>> = Mutex::new(LinkedList::new());
const BATCH: usize = 256;

static COUNT_UNLOGGED: AtomicBool = AtomicBool::new(false);

fn freed() -> MutexGuard<'static, LinkedList<Vec<Gone>>> {
    FREED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn file(hash: &mut Hash, db: u32, key: &[u8]) {
    INDEX.with(|index| index.file(hash, db, key));
}

pub fn swap_databases(first: u32, second: u32) {
    INDEX.with(|index| index.swap_databases(first, second));
}

/// Whether to count the dead fields of freed hashes, which no expiry stream will get.
pub fn count_unlogged_fields(on: bool) {
    COUNT_UNLOGGED.store(on, Relaxed);
}

/// Releases the slot of a hash that is being freed. A successor may already have the key's name,
/// so only the slot's id is used.
pub fn forget(hash: &Hash, on_main_thread: bool) {
    let Some(slot) = hash.entry_id() else { return };
    let dead = if COUNT_UNLOGGED.load(Relaxed) {
        hash.count_expired(clock::live(), usize::MAX)
    } else {
        0
    };
    let gone = (slot, dead.try_into().unwrap_or(u32::MAX));
    // A cluster is asked about dead fields, which it cannot be in the middle of a free.
    if on_main_thread && (dead == 0 || !cluster::is_enabled()) {
        return release(gone);
    }
    let mut freed = freed();
    match freed.back_mut() {
        Some(batch) if batch.len() < BATCH => batch.push(gone),
        _ => freed.push_back(vec![gone]),
    }
}

pub fn has_freed() -> bool {
    !freed().is_empty()
}

/// Releases one batch of waiting slots, and says whether there was one.
pub fn release_freed() -> bool {
    let batch = freed().pop_front();
    batch
        .map(|batch| batch.into_iter().for_each(release))
        .is_some()
}

fn release((id, dead): Gone) {
    if dead > 0 {
        count_unlogged(id, dead.into());
    }
    INDEX.with(|index| index.release(id));
}

/// A hash that is freed because its slot migrates has taken its dead fields to the new owner.
fn count_unlogged(id: EntryId, dead: u64) {
    if let Some((db, key)) = INDEX.with(|index| index.get(id).map(|slot| (slot.db, slot.key())))
        && settings::read(|settings| settings.routes.stream_of(&key).is_some())
        && STATS.with(|stats| stats.is_primary)
    {
        let stayed = cluster::serves(db, &key);
        STATS.with(|stats| match stayed {
            true => stats.stream_lost_fields += dead,
            false => stats.stream_migrated_fields += dead,
        });
    }
}
