//! A multiset of fingerprints of key names, in about five bytes each.
//!
//! ```text
//! fingerprint:  | shard (6) | rest (25) | check (7) |
//!               |      short form       |
//!                           |         word          |
//! ```
//!
//! Only the word is stored. A value with no index entry remembers just the short form, so its check
//! is zero, which matches any other.
//!
//! Each shard is a linear hash table: it grows and shrinks by one run of words at a time, so nothing
//! is ever rehashed as a whole. The low bits of `rest` choose the run. A run is sorted, so the high
//! bits tell about where in it a word lies, and a lookup reads one or two of its cache lines.
//!
//! Those lines are seldom in the processor's cache. So each run also marks the high bits that its
//! words have, in a tenth of the room, and most lookups of an absent name end there.

use crate::{keyed, prefetch};
use std::hint::select_unpredictable;

const SHARDS: usize = 64;
const REST_BITS: u32 = 25;
const CHECK_BITS: u32 = 7;
const CHECK_MASK: u32 = (1 << CHECK_BITS) - 1;
/// The most words in an average run. Shorter runs would spend more on their headers.
const RUN_LENGTH: usize = 256;
/// What fills two cache lines, together with a run's list of words.
const MARKS: usize = 13 * 64;

#[derive(Clone, Copy, Debug)]
pub(super) struct Fingerprint {
    shard: usize,
    word: u32,
}

impl Fingerprint {
    #[inline]
    pub fn of(key: &[u8]) -> Self {
        let hash = keyed::quick_hash(key);
        Self {
            shard: (hash >> 32) as usize % SHARDS,
            word: hash as u32 | u32::from(hash as u32 & CHECK_MASK == 0),
        }
    }

    /// 31 bits.
    #[inline]
    pub fn short(self) -> u32 {
        (self.shard as u32) << REST_BITS | self.rest()
    }

    pub fn from_short(short: u32) -> Self {
        Self {
            shard: (short >> REST_BITS) as usize,
            word: short << CHECK_BITS,
        }
    }

    #[inline]
    fn rest(self) -> u32 {
        self.word >> CHECK_BITS
    }
}

/// The allocator has four sizes to each doubling, so asking for one of those wastes nothing.
fn capacity_for(length: usize) -> usize {
    length.next_multiple_of((length.next_power_of_two() / 8).max(1))
}

/// Gives `items` the capacity for `length` of them.
fn fit<T>(items: &mut Vec<T>, length: usize) {
    let capacity = capacity_for(length);
    items.shrink_to(capacity);
    items.reserve_exact(capacity - items.len());
}

/// The place of the first word in `run` that is not below `word`.
///
/// Words are spread evenly, so a guess that is corrected once lands within a few of the place.
/// Counting those takes no branch, which a processor could not predict.
#[inline]
fn place_of(run: &[u32], word: u32) -> usize {
    const WINDOW: usize = 16;
    if run.len() > WINDOW {
        let places = |distance: i64| (distance * run.len() as i64) >> 32;
        let guess = places(word.into());
        let near = (guess as usize).saturating_sub(WINDOW);
        prefetch(&run[near..run.len().min(near + 3 * WINDOW)]);
        let better = guess + places(i64::from(word) - i64::from(run[guess as usize]));
        let last_start = run.len() - WINDOW;
        let start = (better - WINDOW as i64 / 2).clamp(0, last_start as i64) as usize;
        let window = run[start..start + WINDOW].iter();
        let below = window.map(|&found| u32::from(found < word)).sum::<u32>() as usize;
        if (1..WINDOW).contains(&below) {
            return start + below;
        }
    }
    run.partition_point(|&found| found < word)
}

#[derive(Clone, Default, PartialEq, Debug)]
struct Run {
    words: Vec<u32>,
    marks: [u64; MARKS / 64],
}

/// The number of a word's mark. It rises with the word, and does not depend on the check.
#[inline]
fn mark_of(word: u32) -> usize {
    ((word >> CHECK_BITS) as usize * MARKS) >> REST_BITS
}

impl Run {
    fn of(mut words: Vec<u32>) -> Self {
        let mut run = Self::default();
        words.iter().for_each(|&word| run.set_mark(word, true));
        words.sort();
        run.words = words;
        run
    }

    #[inline]
    fn has_mark(&self, word: u32) -> bool {
        self.marks[mark_of(word) / 64] >> (mark_of(word) % 64) & 1 == 1
    }

    fn set_mark(&mut self, word: u32, is_set: bool) {
        let (marks, bit) = (&mut self.marks[mark_of(word) / 64], mark_of(word) % 64);
        *marks = *marks & !(1 << bit) | u64::from(is_set) << bit;
    }

    /// Not inlined, so that the quick answer by the marks stays short.
    #[inline(never)]
    fn matches(&self, word: u32) -> bool {
        let unchecked = word & !CHECK_MASK;
        let near = self.words[place_of(&self.words, unchecked)..].iter();
        near.take_while(|&&found| found <= word)
            .any(|&found| found == unchecked || found == word)
    }

    fn insert(&mut self, word: u32) {
        let words = &mut self.words;
        fit(words, words.len() + 1);
        words.insert(place_of(words, word), word);
        self.set_mark(word, true);
    }

    fn remove(&mut self, place: usize) {
        let word = self.words.remove(place);
        let mut neighbours = self
            .words
            .iter()
            .take(place + 1)
            .skip(place.saturating_sub(1));
        let is_shared = neighbours.any(|&other| mark_of(other) == mark_of(word));
        self.set_mark(word, is_shared);
    }
}

