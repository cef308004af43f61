//! What the index asks of a key's value.

use crate::Deadline;
use std::num::NonZeroU32;

/// Names one entry of the index. The value that was filed under it owns it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EntryId(NonZeroU32);

impl EntryId {
    #[inline]
    pub(crate) fn from_raw(raw: u32) -> Option<Self> {
        NonZeroU32::new(raw).map(Self)
    }

    pub(crate) fn raw(self) -> u32 {
        self.0.get()
    }
}

/// A value with deadlines in it, which remembers its index entry.
pub trait Indexed {
    /// [`Deadline::NEVER`] if nothing in it has a deadline.
    fn earliest(&self) -> Deadline;
    fn entry_id(&self) -> Option<EntryId>;
    /// Only the index calls this.
    fn set_entry_id(&mut self, id: Option<EntryId>);
}
