//! A large hash: a directory of pages, by extendible hashing.
//!
//! A name's *position* is its keyed hash. A page of depth `d` holds the names whose positions end
//! in the same `d` bits, the page's *ending*, and is filed once, under that ending. A lookup tries
//! the longest ending first and drops bits until it meets a page. A split therefore adds one cell,
//! and the directory never doubles.
//!
//! Invariants: the pages' endings cover every position once, and a page has at most `MAX_FIELDS`
//! fields. A page's cell holds its exact count, its exact earliest deadline, and a latest deadline
//! that may be too late but is never too early.

use crate::due_tree::{Cell, DueTree, new_minimum};
use crate::page::{Batch, MAX_FIELDS, Page};
use crate::parents::Parents;
use crate::periods::Periods;
use crate::{Deadline, Edit, Field, PlainField, keyed, totals};
use std::cell::OnceCell;

/// Two halves this small become one page again. It is below `MAX_FIELDS`, so that adding and
/// removing one field does not split and merge a page each time.
const MERGE_FIELDS: usize = MAX_FIELDS * 7 / 8;

/// The most fields in an average batch, which then fits the processor's cache.
const BATCH_FIELDS: usize = 4096;

/// A page, with enough beside it to count its fields without reading it once all have expired.
#[derive(Clone)]
struct Leaf {
    page: Page,
    latest: Deadline,
    count: usize,
}

impl Leaf {
    fn page_unless_expired(&self, now: u64) -> Option<&Page> {
        (!self.latest.is_past(now)).then_some(&self.page)
    }
}

pub(crate) struct Directory {
    pages: DueTree<Leaf>,
    /// Covers the ending of every page.
    mask: u64,
    page_count: u32,
    field_count: usize,
    /// Kept only once someone has asked for it.
    periods: Option<Periods>,
    /// Likewise.
    parents: OnceCell<Box<Parents>>,
    /// The id of the hash's index entry, or zero.
    pub entry_id: u32,
}

/// What a page costs the tree, whose nodes have on average three quarters of their cells in use.
const BYTES_PER_PAGE: usize = size_of::<Cell<Leaf>>() * 4 / 3;

impl Clone for Directory {
    fn clone(&self) -> Self {
        totals::BYTES.change(0, self.overhead());
        Self {
            pages: self.pages.clone(),
            periods: self.periods.clone(),
            parents: OnceCell::new(),
            ..*self
        }
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        totals::BYTES.change(self.overhead(), 0);
    }
}

fn summarise(page: Page) -> Cell<Leaf> {
    Cell {
        earliest: page.earliest(),
        item: Leaf {
            latest: page.deadlines().max().unwrap_or(Deadline::VACANT),
            count: page.len(),
            page,
        },
    }
}

/// Endings are walked with their bits reversed, so a page's range of cursors is the same as its
/// two halves' and a scan misses nothing across splits and merges. Zero again means done.
fn next_cursor(cursor: u64, depth: u32) -> u64 {
    let filled = cursor | u64::MAX << depth;
    filled.reverse_bits().wrapping_add(1).reverse_bits()
}

impl Directory {
    fn without_pages(entry_id: u32) -> Self {
        totals::BYTES.change(0, size_of::<Self>());
        Self {
            pages: DueTree::new(),
            mask: 0,
            page_count: 0,
            field_count: 0,
            periods: None,
            parents: OnceCell::new(),
            entry_id,
        }
    }

    pub fn new(page: Page) -> Self {
        let mut directory = Self::without_pages(page.entry_id());
        directory.field_count = page.len();
        directory.file(0, page);
        directory
    }

    /// See [`Hash::build`](crate::Hash::build).
    pub fn build(count: usize, fill: impl FnOnce(&mut dyn FnMut(PlainField))) -> Self {
        let depth = count.div_ceil(BATCH_FIELDS).next_power_of_two().ilog2();
        let mut batches = Vec::from_iter((0..1 << depth).map(|_| Batch::new(count >> depth)));
        fill(&mut |field| {
            let position = keyed::position(field.name);
            batches[position as usize % (1 << depth)].push(field, position);
        });
        let mut directory = Self::without_pages(0);
        for (ending, batch) in (0..).zip(batches) {
            batch.into_pages(ending, depth, &mut |ending, page| {
                directory.field_count += page.len();
                directory.file_merged(ending, page);
            });
        }
        directory
    }

