//! A record: the bytes of one field inside a page.
//!
//! ```text
//! | name code | value code | name | deadline (6, optional) | value |
//!
//! name code   0..=127    the name follows, this long
//!             128..=238  the name follows [packed](crate::name), as long as the low 7 bits say
//!             239        a spill follows
//!             240..=255  a shared name: these low 4 bits and the next byte are its id
//! value code  high bit   a deadline is present
//!             0..=126    the value follows, this long
//!             127        a spill follows
//! spill       address (8) and length (6) of a boxed slice that the record owns
//! ```
//!
//! A name or value that is too long for the page is *spilled* to an allocation of its own. A value
//! is in its [stored form](crate::value), which the lengths count.

use super::{Relocate, names};
use crate::value::{self, Scratch};
use crate::{Deadline, Field, Name, PlainField, Value, keyed, name, totals};
use std::borrow::Cow;
use std::ops::Range;
use std::ptr::{self, NonNull};

const PACKED_NAME: u8 = 128;
const SPILLED_NAME: u8 = PACKED_NAME + name::LONGEST_PACKED as u8 + 1;
const SHARED_NAME: u8 = 240;
const _: () = assert!(SPILLED_NAME < SHARED_NAME);
const TIMED: u8 = 128;
const SPILLED_VALUE: u8 = value::SHORT as u8 + 1;
const SPILL: usize = 14;
pub(super) const CODES: usize = 2;

/// Widths by code. A table keeps the walk along a page free of branches.
static NAME_WIDTH: [u8; 256] = {
    let mut widths = [1; 256];
    let mut code = 0;
    while code < SPILLED_NAME {
        widths[code as usize] = code & !PACKED_NAME;
        code += 1;
    }
    widths[SPILLED_NAME as usize] = SPILL as u8;
    widths
};
static TAIL_WIDTH: [u8; 256] = {
    let mut widths = [0; 256];
    let mut code = 0;
    while code <= SPILLED_VALUE {
        let width = if code == SPILLED_VALUE {
            SPILL as u8
        } else {
            code
        };
        widths[code as usize] = width;
        widths[(code | TIMED) as usize] = width + Deadline::WIDTH as u8;
        code += 1;
    }
    widths
};

/// A name or value as it is written into a page. It owns its spill or its use of a shared name,
/// which passes to the page that it is written to, and leaks if it is never written.
pub(super) struct Encoded<'a> {
    code: u8,
    inline: Option<&'a [u8]>,
    reference: [u8; SPILL],
    width: usize,
}

impl<'a> Encoded<'a> {
    /// An item of `too_long` bytes or more is spilled.
    #[inline]
    fn new(item: Cow<'a, [u8]>, too_long: u8, spilled_code: u8) -> Self {
        let (code, inline, reference) = match item {
            Cow::Borrowed(item) if item.len() < too_long.into() => {
                (item.len() as u8, Some(item), [0; SPILL])
            }
            item => (spilled_code, None, spill(item.into())),
        };
        Self {
            code,
            inline,
            reference,
            width: SPILL,
        }
    }

    /// Shares the name if it can, or else packs it.
    #[inline]
    fn name(name: &'a [u8], position: Option<u64>, scratch: &'a mut name::Scratch) -> Self {
        let position =
            names::is_shareable(name).then(|| position.unwrap_or_else(|| keyed::position(name)));
        let Some(id) = position.and_then(|position| names::acquire(name, position)) else {
            return match name::pack(name, scratch) {
                Some(packed) => Self {
                    code: PACKED_NAME | packed.len() as u8,
                    inline: Some(packed),
                    reference: [0; SPILL],
                    width: SPILL,
                },
                None => Self::new(name.into(), PACKED_NAME, SPILLED_NAME),
            };
        };
        Self {
            code: SHARED_NAME | (id >> 8) as u8,
            inline: None,
            reference: [id as u8; SPILL],
            width: 1,
        }
    }

    #[inline]
    pub fn value(value: &'a [u8], scratch: &'a mut Scratch) -> Self {
        Self::new(value::store(value, scratch), SPILLED_VALUE, SPILLED_VALUE)
    }

    #[inline]
    pub fn code(&self) -> u8 {
        self.code
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        self.inline.unwrap_or(&self.reference[..self.width])
    }
}

