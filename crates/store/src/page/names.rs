//! Shared names: a process-wide table that lets a page hold a recurring name as a 12-bit id.
//!
//! The table has 512 sets of 8 cells, and a name can be in only one set, so a lookup costs the same
//! whatever names clients send. A name's id is the number of its cell. Each cell counts the fields
//! that use it and is free for another name at zero, so names that have come and gone do not keep
//! later ones out. Reading a name takes no lock, which a forked child and a background free both
//! need.

use std::ptr;
use std::slice;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};

const CELLS: usize = 1 << 12;
const WAYS: usize = 8;
/// A name is admitted once it has been created this often, in fairly quick succession.
const SIGHTINGS: u8 = 16;

/// One byte is already as short as an id, and long names rarely recur.
pub(super) fn is_shareable(name: &[u8]) -> bool {
    (2..=127).contains(&name.len())
}

/// `text` and `length` are a leaked `Box<[u8]>`. They change only under the lock of `GATE`, and
/// only while `users` is zero.
struct Cell {
    text: AtomicPtr<u8>,
    length: AtomicUsize,
    users: AtomicUsize,
}

static TABLE: [Cell; CELLS] = [const {
    Cell {
        text: AtomicPtr::new(ptr::null_mut()),
        length: AtomicUsize::new(0),
        users: AtomicUsize::new(0),
    }
}; CELLS];

/// A name on its way in. Other names with the same home wear it down, so only frequent ones last.
#[derive(Clone, Copy)]
struct Candidate {
    tag: u16,
    sightings: u8,
    rivals: u8,
}

/// What decides which names enter the table.
struct Gate {
    /// A few bits of the position of each cell's name, or zero for a cell never used.
    tags: [u16; CELLS],
    candidates: [Candidate; CELLS],
}

const NOBODY: Candidate = Candidate {
    tag: 0,
    sightings: 0,
    rivals: 0,
};

static GATE: Mutex<Gate> = Mutex::new(Gate {
    tags: [0; CELLS],
    candidates: [NOBODY; CELLS],
});

fn gate() -> MutexGuard<'static, Gate> {
    GATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A name's home cell, which picks its set and its candidate, and a tag that is never zero. Both
/// come from the high bits of its position, as the directory uses the low ones.
fn home_and_tag(position: u64) -> (usize, u16) {
    ((position >> 52) as usize, ((position >> 36) as u16).max(1))
}

fn set_of(home: usize) -> std::ops::Range<usize> {
    let first = home - home % WAYS;
    first..first + WAYS
}

impl Gate {
    /// # Safety
    /// `self` is the content of `GATE`, and `tag` is not zero.
    unsafe fn find(&self, name: &[u8], home: usize, tag: u16) -> Option<usize> {
        // SAFETY: a cell with a tag has a text, and `GATE` can be borrowed only under its lock.
        set_of(home).find(|&id| self.tags[id] == tag && unsafe { text(id) } == name)
    }

    /// Counts a creation of an unshared name, and says whether that was enough.
    fn sight(&mut self, home: usize, tag: u16) -> bool {
        let candidate = &mut self.candidates[home];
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

    /// Puts `name` in a cell of its set that no field uses, if there is one.
    ///
    /// # Safety
    /// `self` is the content of `GATE`, and `tag` is not zero.
    unsafe fn admit(&mut self, name: &[u8], home: usize, tag: u16) -> Option<usize> {
        let unused = set_of(home).filter(|&id| TABLE[id].users.load(Acquire) == 0);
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
    let (home, tag) = home_and_tag(position);
    let mut gate = gate();
    // SAFETY: `gate` is the content of `GATE`, and `home_and_tag` gives no tag of zero.
    let id = unsafe {
        match gate.find(name, home, tag) {
            Some(id) => id,
            None if gate.sight(home, tag) => gate.admit(name, home, tag)?,
            None => return None,
        }
    };
    TABLE[id].users.fetch_add(1, Relaxed);
    Some(id)
}

/// # Safety
/// The caller is a user of `id`, or holds the lock and knows that the cell is filled, and stays
/// so for `'a`.
#[inline]
pub(super) unsafe fn text<'a>(id: usize) -> &'a [u8] {
    let cell = &TABLE[id % CELLS];
    // SAFETY: either condition keeps `admit` from replacing the text.
    unsafe { slice::from_raw_parts(cell.text.load(Relaxed), cell.length.load(Relaxed)) }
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
    let in_use = TABLE.iter().filter(|cell| cell.users.load(Relaxed) > 0);
    in_use.count()
}
