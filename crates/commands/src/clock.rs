//! The time that a command goes by.

use xhash_store::Deadline;

/// One reading of the clock, in Unix milliseconds.
#[derive(Clone, Copy)]
pub struct Clock {
    pub now: u64,
    /// The command comes from the primary or the AOF. For it no field has expired and no deadline
    /// has passed, because the primary sends its own deletions.
    pub replaying: bool,
    /// How long a field lives if it is written with no time, by `default-ttl`. Zero is for ever.
    pub default_seconds: u32,
}

impl Clock {
    /// The clock of a client's command, or of the timer.
    pub fn at(now: u64) -> Self {
        Self {
            now,
            replaying: false,
            default_seconds: 0,
        }
    }

    /// The deadline of a field that is written with no time.
    #[inline]
    pub(crate) fn default_deadline(self) -> Deadline {
        match u64::from(self.default_seconds) {
            0 => Deadline::NEVER,
            seconds => Deadline::at(self.now + seconds * 1000).unwrap_or(Deadline::NEVER),
        }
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
