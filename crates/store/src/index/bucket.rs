//! Up to 64 slots whose keys share a database and a name length.
//!
//! ```text
//! | prefix | deadline (6) | rest of name | deadline (6) | rest of name | ...
//! ```
//!
//! There is one slot for each bit of `present`. The length, the database and the prefix that all
//! the names have had in common are held once.

use crate::Deadline;
use crate::due_tree::{digits, rank};

pub(super) const SLOTS: u64 = 64;
/// Long names get fewer slots, so that no insertion moves more than this.
const MAX_BYTES: usize = 16 << 10;

/// What the keys of a bucket have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Shape {
    pub label: u32,
    pub name_length: usize,
}

pub(super) struct Bucket {
    pub shape: Shape,
    present: u64,
    prefix_length: usize,
    bytes: Vec<u8>,
}

impl Bucket {
    pub fn new(shape: Shape) -> Self {
        Self {
            shape,
            present: 0,
            prefix_length: 0,
            bytes: Vec::new(),
        }
    }

    fn width(&self) -> usize {
        Deadline::WIDTH + self.shape.name_length - self.prefix_length
    }

    fn limit(&self) -> usize {
        (MAX_BYTES / (Deadline::WIDTH + self.shape.name_length)).clamp(1, SLOTS as usize)
    }

    pub fn len(&self) -> usize {
        self.present.count_ones() as usize
    }

    pub fn is_full(&self) -> bool {
        self.len() == self.limit()
    }

    pub fn memory(&self) -> usize {
        self.bytes.capacity()
    }

    fn offset(&self, place: u64) -> usize {
        self.prefix_length + rank(self.present, 1 << place) * self.width()
    }

    /// The name comes in two parts.
    pub fn get(&self, place: u64) -> Option<(Deadline, [&[u8]; 2])> {
        let start = (self.present >> place & 1 == 1).then(|| self.offset(place))?;
        let slot = &self.bytes[start..start + self.width()];
        let name = [&self.bytes[..self.prefix_length], &slot[Deadline::WIDTH..]];
        Some((Deadline::unpack(slot), name))
    }

    pub fn deadlines(&self) -> impl Iterator<Item = Deadline> {
        let (slots, width) = (&self.bytes[self.prefix_length..], self.width());
        (0..self.len()).map(move |nth| Deadline::unpack(&slots[nth * width..]))
    }

    pub fn places(&self) -> impl Iterator<Item = (u64, Deadline)> {
        digits(self.present).zip(self.deadlines())
    }

    pub fn place_of(&self, deadline: Deadline) -> Option<u64> {
        self.places()
            .find_map(|(place, found)| (found == deadline).then_some(place))
    }

    /// Shortens the prefix to what `name` shares of it.
    fn fit_prefix(&mut self, name: &[u8]) {
        if self.present == 0 {
            (self.bytes, self.prefix_length) = (name.into(), name.len());
        }
        let (prefix, slots) = self.bytes.split_at(self.prefix_length);
        let Some(shared) = prefix.iter().zip(name).position(|(old, new)| old != new) else {
            return;
        };
        let (kept, given_up) = prefix.split_at(shared);
        let mut bytes = Vec::with_capacity(shared + slots.len() + self.len() * given_up.len());
        bytes.extend_from_slice(kept);
        for slot in slots.chunks(self.width()) {
            let (deadline, rest) = slot.split_at(Deadline::WIDTH);
            for part in [deadline, given_up, rest] {
                bytes.extend_from_slice(part);
            }
        }
        (self.bytes, self.prefix_length) = (bytes, shared);
    }

    /// The bucket must not be full.
    pub fn insert(&mut self, name: &[u8], deadline: Deadline) -> u64 {
        self.fit_prefix(name);
        if self.bytes.len() + self.width() > self.bytes.capacity() {
            let more = self.len().clamp(1, self.limit() - self.len());
            self.bytes.reserve_exact(more * self.width());
        }
        let place = self.present.trailing_ones().into();
        let (start, width) = (self.offset(place), self.width());
        self.bytes.extend_from_slice(&deadline.pack());
        self.bytes.extend_from_slice(&name[self.prefix_length..]);
        self.bytes[start..].rotate_right(width);
        self.present |= 1 << place;
        place
    }

    /// The place must be taken.
    pub fn set_deadline(&mut self, place: u64, deadline: Deadline) {
        let start = self.offset(place);
        self.bytes[start..start + Deadline::WIDTH].copy_from_slice(&deadline.pack());
    }

    /// The place must be taken.
    pub fn remove(&mut self, place: u64) {
        let start = self.offset(place);
        self.bytes.drain(start..start + self.width());
        self.present ^= 1 << place;
        if self.bytes.len() <= self.bytes.capacity() / 4 {
            self.bytes.shrink_to(self.bytes.len() * 2);
        }
    }
}
