//! A page: a few fields packed into one allocation.
//!
//! ```text
//! | index entry id (4) | bytes used (2) | count (1) | depth (1) | record | record | ...
//! ```
//!
//! Invariants: the bytes are exactly `count` whole records with distinct names, and the page owns
//! their spills and their uses of shared names. Every operation walks the page once, which beats
//! per-field offsets at this size and costs no memory.
//!
//! Only this module can reach a page's buffer, and each safe function in it keeps the invariants, even
//! if it unwinds: a caller's closure runs before anything changes, and nothing can unwind while
//! a record is half written or refers to something freed.

mod batch;
mod buffer;
mod names;
mod prefetch;
mod record;

pub(crate) use batch::Batch;
pub use names::shared_name_count;
pub use prefetch::prefetch;

use crate::{Deadline, Edit, Field, PlainField};
use buffer::Buffer;
use record::{Encoded, Hint, Record};
use std::iter;
use std::mem::{self, ManuallyDrop};
use std::ptr::NonNull;

/// A page with more fields than this is split. Pages of 16 or 20 fields read about 2% faster, but
/// take up to a sixth more memory.
pub(crate) const MAX_FIELDS: usize = 32;

/// Offered an allocation, either returns `None` and leaves it alone, or moves it whole to another
/// allocation of the global allocator with the same layout, frees the first, and returns the new
/// address. It does not unwind once it has freed the first.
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

    /// How many low bits the page's names have in common in their position (their keyed hash).
    #[inline]
    pub fn depth(&self) -> u32 {
        self.0.header().depth.into()
    }

    pub fn set_depth(&mut self, depth: u32) {
        self.0.set_depth(depth as u8);
    }

    /// The id of the hash's index entry, or zero. Only a hash of one page keeps it here.
    #[inline]
    pub fn entry_id(&self) -> u32 {
        self.0.header().entry_id
    }

    pub fn set_entry_id(&mut self, entry_id: u32) {
        self.0.set_entry_id(entry_id);
    }

    #[inline]
    pub fn prefetch(&self) {
        self.0.prefetch();
    }

    #[inline]
    fn records(&self) -> impl Iterator<Item = Record> {
        let bytes = self.0.bytes();
        let mut start = 0;
        iter::from_fn(move || Record::at(bytes, start).inspect(|record| start = record.end))
    }

    /// # Safety
    /// `record` is valid for this page.
    #[inline(always)]
    unsafe fn field(&self, record: Record) -> Field<'_> {
        // SAFETY: the caller vouches for the record.
        unsafe { record.field(self.0.bytes()) }
    }

    #[inline]
    pub fn fields(&self) -> impl Iterator<Item = Field<'_>> {
        // SAFETY: each record is read from this page, which stays borrowed.
        self.records().map(
            #[inline(always)]
            |record| unsafe { self.field(record) },
        )
    }

    #[inline]
    pub fn deadlines(&self) -> impl Iterator<Item = Deadline> {
        self.records().map(|record| record.deadline(self.0.bytes()))
    }

    pub fn earliest(&self) -> Deadline {
        self.deadlines().min().unwrap_or(Deadline::VACANT)
    }

    #[inline(always)]
    fn find(&self, name: &[u8]) -> Option<Record> {
        let (page, mut start) = (self.0.bytes(), 0);
        let hint = Hint::of(name);
        while start < page.len() {
            // SAFETY: the bytes are whole records, and `start` is where one begins.
            unsafe {
                let record = Record::starting(page, start);
                if record.may_fit(page, hint) && record.name(page) == name {
                    return Some(record);
                }
                start = record.end;
            }
        }
        None
    }

    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<Field<'_>> {
        // SAFETY: the record was just found in this page.
        self.find(name).map(|record| unsafe { self.field(record) })
    }

    /// `position` is the name's keyed hash, if the caller has it. `decide` cannot keep the field
    /// that it is shown, nor return a value borrowed from it, so the page is free to change after.
    #[inline]
    pub fn edit<'v>(
        &mut self,
        name: &[u8],
        position: Option<u64>,
        decide: impl FnOnce(Option<Field>) -> Edit<'v>,
    ) -> Edited {
        let record = self.find(name);
        // SAFETY: the record was just found in this page.
        let field = record.map(|record| unsafe { self.field(record) });
        let before = field.map(|field| field.deadline);
        let after = match (decide(field), record) {
            (Edit::Put(value, deadline), None) => {
                let field = PlainField {
                    name,
                    value,
                    deadline,
                };
                self.push(field, position);
                Some(deadline)
            }
            (Edit::Put(value, deadline), Some(record)) => {
                // SAFETY: the page has not changed since the record was found.
                unsafe { self.overwrite(record, value, deadline) };
                Some(deadline)
            }
            (Edit::Retime(deadline), Some(record)) => {
                // SAFETY: the page has not changed since the record was found.
                unsafe { self.retime(record, deadline) };
                Some(deadline)
            }
            (Edit::Remove, Some(record)) => {
                // SAFETY: the page has not changed since the record was found, and its bytes go next.
                unsafe { record.release(self.0.bytes()) };
                self.0.splice(record.range(), []);
                self.0.set_count(self.0.header().count - 1);
                None
            }
            (Edit::Keep, _) | (_, None) => before,
        };
        Edited { before, after }
    }

    fn push(&mut self, field: PlainField, position: Option<u64>) {
        let end = self.0.bytes().len();
        record::encode(field, position, |parts| self.0.splice(end..end, parts));
        self.0.set_count(self.0.header().count + 1);
    }

    /// # Safety
    /// `record` is valid for this page.
    unsafe fn overwrite(&mut self, record: Record, value: &[u8], deadline: Deadline) {
        let scratch = &mut None;
        let value = Encoded::value(value, scratch);
        // SAFETY: the caller vouches for the record. Its value is replaced below, and nothing on
        // the way can unwind.
        unsafe { record.release_value(self.0.bytes()) };
        let (code, width) = record::timed(value.code(), deadline);
        self.0.bytes_mut()[record.start + 1] = code;
        let parts = [&deadline.pack()[..width], value.bytes()];
        self.0.splice(record.name_end..record.end, parts);
    }

    /// # Safety
    /// `record` is valid for this page.
    unsafe fn retime(&mut self, record: Record, deadline: Deadline) {
        let (code, width) = record::timed(record.value_code, deadline);
        self.0.bytes_mut()[record.start + 1] = code;
        let old = record.name_end..record.value_start();
        self.0.splice(old, [&deadline.pack()[..width]]);
    }

    /// Moves the chosen fields to a new page of the same depth.
    pub fn split_off(&mut self, mut chosen: impl FnMut(Field) -> bool) -> Self {
        // Every choice is made before anything moves, in case `chosen` panics.
        let (mut leaving, mut size, mut nth) = (0u64, 0, 0);
        for record in self.records() {
            // SAFETY: the record was just read from this page.
            if chosen(unsafe { self.field(record) }) {
                leaving |= 1 << nth;
                size += record.range().len();
            }
            nth += 1;
        }
        assert!(nth <= u64::BITS, "`leaving` has a bit for each record");
        let mut other = Buffer::zeroed(size);
        let (bytes, other_bytes) = (self.0.bytes_mut(), other.bytes_mut());
        let (mut kept, mut moved, mut rest) = (0, 0, leaving);
        while let Some(record) = Record::at(bytes, kept + moved) {
            let width = record.range().len();
            if rest & 1 == 1 {
                other_bytes[moved..moved + width].copy_from_slice(&bytes[record.range()]);
                moved += width;
            } else {
                bytes.copy_within(record.range(), kept);
                kept += width;
            }
            rest >>= 1;
        }
        self.0.splice(kept..kept + moved, []);
        other.set_count(leaving.count_ones() as u8);
        other.set_depth(self.0.header().depth);
        self.0
            .set_count(self.0.header().count - other.header().count);
        Self(other)
    }

    /// Takes over the fields of `other`, none of whose names may be here already.
    pub fn absorb(&mut self, mut other: Self) {
        let end = self.0.bytes().len();
        self.0.splice(end..end, [other.0.bytes()]);
        // Emptied, so that dropping it does not release what has changed hands.
        other.0.splice(0..other.0.bytes().len(), []);
        self.0
            .set_count(self.0.header().count + other.0.header().count);
    }

    pub fn memory(&self) -> usize {
        let spills = self
            .records()
            .map(|record| record.spilled_bytes(self.0.bytes()));
        self.0.allocated() + spills.sum::<usize>()
    }

    /// Gives up ownership. The address is a multiple of four.
    #[inline]
    pub fn into_raw(self) -> NonNull<u8> {
        ManuallyDrop::new(self).0.address()
    }

    /// # Safety
    /// `raw` came from [`Page::into_raw`], and nothing else uses that page while this one lives.
    #[inline]
    pub unsafe fn from_raw(raw: NonNull<u8>) -> Self {
        // SAFETY: the caller vouches that this is a page's buffer, with no other owner.
        Self(unsafe { Buffer::from_address(raw) })
    }

    /// Offers the page and each of its spills to `relocate`.
    ///
    /// # Safety
    /// `relocate` keeps the promise of [`Relocate`].
    pub unsafe fn relocate(&mut self, relocate: Relocate) {
        if let Some(moved) = relocate(self.0.address()) {
            // SAFETY: the buffer was moved whole; the old one is forgotten, as it is already freed.
            mem::forget(mem::replace(&mut self.0, unsafe {
                Buffer::from_address(moved)
            }));
        }
        let mut start = 0;
        while let Some(record) = Record::at(self.0.bytes(), start) {
            // SAFETY: the record was just read, and the caller vouches for `relocate`.
            unsafe { record.relocate(self.0.bytes_mut(), relocate) };
            start = record.end;
        }
    }
}

/// The copy has no index entry.
impl Clone for Page {
    fn clone(&self) -> Self {
        let mut copy = Buffer::zeroed(self.0.bytes().len());
        copy.bytes_mut().copy_from_slice(self.0.bytes());
        copy.set_count(self.0.header().count);
        copy.set_depth(self.0.header().depth);
        for record in self.records() {
            // SAFETY: `copy` has this page's bytes, and each record is adopted once.
            unsafe { record.adopt(copy.bytes_mut()) };
        }
        Self(copy)
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        for record in self.records() {
            // SAFETY: each record is released once, and the buffer goes next.
            unsafe { record.release(self.0.bytes()) };
        }
    }
}
