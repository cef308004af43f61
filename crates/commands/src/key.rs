//! A hash as one command sees it. This is where the one rule lives: a dead field is absent.
//!
//! A read hides a dead field and notes that it did. A write reclaims the dead fields it touches.
//! Every write is recorded in a [`Change`].

use crate::change::Action;
use crate::{Change, Error, Event, Expired};
use std::borrow::Cow;
use std::cell::Cell;
use xhash_store::{Deadline, Edit, Field, Hash};

/// What the server holds under the command's key.
pub enum Stored {
    Nothing,
    OtherType,
    Hash(Hash),
}

/// One reading of the clock, in Unix milliseconds.
#[derive(Clone, Copy)]
pub struct Clock {
    pub now: u64,
    /// The command comes from the primary or the AOF. No field is dead to it and no deadline has
    /// passed, because the primary sends its own deletions.
    pub replaying: bool,
}

/// What happens to a dead field that a write touches.
#[derive(Clone)]
pub enum Reclaim {
    Names,
    /// Values are kept too, for the expiry stream.
    NamesAndValues,
    /// It could not be logged, so it stays, and overwriting it is this error.
    Held(Error),
}

/// The deadline that a written value gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Expiry {
    /// None.
    Clear,
    /// That of the live field it replaces.
    Keep,
    /// This one, announced as `hexpire`, or as `hpersist` if it takes a deadline away. A time that
    /// has passed deletes the field.
    Set(Deadline),
}

/// What to do with a live field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Update {
    Keep,
    Remove,
    Retime(Deadline),
}

pub struct Key<'a> {
    hash: Option<Hash>,
    other_type: bool,
    clock: Clock,
    reclaim: Reclaim,
    saw_dead: Cell<bool>,
    change: Change<'a>,
}

impl Clock {
    /// Deadlines before this are dead.
    #[inline]
    fn horizon(self) -> u64 {
        if self.replaying { 0 } else { self.now }
    }

    /// Whether giving a field this deadline deletes it.
    #[inline]
    pub fn has_reached(self, deadline: Deadline) -> bool {
        !self.replaying && deadline.is_past(self.now.saturating_add(1))
    }

    /// Moves a field to `deadline`, or deletes it if that time has come.
    #[inline]
    pub fn retime(self, deadline: Deadline) -> Update {
        if self.has_reached(deadline) {
            Update::Remove
        } else {
            Update::Retime(deadline)
        }
    }
}

fn retime_event(deadline: Deadline) -> Event {
    if deadline == Deadline::NEVER {
        Event::Persist
    } else {
        Event::Expire
    }
}

impl<'a> Key<'a> {
    #[inline(always)]
    pub fn new(stored: Stored, clock: Clock, reclaim: Reclaim) -> Self {
        Self {
            other_type: matches!(stored, Stored::OtherType),
            hash: match stored {
                Stored::Hash(hash) => Some(hash),
                _ => None,
            },
            clock,
            reclaim,
            saw_dead: Cell::new(false),
            change: Change::default(),
        }
    }

    /// Gives the hash back to the host, which deletes the key if it is empty.
    #[inline]
    pub fn take_hash(&mut self) -> Option<Hash> {
        self.hash.take()
    }

