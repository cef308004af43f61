//! A hash: one page while it is small, a directory of pages once it is large.

#[allow(unsafe_code)]
mod raw;
mod soonest;

use crate::directory::Directory;
use crate::page::{MAX_FIELDS, Page};
use crate::{Deadline, Edit, EntryId, Field, Indexed, PlainField};
use std::mem;

enum Layout {
    Page(Page),
    Directory(Box<Directory>),
}

/// Methods that take no `now` see expired and live fields alike.
pub struct Hash(Layout);

impl Default for Hash {
    fn default() -> Self {
        Self(Layout::Page(Page::new()))
    }
}

/// The copy is in no index.
impl Clone for Hash {
    fn clone(&self) -> Self {
        let mut copy = Self(match &self.0 {
            Layout::Page(page) => Layout::Page(page.clone()),
            Layout::Directory(directory) => Layout::Directory(directory.clone()),
        });
        copy.set_entry_id(None);
        copy
    }
}

impl Indexed for Hash {
    #[inline]
    fn earliest(&self) -> Deadline {
        self.earliest()
    }

    #[inline]
    fn entry_id(&self) -> Option<EntryId> {
        self.entry_id()
    }

    fn set_entry_id(&mut self, id: Option<EntryId>) {
        let id = id.map_or(0, EntryId::raw);
        match &mut self.0 {
            Layout::Page(page) => page.set_entry_id(id),
            Layout::Directory(directory) => directory.entry_id = id,
        }
    }
}

impl Hash {
    /// A hash of the fields that `fill` adds, of which there are about `count`. For many, this is
    /// several times as quick as [`Hash::put`]. Of two fields with one name, either is kept.
    pub fn build(count: usize, fill: impl FnOnce(&mut dyn FnMut(PlainField))) -> Self {
        let mut hash = Self::default();
        // One page keeps its fields in the order in which they came.
        if count <= MAX_FIELDS {
            fill(&mut |field| hash.put(field));
        } else {
            hash.0 = Layout::Directory(Box::new(Directory::build(count, fill)));
            hash.fit_layout();
        }
        hash
    }

    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Layout::Page(page) => page.len(),
            Layout::Directory(directory) => directory.len(),
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn page_count(&self) -> usize {
        match &self.0 {
            Layout::Page(_) => 1,
            Layout::Directory(directory) => directory.page_count(),
        }
    }

    #[inline]
    pub fn entry_id(&self) -> Option<EntryId> {
        EntryId::from_raw(match &self.0 {
            Layout::Page(page) => page.entry_id(),
            Layout::Directory(directory) => directory.entry_id,
        })
    }

    /// [`Deadline::NEVER`] if no field has a deadline.
    pub fn earliest(&self) -> Deadline {
        Deadline::NEVER.min(match &self.0 {
            Layout::Page(page) => page.earliest(),
            Layout::Directory(directory) => directory.earliest(),
        })
    }

    /// The latest deadline, [rounded up](Deadline::rounded_up). That is [`Deadline::NEVER`] if some
    /// field has none, or there is no field. It reads every page, unless after [`Hash::track_latest`].
    pub fn latest(&self) -> Deadline {
        let latest = match &self.0 {
            Layout::Page(page) => page.deadlines().max().map(Deadline::rounded_up),
            Layout::Directory(directory) => directory.latest(),
        };
        latest.unwrap_or(Deadline::NEVER)
    }

