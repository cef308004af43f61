//! The time that a command goes by.

use xhash_store::Deadline;

/// One reading of the clock, in Unix milliseconds.
#[derive(Clone, Copy)]
pub struct Clock {
    pub now: u64,
    /// The command comes from the primary or the AOF. For it no field has expired and no deadline
    /// has passed, because the primary sends its own deletions.
    pub replaying: bool,
}

impl Clock {
    /// The clock of a client's command, or of the timer.
    pub fn at(now: u64) -> Self {
        let replaying = false;
        Self { now, replaying }
    }

    /// A field whose deadline is before this time has expired.
    #[inline]
    pub(crate) fn horizon(self) -> u64 {
        if self.replaying { 0 } else { self.now }
    }

    /// Whether giving a field this deadline deletes it.
    #[inline]
    pub(crate) fn has_reached(self, deadline: Deadline) -> bool {
        !self.replaying && deadline.is_past(self.now.saturating_add(1))
    }
}
