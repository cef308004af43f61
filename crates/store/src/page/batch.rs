//! Many new fields on their way into pages.
//!
//! Adding them to a large hash one by one waits for memory twice a field, and moves each page a
//! dozen times as it grows and splits. A batch is small enough to be sorted in the processor's cache,
//! and then writes each page once.

use super::record::{self, Record};
use super::{Buffer, MAX_FIELDS, Page};
use crate::{PlainField, keyed};

/// Whole records, as in a page. It owns their spills and their uses of shared names, and leaks those
/// unless it is turned into pages.
pub(crate) struct Batch {
    bytes: Vec<u8>,
    count: usize,
    expected_count: usize,
}

/// A batch's first room, whose records then tell how much it needs in all.
const SAMPLE_BYTES: usize = 4096;

/// A record's position with its bits reversed, so that sorting brings a page's records together, and
/// its offset in the batch.
type Place = (u64, usize);

impl Batch {
    pub fn new(expected_count: usize) -> Self {
        Self {
            bytes: Vec::with_capacity(SAMPLE_BYTES),
            count: 0,
            expected_count,
        }
    }

    /// `position` is that of the field's name.
    #[inline]
    pub fn push(&mut self, field: PlainField, position: u64) {
        record::encode(field, Some(position), |parts| {
            let length = parts.iter().map(|part| part.len()).sum::<usize>();
            if self.bytes.capacity() - self.bytes.len() < length {
                self.grow();
            }
            parts
                .iter()
                .for_each(|part| self.bytes.extend_from_slice(part));
            self.count += 1;
        });
    }

    /// All batches grow at the same time, so what each step frees would stay resident, unused. One
    /// step is therefore made to last, with an eighth to spare.
    #[cold]
    fn grow(&mut self) {
        let expected = self.bytes.len() * self.expected_count.max(self.count) / self.count;
        self.bytes
            .reserve_exact(expected + expected / 8 - self.bytes.len());
    }

    /// Hands `file` pages, each with its ending, that together cover the `depth` bits of `ending`,
    /// which all the names must have. Of two fields with one name, either is kept.
    pub fn into_pages(self, ending: u64, depth: u32, file: &mut impl FnMut(u64, Page)) {
        let (bytes, mut places, mut start) = (&self.bytes[..], Vec::new(), 0);
        while let Some(record) = Record::at(bytes, start) {
            // SAFETY: the record was just read from these bytes.
            let position = unsafe { record.name(bytes) }.read(keyed::position);
            places.push((position.reverse_bits(), start));
            start = record.end;
        }
        places.sort_unstable_by_key(|place| place.0);
        places.dedup_by(|later, kept| {
            if later.0 != kept.0 {
                return false;
            }
            // SAFETY: each place is where a record begins. One that is released leaves the list.
            unsafe {
                let [later, kept] = [later.1, kept.1].map(|at| Record::starting(bytes, at));
                let is_repeat = later.name(bytes) == kept.name(bytes);
                if is_repeat {
                    later.release(bytes);
                }
                is_repeat
            }
        });
        // SAFETY: the places are those of distinct records, and the batch ends here.
        unsafe { self.divide(&places, ending, depth, file) }
    }

    /// # Safety
    /// Each of `places` is that of a record of this batch, which passes to a page and so must not be
    /// used again.
    unsafe fn divide(
        &self,
        places: &[Place],
        ending: u64,
        depth: u32,
        file: &mut impl FnMut(u64, Page),
    ) {
        if places.len() > MAX_FIELDS {
            let middle = places.partition_point(|place| place.0 << depth >> 63 == 0);
            // SAFETY: each place goes to one half.
            return unsafe {
                self.divide(&places[..middle], ending, depth + 1, file);
                self.divide(&places[middle..], ending | 1 << depth, depth + 1, file);
            };
        }
        // SAFETY: the caller vouches that a record begins at each place.
        let record =
            |place: &Place| &self.bytes[unsafe { Record::starting(&self.bytes, place.1) }.range()];
        let mut buffer = Buffer::zeroed(places.iter().map(|place| record(place).len()).sum());
        let mut rest = buffer.bytes_mut();
        for record in places.iter().map(record) {
            let room;
            (room, rest) = rest.split_at_mut(record.len());
            room.copy_from_slice(record);
        }
        buffer.set_count(places.len() as u8);
        buffer.set_depth(depth as u8);
        file(ending, Page(buffer));
    }
}