    #[inline]
    pub fn change(&self) -> &Change<'a> {
        &self.change
    }

    /// Whether a dead field was hidden and left in place, for the host to reclaim soon.
    #[inline]
    pub fn saw_dead(&self) -> bool {
        self.saw_dead.get()
    }

    #[inline]
    pub fn clock(&self) -> Clock {
        self.clock
    }

    #[inline]
    pub fn exists(&self) -> bool {
        self.hash.is_some()
    }

    /// Each handler calls this where its native twin does, which decides the error that wins.
    #[inline]
    pub fn check_type(&self) -> Result<(), Error> {
        if self.other_type {
            Err(Error::WRONG_TYPE)
        } else {
            Ok(())
        }
    }

    /// A handler calls this before its first [`Key::put`], with every name that it will put.
    #[inline]
    pub fn check_writable<'n>(
        &self,
        names: impl IntoIterator<Item = &'n [u8]>,
    ) -> Result<(), Error> {
        let (Reclaim::Held(error), Some(hash)) = (&self.reclaim, &self.hash) else {
            return Ok(());
        };
        let mut fields = names.into_iter().filter_map(|name| hash.get(name));
        if fields.all(|field| self.is_live(field)) {
            Ok(())
        } else {
            Err(error.clone())
        }
    }

    #[inline]
    pub(crate) fn is_live(&self, field: Field) -> bool {
        let dead = field.deadline.is_past(self.clock.horizon());
        if dead {
            self.saw_dead.set(true);
        }
        !dead
    }

    /// The hash with its dead fields, for handlers that filter them with [`Key::is_live`].
    pub(crate) fn unfiltered(&self) -> Option<&Hash> {
        self.hash.as_ref()
    }

    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<Field<'_>> {
        self.hash
            .as_ref()?
            .get(name)
            .filter(|&field| self.is_live(field))
    }

    pub fn fields(&self) -> impl Iterator<Item = Field<'_>> {
        let horizon = self.clock.horizon();
        self.hash.iter().flat_map(move |hash| {
            if hash.earliest().is_past(horizon) {
                self.saw_dead.set(true);
            }
            hash.live_fields(horizon)
        })
    }

    /// The exact number of live fields. Visits the pages that hold dead ones.
    pub fn count(&self) -> usize {
        self.excess(0)
    }

    /// How many live fields there are beyond `limit`. Counts no more dead fields than it must.
    pub fn excess(&self, limit: usize) -> usize {
        let Some(hash) = self.hash.as_ref().filter(|hash| hash.len() > limit) else {
            return 0;
        };
        let over = hash.len() - limit;
        let dead = hash.count_expired(self.clock.horizon(), over);
        if dead > 0 {
            self.saw_dead.set(true);
        }
        over.saturating_sub(dead)
    }

    /// Writes a field, announced as `event`, and says whether it is new.
    #[inline]
    pub fn put(
        &mut self,
        name: impl Into<Cow<'a, [u8]>>,
        value: impl Into<Cow<'a, [u8]>>,
        expiry: Expiry,
        event: Event,
    ) -> bool {
        let (name, value) = (name.into(), value.into());
        if matches!(expiry, Expiry::Set(deadline) if self.clock.has_reached(deadline)) {
            let old = self.edit(&name, |_| Edit::Remove);
            self.change
                .record(name, Action::Remove, event.bit() | Event::Del.bit());
            return old.is_none();
        }
        let deadline_after = |old: Option<Deadline>| match expiry {
            Expiry::Clear => Deadline::NEVER,
            Expiry::Keep => old.unwrap_or(Deadline::NEVER),
            Expiry::Set(deadline) => deadline,
        };
        let old = self.edit(&name, |old| {
            Edit::Put(&value, deadline_after(old.map(|old| old.deadline)))
        });
        let timed = match expiry {
            Expiry::Set(new) if new.min(old.unwrap_or(new)) != Deadline::NEVER => {
                retime_event(new).bit()
            }
            _ => 0,
        };
        self.change.record(
            name,
            Action::Put(value, deadline_after(old)),
            event.bit() | timed,
        );
        old.is_none()
    }

    /// Shows `decide` the live field, if any, and does what it says.
    #[inline]
    pub fn update(
        &mut self,
        name: impl Into<Cow<'a, [u8]>>,
        decide: impl FnOnce(Option<Field>) -> Update,
    ) {
        if self.hash.is_none() {
            decide(None);
            return;
        }
        let (name, mut update) = (name.into(), Update::Keep);
        let old = self.edit(&name, |old| {
            update = decide(old);
            match update {
                Update::Keep => Edit::Keep,
                Update::Remove => Edit::Remove,
                Update::Retime(deadline) => Edit::Retime(deadline),
            }
        });
        match (old, update) {
            (None, _)
            | (_, Update::Keep)
            | (Some(Deadline::NEVER), Update::Retime(Deadline::NEVER)) => {}
            (_, Update::Remove) => self.change.record(name, Action::Remove, Event::Del.bit()),
            (_, Update::Retime(new)) => {
                self.change
                    .record(name, Action::Retime(new), retime_event(new).bit())
            }
        }
    }

    /// Deletes a field, and says whether it was live.
    pub fn remove(&mut self, name: impl Into<Cow<'a, [u8]>>) -> bool {
        let mut found = false;
        self.update(name, |old| {
            found = old.is_some();
            Update::Remove
        });
        found
    }

    /// Applies an edit decided on the live field, whose deadline it returns.
    #[inline]
    fn edit<'v>(
        &mut self,
        name: &[u8],
        decide: impl FnOnce(Option<Field>) -> Edit<'v>,
    ) -> Option<Deadline> {
        let (change, mut live_deadline) = (&mut self.change, None);
        self.hash.get_or_insert_default().edit(name, |stored| {
            let dead = stored.filter(|field| field.deadline.is_past(self.clock.horizon()));
            let live = stored.filter(|_| dead.is_none());
            live_deadline = live.map(|field| field.deadline);
            let mut edit = decide(live);
            if let Some(dead) = dead {
                if let Reclaim::Held(_) = self.reclaim {
                    return Edit::Keep;
                }
                change
                    .expired
                    .push(dead, matches!(self.reclaim, Reclaim::NamesAndValues));
                if !matches!(edit, Edit::Put(..)) {
                    edit = Edit::Remove;
                }
            }
            let old = stored.map_or(Deadline::NEVER, |field| field.deadline);
            let new = match edit {
                Edit::Keep => old,
                Edit::Remove => Deadline::NEVER,
                Edit::Retime(deadline) | Edit::Put(_, deadline) => deadline,
            };
            if dead.is_some() || new < old || (new != old && new == Deadline::NEVER) {
                change.shift(old.min(new));
            }
            edit
        });
        live_deadline
    }

    /// Reclaims dead fields until it has `max_fields` of them, or `max_bytes` of names and values.
    /// Says whether that left none.
    pub fn reclaim(&mut self, max_fields: usize, max_bytes: usize) -> bool {
        let Some(hash) = &mut self.hash else {
            return true;
        };
        let with_values = match self.reclaim {
            Reclaim::Names => false,
            Reclaim::NamesAndValues => true,
            Reclaim::Held(_) => return false,
        };
        let (now, earliest) = (self.clock.horizon(), hash.earliest());
        let expired = &mut self.change.expired;
        let has_room = |taken: &Expired| taken.len() < max_fields && taken.size() < max_bytes;
        let mut is_done = false;
        while !is_done && has_room(expired) {
            is_done = 0
                == hash.reclaim_page(now, |field| {
                    has_room(expired)
                        .then(|| expired.push(field, with_values))
                        .is_some()
                });
        }
        if !expired.is_empty() {
            self.change.shift(earliest);
        }
        is_done
    }

    /// Deletes the `count` live fields that expire soonest, sparing some, and returns their names.
    pub(crate) fn evict(
        &mut self,
        count: usize,
        is_spared: impl Fn(&[u8]) -> bool,
    ) -> Vec<Vec<u8>> {
        let soonest = self
            .hash
            .iter()
            .flat_map(|hash| hash.soonest(self.clock.horizon(), count, &is_spared));
        let evicted: Vec<_> = soonest.map(<[u8]>::to_vec).collect();
        for name in &evicted {
            self.remove(name.clone());
        }
        evicted
    }
}