    /// The only page, once the others have merged into it.
    pub fn take_last_page(&mut self) -> Option<Page> {
        let mut page = (self.page_count == 1).then(|| self.unfile(0))?;
        page.set_entry_id(self.entry_id);
        Some(page)
    }

    pub fn len(&self) -> usize {
        self.field_count
    }

    pub fn page_count(&self) -> usize {
        self.page_count as usize
    }

    pub fn earliest(&self) -> Deadline {
        self.pages.earliest()
    }

    fn count_periods(&self) -> Periods {
        Periods::of(self.pages(0).flat_map(Page::deadlines))
    }

    pub fn keep_periods(&mut self) {
        if self.periods.is_none() {
            self.periods = Some(self.count_periods());
        }
    }

    fn count_parents(&self) -> Parents {
        Parents::of(self.pages(0).flat_map(Page::fields))
    }

    pub fn parents(&self) -> &Parents {
        self.parents.get_or_init(|| self.count_parents().into())
    }

    /// The bytes of [`Directory::parents`], if that has been asked for.
    pub fn parents_memory(&self) -> usize {
        self.parents.get().map_or(0, |parents| parents.memory())
    }

    /// The latest deadline, rounded up.
    pub fn latest(&self) -> Option<Deadline> {
        match &self.periods {
            Some(periods) => periods.latest(),
            None => self.count_periods().latest(),
        }
    }

    /// Files a page, splitting it as often as it needs.
    fn file(&mut self, ending: u64, mut page: Page) {
        while page.len() > MAX_FIELDS {
            let bit = 1 << page.depth();
            page.set_depth(page.depth() + 1);
            let upper = page.split_off(|field| field.name.read(keyed::position) & bit != 0);
            self.mask |= bit;
            self.file(ending | bit, upper);
        }
        self.pages.insert(ending, summarise(page));
        self.page_count += 1;
        totals::BYTES.change(0, BYTES_PER_PAGE);
    }

    fn unfile(&mut self, ending: u64) -> Page {
        self.page_count -= 1;
        totals::BYTES.change(BYTES_PER_PAGE, 0);
        self.pages.remove(ending).expect("the page is filed").page
    }

    /// Files a page that may be small, merging it with its other half while they are small.
    fn file_merged(&mut self, mut ending: u64, mut page: Page) {
        while let Some(other) = self.mergeable(ending, &page) {
            page.absorb(self.unfile(other));
            page.set_depth(page.depth() - 1);
            ending &= other;
        }
        self.file(ending, page);
        let last = self.pages.last_key().unwrap_or(0);
        self.mask = (last + 1).next_power_of_two() - 1;
    }

    fn mergeable(&self, ending: u64, page: &Page) -> Option<u64> {
        let other = ending ^ 1 << page.depth().checked_sub(1)?;
        let leaf = &self.pages.get(other)?.item;
        let small = page.len() + leaf.count <= MERGE_FIELDS || page.len().min(leaf.count) == 0;
        (small && leaf.page.depth() == page.depth()).then_some(other)
    }

