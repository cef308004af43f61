//! The index entries of values that were freed where the index is out of reach, as on another thread.

use std::collections::LinkedList;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use xhash_store::EntryId;

/// The entry of a value that is gone, and how many expired fields went with it.
pub(crate) type Gone = (EntryId, u32);

/// The timer takes one batch at a time, so that a flush of millions of keys is no pause.
const BATCH: usize = 256;

/// The only state of the engine that any thread may use.
#[derive(Default)]
pub struct Freed {
    batches: Mutex<LinkedList<Vec<Gone>>>,
    counts_expired: AtomicBool,
}

impl Freed {
    pub const fn new() -> Self {
        Self {
            batches: Mutex::new(LinkedList::new()),
            counts_expired: AtomicBool::new(false),
        }
    }

    fn batches(&self) -> MutexGuard<'_, LinkedList<Vec<Gone>>> {
        self.batches.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether there is an expiry stream, which will never get the expired fields of a freed value.
    pub(crate) fn counts_expired(&self) -> bool {
        self.counts_expired.load(Relaxed)
    }

    pub(crate) fn set_counts_expired(&self, on: bool) {
        self.counts_expired.store(on, Relaxed);
    }

    pub(crate) fn push(&self, gone: Gone) {
        let mut batches = self.batches();
        match batches.back_mut() {
            Some(batch) if batch.len() < BATCH => batch.push(gone),
            _ => batches.push_back(vec![gone]),
        }
    }

    pub(crate) fn pop_batch(&self) -> Option<Vec<Gone>> {
        self.batches().pop_front()
    }

    pub fn is_empty(&self) -> bool {
        self.batches().is_empty()
    }
}