#[derive(Clone, Default)]
struct Shard {
    runs: Vec<Run>,
    len: usize,
}

impl Shard {
    /// The number of a word's run. Those from the middle on may not have been split off yet.
    #[inline]
    fn run_of(&self, word: u32) -> usize {
        let span = self.runs.len().next_power_of_two();
        let number = (word >> CHECK_BITS) as usize & (span - 1);
        select_unpredictable(number < self.runs.len(), number, number & !(span / 2))
    }

    /// The run that run `number` is split from, and merges into.
    fn parent_of(number: usize) -> Option<usize> {
        Some(number - (1 << number.checked_ilog2()?))
    }

    /// Runs `change` on a run, and keeps `memory` up to date.
    fn change_run(&mut self, number: usize, memory: &mut usize, change: impl FnOnce(&mut Run)) {
        let run = &mut self.runs[number];
        *memory -= bytes_of(&run.words);
        change(run);
        let words = &mut run.words;
        fit(words, words.len());
        *memory += bytes_of(words);
    }

    fn set_run_count(&mut self, count: usize, memory: &mut usize) {
        *memory -= bytes_of(&self.runs);
        self.runs.truncate(count);
        fit(&mut self.runs, count);
        self.runs.resize(count, Run::default());
        *memory += bytes_of(&self.runs);
    }

    fn add_run(&mut self, memory: &mut usize) {
        let (new, mut moved) = (self.runs.len(), Vec::new());
        self.set_run_count(new + 1, memory);
        if let Some(parent) = Self::parent_of(new) {
            let moves = |word: &&u32| (*word >> CHECK_BITS) as usize & (new - parent) != 0;
            self.change_run(parent, memory, |run| {
                let kept;
                (moved, kept) = run.words.iter().partition(moves);
                *run = Run::of(kept);
            });
            self.change_run(new, memory, |run| *run = Run::of(moved));
        }
    }

    fn remove_run(&mut self, memory: &mut usize) {
        let (last, mut moved) = (self.runs.len() - 1, Vec::new());
        self.change_run(last, memory, |run| moved = std::mem::take(run).words);
        self.set_run_count(last, memory);
        if let Some(parent) = Self::parent_of(last) {
            self.change_run(parent, memory, |run| {
                moved.extend(&run.words);
                *run = Run::of(moved);
            });
        }
    }
}

fn bytes_of<T>(items: &Vec<T>) -> usize {
    items.capacity() * size_of::<T>()
}

pub(super) struct Fingerprints {
    /// None at all while the table is empty.
    shards: Vec<Shard>,
    len: usize,
    /// Bytes in the runs and in the lists of them.
    memory: usize,
}

impl Fingerprints {
    pub const fn new() -> Self {
        Self {
            shards: Vec::new(),
            len: 0,
            memory: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn memory(&self) -> usize {
        self.memory + bytes_of(&self.shards)
    }

    #[inline]
    pub fn has_name(&self, key: &[u8]) -> bool {
        self.len > 0 && self.matches(Fingerprint::of(key))
    }

    #[inline]
    fn matches(&self, Fingerprint { shard, word }: Fingerprint) -> bool {
        let shard = &self.shards[shard];
        let run = shard.runs.get(shard.run_of(word));
        run.is_some_and(|run| run.has_mark(word) && run.matches(word))
    }

    pub fn insert(&mut self, Fingerprint { shard, word }: Fingerprint) {
        if self.len == 0 {
            self.shards = vec![Shard::default(); SHARDS];
        }
        let shard = &mut self.shards[shard];
        if shard.len >= shard.runs.len() * RUN_LENGTH {
            shard.add_run(&mut self.memory);
        }
        shard.change_run(shard.run_of(word), &mut self.memory, |run| run.insert(word));
        shard.len += 1;
        self.len += 1;
    }

    /// Removes one copy, if there is any.
    pub fn remove(&mut self, Fingerprint { shard, word }: Fingerprint) {
        let Some(shard) = self.shards.get_mut(shard).filter(|shard| shard.len > 0) else {
            return;
        };
        let number = shard.run_of(word);
        let words = &shard.runs[number].words;
        let place = place_of(words, word);
        if words.get(place) != Some(&word) {
            return;
        }
        shard.change_run(number, &mut self.memory, |run| run.remove(place));
        shard.len -= 1;
        self.len -= 1;
        // Well short of where it split, so that one key that comes and goes does not do both.
        if shard.len <= (shard.runs.len() - 1) * (RUN_LENGTH * 7 / 8) {
            shard.remove_run(&mut self.memory);
        }
        if self.len == 0 {
            self.shards = Vec::new();
        }
    }

    pub fn validate(&self) {
        let (mut len, mut memory) = (0, 0);
        for shard in &self.shards {
            for (number, run) in shard.runs.iter().enumerate() {
                assert_eq!(*run, Run::of(run.words.clone()));
                assert!(run.words.iter().all(|&word| shard.run_of(word) == number));
                memory += bytes_of(&run.words);
            }
            assert_eq!(
                shard.len,
                shard.runs.iter().map(|run| run.words.len()).sum()
            );
            len += shard.len;
            memory += bytes_of(&shard.runs);
        }
        assert_eq!((len, memory), (self.len, self.memory));
    }
}