/// Hands `write` the parts of a new record, and with them what the record owns. `position` is the
/// name's keyed hash, if the caller has it.
#[inline(always)]
pub(super) fn encode(field: PlainField, position: Option<u64>, write: impl FnOnce([&[u8]; 4])) {
    let (value_scratch, name_scratch) = (&mut None, &mut None);
    let value = Encoded::value(field.value, value_scratch);
    let name = Encoded::name(field.name, position, name_scratch);
    let (value_code, width) = timed(value.code(), field.deadline);
    let (codes, deadline) = ([name.code(), value_code], field.deadline.pack());
    write([&codes, name.bytes(), &deadline[..width], value.bytes()]);
}

/// `code` with its deadline bit set right, and how many bytes the deadline takes.
#[inline]
pub(super) fn timed(code: u8, deadline: Deadline) -> (u8, usize) {
    match deadline {
        Deadline::NEVER => (code & !TIMED, 0),
        _ => (code | TIMED, Deadline::WIDTH),
    }
}

/// Leaks `item`, and returns the bytes that refer to it.
fn spill(item: Box<[u8]>) -> [u8; SPILL] {
    let length = item.len();
    totals::BYTES.change(0, length);
    let address = Box::into_raw(item).expose_provenance();
    let mut bytes = [0; SPILL];
    bytes[..8].copy_from_slice(&(address as u64).to_le_bytes());
    bytes[8..].copy_from_slice(&(length as u64).to_le_bytes()[..SPILL - 8]);
    bytes
}

/// # Safety
/// `bytes` start with a spill that nothing reads again.
#[inline]
unsafe fn free_spill(bytes: &[u8]) {
    // SAFETY: a spill is a leaked box, and the caller vouches that this is its last use.
    let item = unsafe { Box::from_raw(spilled(bytes)) };
    totals::BYTES.change(item.len(), 0);
}

/// Reads the spill at the start of `bytes`. The pointer is good only if a spill was written there.
fn spilled(bytes: &[u8]) -> *mut [u8] {
    let (mut address, mut length) = ([0; 8], [0; 8]);
    address.copy_from_slice(&bytes[..8]);
    length[..SPILL - 8].copy_from_slice(&bytes[8..SPILL]);
    let address = ptr::with_exposed_provenance_mut(u64::from_le_bytes(address) as usize);
    ptr::slice_from_raw_parts_mut(address, u64::from_le_bytes(length) as usize)
}

/// The last two bytes of a name. Names in one hash mostly differ there, and packing leaves them be.
#[derive(Clone, Copy)]
pub(super) struct Hint {
    ending: u16,
    /// Zero for a name of under two bytes, which any record may then fit.
    mask: u16,
}

impl Hint {
    #[inline]
    pub fn of(name: &[u8]) -> Self {
        let ending = name.last_chunk().copied().map(u16::from_ne_bytes);
        Self {
            ending: ending.unwrap_or(0),
            mask: ending.map_or(0, |_| u16::MAX),
        }
    }
}

/// Where a record's parts lie in its page.
///
/// A `Record` is *valid for* a page's bytes if it was read from them, at an offset where a record
/// begins, and neither it nor they have changed since. The unsafe methods rest on that. The safe
/// ones check their bounds and follow no pointer.
#[derive(Clone, Copy)]
pub(super) struct Record {
    pub start: usize,
    pub name_end: usize,
    pub end: usize,
    name_code: u8,
    pub value_code: u8,
}

impl Record {
    /// The record that begins at `start`, or `None` at the end of the page.
    #[inline]
    pub fn at(page: &[u8], start: usize) -> Option<Self> {
        page.get(start..)?.first_chunk::<CODES>()?;
        // SAFETY: both codes are in the page.
        Some(unsafe { Self::starting(page, start) })
    }

    /// # Safety
    /// `page` has two bytes at `start`.
    #[inline]
    pub unsafe fn starting(page: &[u8], start: usize) -> Self {
        // SAFETY: the caller vouches for them.
        let [name_code, value_code] =
            unsafe { page.as_ptr().add(start).cast::<[u8; CODES]>().read() };
        let name_end = start + CODES + usize::from(NAME_WIDTH[usize::from(name_code)]);
        Self {
            start,
            name_end,
            end: name_end + usize::from(TAIL_WIDTH[usize::from(value_code)]),
            name_code,
            value_code,
        }
    }

    /// A quick test before names are compared: false for most records of another name.
    ///
    /// # Safety
    /// The record is valid for `page`.
    #[inline]
    pub unsafe fn may_fit(self, page: &[u8], hint: Hint) -> bool {
        // SAFETY: the codes come first, so the record has two bytes before the name's end.
        let ending = unsafe {
            page.as_ptr()
                .add(self.name_end - 2)
                .cast::<u16>()
                .read_unaligned()
        };
        (ending ^ hint.ending) & hint.mask == 0 || self.name_code >= SPILLED_NAME
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }

