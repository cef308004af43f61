//! A set: a hash whose values are all empty, under a type of its own.

use crate::{Deadline, EntryId, Hash, Indexed};

#[derive(Clone, Default)]
pub struct Set(pub Hash);

impl Indexed for Set {
    #[inline]
    fn earliest(&self) -> Deadline {
        self.0.earliest()
    }

    #[inline]
    fn entry_id(&self) -> Option<EntryId> {
        self.0.entry_id()
    }

    fn set_entry_id(&mut self, id: Option<EntryId>) {
        self.0.set_entry_id(id);
    }
}