    #[inline]
    fn locate(&self, position: u64) -> (u64, &Page) {
        let mut ending = position & self.mask;
        loop {
            match self.pages.get(ending) {
                Some(cell) => return (ending, &cell.item.page),
                // Some page always has the ending zero, so a miss has a bit to drop.
                None => ending ^= 1 << ending.ilog2(),
            }
        }
    }

    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<Field<'_>> {
        let (_, page) = self.locate(keyed::position(name));
        page.prefetch();
        page.get(name)
    }

    pub fn edit<'v>(&mut self, name: &[u8], decide: impl FnOnce(Option<Field>) -> Edit<'v>) {
        let position = keyed::position(name);
        let (ending, page) = self.locate(position);
        page.prefetch();
        let counts = self.pages.update(ending, |Cell { earliest, item }| {
            let edited = item.page.edit(name, Some(position), decide);
            if let Some(periods) = &mut self.periods {
                periods.change(edited.before, edited.after);
            }
            let [old, new] = [edited.before, edited.after].map(|at| at.unwrap_or(Deadline::VACANT));
            *earliest = new_minimum(*earliest, (old, new), item.page.deadlines());
            match edited.after {
                Some(deadline) if item.count == 0 || deadline > item.latest => {
                    item.latest = deadline
                }
                _ => {}
            }
            (
                std::mem::replace(&mut item.count, item.page.len()),
                item.count,
            )
        });
        let (before, after) = counts.expect("the page was just located");
        self.field_count = self.field_count + after - before;
        match self.parents.get_mut() {
            Some(parents) if after > before => parents.add(name),
            Some(parents) if after < before => parents.remove(name),
            _ => {}
        }
        if after > MAX_FIELDS {
            let page = self.unfile(ending);
            self.file(ending, page);
        } else if after < before && self.mergeable(ending, self.locate(ending).1).is_some() {
            let page = self.unfile(ending);
            self.file_merged(ending, page);
        }
    }

    /// Takes the chosen fields out of the page with the earliest deadline.
    pub fn take_from_soonest(&mut self, chosen: impl FnMut(Field) -> bool) -> Option<Page> {
        let (ending, _) = self.pages.soonest()?;
        let mut page = self.unfile(ending);
        page.prefetch();
        let taken = page.split_off(chosen);
        self.field_count -= taken.len();
        if let Some(parents) = self.parents.get_mut() {
            (taken.fields()).for_each(|field| field.name.read(|name| parents.remove(name)));
        }
        if let Some(periods) = &mut self.periods {
            for deadline in taken.deadlines() {
                periods.change(Some(deadline), None);
            }
        }
        self.file_merged(ending, page);
        Some(taken)
    }

    /// As [`Directory::pages`], earliest deadline first.
    pub fn pages_by_deadline(&self, now: u64) -> impl Iterator<Item = &Page> {
        let leaves = self.pages.by_deadline().map(|cell| &cell.item);
        leaves.filter_map(move |leaf| leaf.page_unless_expired(now))
    }

    /// The number of expired fields in each page that has any.
    pub fn expired_counts(&self, now: u64) -> impl Iterator<Item = usize> {
        let due = self.pages.cells(move |earliest| earliest.is_past(now));
        due.map(
            move |(_, Cell { item, .. })| match item.latest.is_past(now) {
                true => item.count,
                false => item.page.deadlines().filter(|at| at.is_past(now)).count(),
            },
        )
    }

    /// The pages, except those whose fields are all known to have expired by `now`.
    pub fn pages(&self, now: u64) -> impl Iterator<Item = &Page> {
        let leaves = self.pages.cells(|_| true).map(|(_, cell)| &cell.item);
        let pages = leaves.filter_map(move |leaf| leaf.page_unless_expired(now));
        pages.inspect(|page| page.prefetch())
    }

    /// The page filed under exactly these bits, so that every page is equally likely.
    pub fn page_at(&self, bits: u64) -> Option<&Page> {
        self.pages.get(bits & self.mask).map(|cell| &cell.item.page)
    }

    pub fn scan(&self, cursor: u64) -> (&Page, u64) {
        let (_, page) = self.locate(cursor);
        (page, next_cursor(cursor, page.depth()))
    }

    /// `visit` must leave the fields as they are.
    pub fn scan_mut(&mut self, cursor: u64, visit: impl FnOnce(&mut Page)) -> u64 {
        let (ending, page) = self.locate(cursor);
        let next = next_cursor(cursor, page.depth());
        self.pages.update(ending, |cell| visit(&mut cell.item.page));
        next
    }

    /// Bytes outside the pages.
    pub fn overhead(&self) -> usize {
        size_of::<Self>() + self.page_count() * BYTES_PER_PAGE
    }

    pub fn validate(&self) {
        self.pages.validate();
        let (mut covered, mut fields, mut pages) = (0u128, 0, 0);
        for (ending, Cell { earliest, item }) in self.pages.cells(|_| true) {
            let (page, depth) = (&item.page, item.page.depth());
            assert!(ending >> depth == 0 && ending & self.mask == ending);
            assert!(page.len() <= MAX_FIELDS && page.len() == item.count);
            assert_eq!(*earliest, page.earliest());
            for field in page.fields() {
                assert_eq!(self.locate(field.name.read(keyed::position)).0, ending);
                assert!(field.deadline <= item.latest);
            }
            covered += 1 << (64 - depth);
            fields += page.fields().count();
            pages += 1;
        }
        assert_eq!(covered, 1 << 64);
        if let Some(periods) = &self.periods {
            assert_eq!(*periods, self.count_periods());
        }
        if let Some(parents) = self.parents.get() {
            assert_eq!(**parents, self.count_parents());
        }
        assert_eq!((fields, pages), (self.field_count, self.page_count));
    }
}