    #[inline]
    pub fn value_start(self) -> usize {
        self.name_end + usize::from(self.value_code / TIMED) * Deadline::WIDTH
    }

    #[inline]
    pub fn deadline(self, page: &[u8]) -> Deadline {
        match self.value_code & TIMED {
            0 => Deadline::NEVER,
            _ => Deadline::unpack(&page[self.name_end..]),
        }
    }

    #[inline]
    fn shared_id(self, page: &[u8]) -> Option<usize> {
        let high = self.name_code.checked_sub(SHARED_NAME)?;
        Some(usize::from(high) << 8 | usize::from(page[self.start + CODES]))
    }

    #[inline]
    fn name_spill(self) -> Option<usize> {
        (self.name_code == SPILLED_NAME).then_some(self.start + CODES)
    }

    #[inline]
    fn value_spill(self) -> Option<usize> {
        (self.value_code & !TIMED == SPILLED_VALUE).then(|| self.value_start())
    }

    /// Offsets of the record's spills.
    fn spills(self) -> impl Iterator<Item = usize> {
        self.name_spill().into_iter().chain(self.value_spill())
    }

    pub fn spilled_bytes(self, page: &[u8]) -> usize {
        self.spills().map(|at| spilled(&page[at..]).len()).sum()
    }

    /// # Safety
    /// The record is valid for `page`.
    #[inline]
    pub unsafe fn name(self, page: &[u8]) -> Name<'_> {
        if self.name_code < SPILLED_NAME {
            let stored = &page[self.start + CODES..self.name_end];
            return match self.name_code < PACKED_NAME {
                true => Name::plain(stored),
                false => Name::packed(stored),
            };
        }
        // SAFETY: the page uses the id, or owns the spill, for as long as it is borrowed.
        Name::plain(unsafe {
            match self.shared_id(page) {
                Some(id) => names::text(id),
                None => &*spilled(&page[self.start + CODES..]),
            }
        })
    }

    /// # Safety
    /// The record is valid for `page`.
    #[inline(always)]
    pub unsafe fn field(self, page: &[u8]) -> Field<'_> {
        // SAFETY: the page owns the spill for as long as it is borrowed.
        unsafe {
            Field {
                name: self.name(page),
                value: Value::from_stored(match self.value_spill() {
                    Some(at) => &*spilled(&page[at..]),
                    None => &page[self.value_start()..self.end],
                }),
                deadline: self.deadline(page),
            }
        }
    }

    /// # Safety
    /// The record is valid for `page`, and its value is not read again.
    #[inline]
    pub unsafe fn release_value(self, page: &[u8]) {
        if let Some(at) = self.value_spill() {
            // SAFETY: the spill belongs to this record alone.
            unsafe { free_spill(&page[at..]) };
        }
    }

    /// # Safety
    /// The record is valid for `page`, and is not read again.
    #[inline]
    pub unsafe fn release(self, page: &[u8]) {
        // SAFETY: the record owns its spills and one use of its id, and gives them up once.
        unsafe {
            self.release_value(page);
            if let Some(id) = self.shared_id(page) {
                names::release(id);
            } else if let Some(at) = self.name_spill() {
                free_spill(&page[at..]);
            }
        }
    }

    /// Gives a byte-for-byte copy of a record its own spills and its own use of a shared name.
    ///
    /// # Safety
    /// `copy` is a copy of the bytes of a page that still exists, and the record is valid for them.
    pub unsafe fn adopt(self, copy: &mut [u8]) {
        if let Some(id) = self.shared_id(copy) {
            // SAFETY: the original page is a user.
            unsafe { names::retain(id) }
        }
        for at in self.spills() {
            // SAFETY: the original page keeps the spill alive.
            let own = spill(unsafe { &*spilled(&copy[at..]) }.into());
            copy[at..at + SPILL].copy_from_slice(&own);
        }
    }

    /// # Safety
    /// The record is valid for `page`, and `relocate` keeps the promise of [`Relocate`].
    pub unsafe fn relocate(self, page: &mut [u8], relocate: Relocate) {
        for at in self.spills() {
            let moved = NonNull::new(spilled(&page[at..]).cast()).and_then(&mut *relocate);
            if let Some(moved) = moved {
                let address = moved.as_ptr().expose_provenance() as u64;
                page[at..at + 8].copy_from_slice(&address.to_le_bytes());
            }
        }
    }
}
