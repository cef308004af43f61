//! Shared names: a process-wide table that lets a page hold a recurring name as a 12-bit id.
//!
//! The table has 512 sets of 8 places, so a lookup costs the same whatever names clients send.
//! Each place counts the fields that use it and is free for another name at zero, so names that
//! have come and gone do not keep later ones out. Reading a name takes no lock, which a forked
//! child and a background free both need.

use std::ptr;
use std::slice;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};

const PLACES: usize = 1 << 12;
const WAYS: usize = 8;
/// A name is admitted once it has been created this often, in fairly quick succession.
const SIGHTINGS: u8 = 16;

/// One byte is already as short as an id, and long names rarely recur.
pub(super) fn is_shareable(name: &[u8]) -> bool {
    (2..=127).contains(&name.len())
}

/// `text` and `length` are a leaked `Box<[u8]>`. They change only under the lock of `GATE`, and
/// only while `users` is zero.
struct Place {
    text: AtomicPtr<u8>,
    length: AtomicUsize,
    users: AtomicUsize,
}

static TABLE: [Place; PLACES] = [const {
    Place {
        text: AtomicPtr::new(ptr::null_mut()),
        length: AtomicUsize::new(0),
        users: AtomicUsize::new(0),
    }
}; PLACES];

/// A name on its way in. Rivals for the same cell wear it down, so only frequent names last.
#[derive(Clone, Copy)]
struct Candidate {
    tag: u16,
    sightings: u8,
    rivals: u8,
}

struct Gate {
    /// Zero for a place never used.
    tags: [u16; PLACES],
    candidates: [Candidate; PLACES],
}

const NOBODY: Candidate = Candidate {
    tag: 0,
    sightings: 0,
    rivals: 0,
};

static GATE: Mutex<Gate> = Mutex::new(Gate {
    tags: [0; PLACES],
    candidates: [NOBODY; PLACES],
});

fn gate() -> MutexGuard<'static, Gate> {
    GATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The cell and tag of a name, from the high bits of its position: the directory uses the low ones.
fn cell_and_tag(position: u64) -> (usize, u16) {
    ((position >> 52) as usize, ((position >> 36) as u16).max(1))
}

fn set_of(cell: usize) -> std::ops::Range<usize> {
    let first = cell - cell % WAYS;
    first..first + WAYS
}

impl Gate {
    fn find(&self, name: &[u8], cell: usize, tag: u16) -> Option<usize> {
        // SAFETY: a place with a tag has a text, and `&self` proves that the lock is held.
        set_of(cell).find(|&id| self.tags[id] == tag && unsafe { text(id) } == name)
    }

    /// Counts a creation of an unshared name, and says whether that was enough.
    fn sight(&mut self, cell: usize, tag: u16) -> bool {
        let candidate = &mut self.candidates[cell];
        if candidate.tag != tag {
            candidate.rivals += 1;
            if candidate.rivals <= 4 * candidate.sightings {
                return false;
            }
            *candidate = Candidate { tag, ..NOBODY };
        }
        candidate.sightings += 1;
        let enough = candidate.sightings == SIGHTINGS;
        if enough {
            *candidate = NOBODY;
        }
        enough
    }

    fn admit(&mut self, name: &[u8], cell: usize, tag: u16) -> Option<usize> {
        let unused = set_of(cell).filter(|&id| TABLE[id].users.load(Acquire) == 0);
        let id = unused.min_by_key(|&id| self.tags[id] != 0)?;
        let text = Box::into_raw(Box::<[u8]>::from(name));
        let old_text = TABLE[id].text.swap(text.cast(), Relaxed);
        let old_length = TABLE[id].length.swap(name.len(), Relaxed);
        if self.tags[id] != 0 {
            // SAFETY: the pair came from `Box::into_raw`. No field uses it, and none can start to
            // while the lock is held.
            drop(unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(old_text, old_length)) });
        }
        self.tags[id] = tag;
        Some(id)
    }
}

/// The id of `name` if it is shared, or has just earned that. The caller becomes one of its users.
pub(super) fn acquire(name: &[u8], position: u64) -> Option<usize> {
    let (cell, tag) = cell_and_tag(position);
    let mut gate = gate();
    let id = match gate.find(name, cell, tag) {
        Some(id) => id,
        None if gate.sight(cell, tag) => gate.admit(name, cell, tag)?,
        None => return None,
    };
    TABLE[id].users.fetch_add(1, Relaxed);
    Some(id)
}

/// # Safety
/// The caller is a user of `id`, or holds the lock and knows that the place is filled, and stays
/// so for `'a`.
#[inline]
pub(super) unsafe fn text<'a>(id: usize) -> &'a [u8] {
    let place = &TABLE[id % PLACES];
    // SAFETY: either condition keeps `admit` from replacing the text.
    unsafe { slice::from_raw_parts(place.text.load(Relaxed), place.length.load(Relaxed)) }
}

/// # Safety
/// The caller is already a user of `id`.
pub(super) unsafe fn retain(id: usize) {
    TABLE[id].users.fetch_add(1, Relaxed);
}

/// # Safety
/// The caller is a user of `id`, and gives that use up.
pub(super) unsafe fn release(id: usize) {
    TABLE[id].users.fetch_sub(1, Release);
}

/// How many shared names some field uses.
pub fn shared_name_count() -> usize {
    let in_use = TABLE.iter().filter(|place| place.users.load(Relaxed) > 0);
    in_use.count()
}
