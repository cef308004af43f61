//! Running totals over all the hashes of the process, so that reporting them takes constant time.
//! They are atomic because a server may free a hash on another thread.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(crate) struct Total(AtomicUsize);

pub(crate) static FIELDS: Total = Total(AtomicUsize::new(0));
pub(crate) static BYTES: Total = Total(AtomicUsize::new(0));

impl Total {
    /// Notes that one part of the total has gone from `old` to `new`.
    #[inline]
    pub fn change(&self, old: usize, new: usize) {
        self.0.fetch_add(new.wrapping_sub(old), Relaxed);
    }
}

/// The fields of all hashes and the members of all sets, expired ones included.
pub fn total_fields() -> usize {
    FIELDS.0.load(Relaxed)
}

/// The sum of [`Hash::memory`](crate::Hash::memory) over all hashes, with every page measured.
pub fn total_bytes() -> usize {
    BYTES.0.load(Relaxed)
}
