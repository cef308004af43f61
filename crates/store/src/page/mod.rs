//! A page: a few fields packed into one allocation. This module is the store's only unsafe code.
//!
//! ```text
//! | slot (4) | bytes used (2) | count (1) | depth (1) | entry | entry | ...
//! ```
//!
//! Invariants: the bytes are exactly `count` whole entries with distinct names, and the page owns
//! their spills and their uses of shared names. Every operation walks the page once, which beats
//! per-field offsets at this size and costs no memory.

mod buffer;
mod entry;
mod names;
mod raw_hash;

pub use names::shared_name_count;

use crate::{Deadline, Edit, Field, keyed};
use buffer::Buffer;
use entry::{Encoded, Entry, Hint};
use std::ptr::NonNull;
use std::{iter, mem};

/// A page with more fields than this is split.
pub(crate) const MAX_FIELDS: usize = 32;

/// Offered an allocation, either returns `None` and leaves it alone, or moves it whole to another
/// allocation of the global allocator, frees the first, and returns the new address.
pub type Relocate<'a> = &'a mut dyn FnMut(NonNull<u8>) -> Option<NonNull<u8>>;

pub(crate) struct Page(Buffer);

/// A field's deadline before and after an edit; `None` where there was no field.
#[derive(Clone, Copy)]
pub(crate) struct Edited {
    pub before: Option<Deadline>,
    pub after: Option<Deadline>,
}

impl Page {
    pub fn new() -> Self {
        Self(Buffer::zeroed(0))
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.header().count.into()
    }

    /// How many low bits of their position the page's fields have in common.
    #[inline]
    pub fn depth(&self) -> u32 {
        self.0.header().depth.into()
    }

    pub fn set_depth(&mut self, depth: u32) {
        self.0.header_mut().depth = depth as u8;
    }

    #[inline]
    pub fn slot(&self) -> u32 {
        self.0.header().slot
    }

    pub fn set_slot(&mut self, slot: u32) {
        self.0.header_mut().slot = slot;
    }

    #[inline]
    pub fn prefetch(&self) {
        self.0.prefetch();
    }

    #[inline]
    fn entries(&self) -> impl Iterator<Item = Entry> {
        let bytes = self.0.bytes();
        let mut start = 0;
        iter::from_fn(move || Entry::at(bytes, start).inspect(|entry| start = entry.end))
    }