    /// Makes [`Hash::latest`] quick for as long as the hash stays large. The first call reads every page.
    pub fn track_latest(&mut self) {
        if let Layout::Directory(directory) = &mut self.0 {
            directory.keep_periods();
        }
    }

    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<Field<'_>> {
        match &self.0 {
            Layout::Page(page) => page.get(name),
            Layout::Directory(directory) => directory.get(name),
        }
    }

    /// False only if no name is `name` followed by `.` or `[`. The first call on a large hash reads
    /// every page, and from then on the hash keeps what makes the answer quick.
    pub fn may_have_names_under(&self, name: &[u8]) -> bool {
        match &self.0 {
            Layout::Page(_) => true,
            Layout::Directory(directory) => directory.parents().may_include(name),
        }
    }

    /// Shows `decide` what `name` holds and does what it says, in one lookup.
    #[inline]
    pub fn edit<'v>(&mut self, name: &[u8], decide: impl FnOnce(Option<Field>) -> Edit<'v>) {
        match &mut self.0 {
            Layout::Page(page) => _ = page.edit(name, None, decide),
            Layout::Directory(directory) => directory.edit(name, decide),
        }
        self.fit_layout();
    }

    pub fn put(&mut self, field: PlainField) {
        self.edit(field.name, |_| Edit::Put(field.value, field.deadline));
    }

    /// Turns a page that is too full into a directory, and a directory of one page into that page.
    #[inline]
    fn fit_layout(&mut self) {
        match &mut self.0 {
            Layout::Page(page) if page.len() > MAX_FIELDS => {
                let page = mem::replace(page, Page::new());
                self.0 = Layout::Directory(Box::new(Directory::new(page)));
            }
            Layout::Page(_) => {}
            Layout::Directory(directory) => {
                if let Some(page) = directory.take_last_page() {
                    self.0 = Layout::Page(page);
                }
            }
        }
    }

    /// Offers each expired field of the page with the earliest deadline to `take`, and removes
    /// those that it accepts. Returns how many that was.
    ///
    /// If `take` panics, a large hash loses that page and is fit only to be dropped.
    pub fn reclaim_page(&mut self, now: u64, mut take: impl FnMut(Field) -> bool) -> usize {
        if !self.earliest().is_past(now) {
            return 0;
        }
        let chosen = |field: Field| field.deadline.is_past(now) && take(field);
        let taken = match &mut self.0 {
            Layout::Page(page) => Some(page.split_off(chosen)),
            Layout::Directory(directory) => directory.take_from_soonest(chosen),
        };
        self.fit_layout();
        taken.map_or(0, |page| page.len())
    }

    /// Counts the expired fields, visiting only pages that have some, and may stop at `enough`.
    pub fn count_expired(&self, now: u64, enough: usize) -> usize {
        match &self.0 {
            Layout::Page(page) => page.deadlines().filter(|at| at.is_past(now)).count(),
            Layout::Directory(directory) => {
                let mut total = 0;
                for count in directory.expired_counts(now) {
                    total += count;
                    if total >= enough {
                        break;
                    }
                }
                total
            }
        }
    }

    fn pages(&self, now: u64) -> impl Iterator<Item = &Page> {
        let (page, directory) = match &self.0 {
            Layout::Page(page) => (Some(page), None),
            Layout::Directory(directory) => (None, Some(directory.pages(now))),
        };
        page.into_iter().chain(directory.into_iter().flatten())
    }

    pub fn fields(&self) -> impl Iterator<Item = Field<'_>> {
        self.live_fields(0)
    }

    pub fn live_fields(&self, now: u64) -> impl Iterator<Item = Field<'_>> {
        let fields = self.pages(now).flat_map(Page::fields);
        fields.filter(move |field| !field.deadline.is_past(now))
    }

    /// The fields of one page, and the next cursor. Starting from zero until zero comes back shows
    /// every field that was there throughout at least once, whatever changes in between.
    pub fn scan(&self, cursor: u64) -> (impl Iterator<Item = Field<'_>>, u64) {
        let (page, next) = match &self.0 {
            Layout::Page(page) => (page, 0),
            Layout::Directory(directory) => directory.scan(cursor),
        };
        (page.fields(), next)
    }

    /// One try at a random field. Every field is equally likely, and so a try may miss.
    pub fn sample(&self, rng: &mut fastrand::Rng) -> Option<Field<'_>> {
        let (page, choices) = match &self.0 {
            Layout::Page(page) => (page, page.len().max(1)),
            Layout::Directory(directory) => (directory.page_at(rng.u64(..))?, MAX_FIELDS),
        };
        page.fields().nth(rng.usize(..choices))
    }

    /// Bytes held, measured on `sample` pages and scaled to the rest.
    pub fn memory(&self, sample: usize) -> usize {
        let measured = self.pages(0).take(sample.max(1));
        let (bytes, fields) = measured.fold((0, 0), |(bytes, fields), page| {
            (bytes + page.memory(), fields + page.len())
        });
        match &self.0 {
            Layout::Page(_) => bytes,
            Layout::Directory(directory) => {
                let scale = directory.len() as f64 / fields.max(1) as f64;
                directory.overhead() + directory.parents_memory() + (bytes as f64 * scale) as usize
            }
        }
    }

    /// Panics if an invariant is broken. For tests.
    pub fn validate(&self) {
        match &self.0 {
            Layout::Page(page) => assert!(page.len() <= MAX_FIELDS && page.depth() == 0),
            Layout::Directory(directory) => {
                assert!(directory.page_count() > 1);
                directory.validate();
            }
        }
        let names: std::collections::BTreeSet<_> = self.fields().map(|field| field.name).collect();
        assert_eq!(
            (names.len(), self.fields().count()),
            (self.len(), self.len())
        );
    }
}