    #[inline]
    fn field(&self, entry: Entry) -> Field<'_> {
        // SAFETY: every caller in this file passes an entry just read from this page.
        unsafe { entry.field(self.0.bytes()) }
    }

    #[inline]
    pub fn fields(&self) -> impl Iterator<Item = Field<'_>> {
        self.entries().map(|entry| self.field(entry))
    }

    #[inline]
    pub fn deadlines(&self) -> impl Iterator<Item = Deadline> {
        self.entries().map(|entry| entry.deadline(self.0.bytes()))
    }

    pub fn earliest(&self) -> Deadline {
        self.deadlines().min().unwrap_or(Deadline::VACANT)
    }

    #[inline]
    fn find(&self, name: &[u8]) -> Option<Entry> {
        let (page, mut start) = (self.0.bytes(), 0);
        let hint = Hint::of(name);
        while start < page.len() {
            // SAFETY: the bytes are whole entries, and `start` is where one begins.
            unsafe {
                let entry = Entry::starting(page, start);
                if entry.may_fit(page, hint) && entry.name(page) == name {
                    return Some(entry);
                }
                start = entry.end;
            }
        }
        None
    }

    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<Field<'_>> {
        self.find(name).map(|entry| self.field(entry))
    }

    /// `position` is the name's keyed hash, if the caller has it.
    #[inline]
    pub fn edit<'v>(
        &mut self,
        name: &[u8],
        position: Option<u64>,
        decide: impl FnOnce(Option<Field>) -> Edit<'v>,
    ) -> Edited {
        let entry = self.find(name);
        let field = entry.map(|entry| self.field(entry));
        let before = field.map(|field| field.deadline);
        let after = match (decide(field), entry) {
            (Edit::Put(value, deadline), None) => {
                self.push(name, position, value, deadline);
                Some(deadline)
            }
            (Edit::Put(value, deadline), Some(entry)) => {
                self.overwrite(entry, value, deadline);
                Some(deadline)
            }
            (Edit::Retime(deadline), Some(entry)) => {
                self.retime(entry, deadline);
                Some(deadline)
            }
            (Edit::Remove, Some(entry)) => {
                // SAFETY: the entry was just found, and its bytes go next.
                unsafe { entry.release(self.0.bytes()) };
                self.0.splice(entry.range(), []);
                self.0.header_mut().count -= 1;
                None
            }
            (Edit::Keep, _) | (_, None) => before,
        };
        Edited { before, after }
    }

    fn push(&mut self, name: &[u8], position: Option<u64>, value: &[u8], deadline: Deadline) {
        let position =
            names::is_shareable(name).then(|| position.unwrap_or_else(|| keyed::position(name)));
        let id = position.and_then(|position| names::acquire(name, position));
        let stored_name = id.map_or_else(|| Encoded::name(name), Encoded::shared_name);
        let value = Encoded::value(value);
        let (value_code, width) = entry::timed(value.code, deadline);
        let end = self.0.bytes().len();
        let codes = [stored_name.code, value_code];
        let deadline = deadline.pack();
        let parts = [
            &codes,
            stored_name.bytes(),
            &deadline[..width],
            value.bytes(),
        ];
        self.0.splice(end..end, parts);
        self.0.header_mut().count += 1;
    }

    fn overwrite(&mut self, entry: Entry, value: &[u8], deadline: Deadline) {
        // SAFETY: `edit` just found the entry, and its value is replaced next.
        unsafe { entry.release_value(self.0.bytes()) };
        let value = Encoded::value(value);
        let (code, width) = entry::timed(value.code, deadline);
        self.0.bytes_mut()[entry.start + 1] = code;
        let parts = [&deadline.pack()[..width], value.bytes()];
        self.0.splice(entry.name_end..entry.end, parts);
    }

    fn retime(&mut self, entry: Entry, deadline: Deadline) {
        let (code, width) = entry::timed(entry.value_code, deadline);
        self.0.bytes_mut()[entry.start + 1] = code;
        let old = entry.name_end..entry.value_start();
        self.0.splice(old, [&deadline.pack()[..width]]);
    }

    /// Moves the chosen fields to a new page of the same depth.
    pub fn split_off(&mut self, mut chosen: impl FnMut(Field) -> bool) -> Self {
        assert!(self.len() <= u64::BITS as usize);
        let (mut leaving, mut size) = (0u64, 0);
        for (nth, entry) in self.entries().enumerate() {
            if chosen(self.field(entry)) {
                leaving |= 1 << nth;
                size += entry.range().len();
            }
        }
        let mut other = Buffer::zeroed(size);
        let (bytes, other_bytes) = (self.0.bytes_mut(), other.bytes_mut());
        let (mut kept, mut moved, mut rest) = (0, 0, leaving);
        while let Some(entry) = Entry::at(bytes, kept + moved) {
            let width = entry.range().len();
            if rest & 1 == 1 {
                other_bytes[moved..moved + width].copy_from_slice(&bytes[entry.range()]);
                moved += width;
            } else {
                bytes.copy_within(entry.range(), kept);
                kept += width;
            }
            rest >>= 1;
        }
        self.0.splice(kept..kept + moved, []);
        self.0.header_mut().count -= leaving.count_ones() as u8;
        other.header_mut().count = leaving.count_ones() as u8;
        other.header_mut().depth = self.0.header().depth;
        Self(other)
    }

    /// Takes over the fields of `other`, none of whose names may be here already.
    pub fn absorb(&mut self, mut other: Self) {
        let end = self.0.bytes().len();
        self.0.splice(end..end, [other.0.bytes()]);
        self.0.header_mut().count += other.0.header().count;
        // Emptied, so that dropping it does not release what has changed hands.
        other.0.splice(0..other.0.bytes().len(), []);
    }

    pub fn memory(&self) -> usize {
        let spills = self
            .entries()
            .map(|entry| entry.spilled_bytes(self.0.bytes()));
        self.0.allocated() + spills.sum::<usize>()
    }

    /// # Safety
    /// `relocate` keeps the promise of [`Relocate`].
    unsafe fn relocate(&mut self, relocate: Relocate) {
        if let Some(moved) = relocate(self.0.address()) {
            // SAFETY: the buffer was moved whole; the old one is forgotten, as it is already freed.
            mem::forget(mem::replace(&mut self.0, unsafe {
                Buffer::from_address(moved)
            }));
        }
        let mut start = 0;
        while let Some(entry) = Entry::at(self.0.bytes(), start) {
            // SAFETY: the entry was just read, and the caller vouches for `relocate`.
            unsafe { entry.relocate(self.0.bytes_mut(), relocate) };
            start = entry.end;
        }
    }
}

/// The copy has no slot.
impl Clone for Page {
    fn clone(&self) -> Self {
        let mut copy = Buffer::zeroed(self.0.bytes().len());
        copy.bytes_mut().copy_from_slice(self.0.bytes());
        copy.header_mut().count = self.0.header().count;
        copy.header_mut().depth = self.0.header().depth;
        for entry in self.entries() {
            // SAFETY: `copy` has this page's bytes, and each entry is adopted once.
            unsafe { entry.adopt(copy.bytes_mut()) };
        }
        Self(copy)
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        for entry in self.entries() {
            // SAFETY: each entry is released once, and the buffer goes next.
            unsafe { entry.release(self.0.bytes()) };
        }
    }
}
