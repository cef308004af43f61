//! What a command or a reclaim did to one hash.

use crate::Family;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::ffi::CStr;
use xhash_store::{Deadline, Field, Hash, PlainField};

/// A keyspace event of the hash or the set class, in the order in which they are announced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Expired,
    Set,
    IncrBy,
    IncrByFloat,
    Expire,
    Persist,
    Del,
    Pop,
}

impl Event {
    const ALL: [Self; 8] = [
        Self::Expired,
        Self::Set,
        Self::IncrBy,
        Self::IncrByFloat,
        Self::Expire,
        Self::Persist,
        Self::Del,
        Self::Pop,
    ];

    #[inline]
    pub fn name(self, family: Family) -> &'static CStr {
        match (self, family) {
            (Self::Expired, Family::Hash) => c"hexpired",
            (Self::Expired, Family::Set) => c"sexpired",
            (Self::Set, Family::Hash) => c"hset",
            (Self::Set, Family::Set) => c"sadd",
            (Self::IncrBy, _) => c"hincrby",
            (Self::IncrByFloat, _) => c"hincrbyfloat",
            (Self::Expire, Family::Hash) => c"hexpire",
            (Self::Expire, Family::Set) => c"sexpire",
            (Self::Persist, Family::Hash) => c"hpersist",
            (Self::Persist, Family::Set) => c"spersist",
            (Self::Del, Family::Hash) => c"hdel",
            (Self::Del, Family::Set) => c"srem",
            (Self::Pop, _) => c"spop",
        }
    }

    #[inline]
    pub(crate) fn bit(self) -> u8 {
        1 << self as u8
    }
}

pub(crate) enum Action<'a> {
    Put(Cow<'a, [u8]>, Deadline),
    Retime(Deadline),
    Remove,
}

pub(crate) struct Effect<'a> {
    pub name: Cow<'a, [u8]>,
    pub action: Action<'a>,
    /// The [`Event::bit`]s that announce it.
    pub events: u8,
}

/// Copies of the expired fields that were reclaimed. Values are empty unless they were asked for.
#[derive(Default)]
pub struct Reclaimed {
    bytes: Vec<u8>,
    /// Name length, value length and deadline.
    fields: SmallVec<[(usize, usize, Deadline); 4]>,
    size: usize,
}

impl Reclaimed {
    pub fn push(&mut self, field: Field, with_value: bool) {
        let (name_length, value_length) = (field.name.len(), field.value.len());
        let kept = if with_value { value_length } else { 0 };
        self.size += name_length + value_length;
        self.bytes.reserve((name_length + kept).max(64));
        self.bytes.extend_from_slice(field.name);
        if with_value {
            field.value.append_to(&mut self.bytes);
        }
        self.fields.push((name_length, kept, field.deadline));
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.fields.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }

    /// The bytes of the names and values, whether or not the values were kept.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The bytes of the names and values that were kept.
    pub fn kept_size(&self) -> usize {
        self.bytes.len()
    }

    pub fn fields(&self) -> impl Iterator<Item = PlainField<'_>> {
        let mut rest = &self.bytes[..];
        self.fields
            .iter()
            .map(move |&(name_length, value_length, deadline)| {
                let (name, value);
                (name, rest) = rest.split_at(name_length);
                (value, rest) = rest.split_at(value_length);
                PlainField {
                    name,
                    value,
                    deadline,
                }
            })
    }
}

#[derive(Default)]
pub struct Change<'a> {
    pub(crate) effects: SmallVec<[Effect<'a>; 4]>,
    events: u8,
    pub reclaimed: Reclaimed,
    /// Some field got its deadline from `default-ttl`.
    pub took_default: bool,
    /// The least deadline that came, came earlier or went away. One that only moved later is left
    /// to the timer, which makes sliding a session cheap.
    least_shifted: Option<Deadline>,
}

impl<'a> Change<'a> {
    #[inline]
    pub(crate) fn record(&mut self, name: Cow<'a, [u8]>, action: Action<'a>, events: u8) {
        self.events |= events;
        self.effects.push(Effect {
            name,
            action,
            events,
        });
    }

    #[inline]
    pub(crate) fn shift(&mut self, deadline: Deadline) {
        self.least_shifted = Some(deadline.min(self.least_shifted.unwrap_or(deadline)));
    }

    /// Whether `hash`, the result, must be filed in the index again.
    #[inline]
    pub fn needs_filing(&self, hash: &Hash) -> bool {
        self.least_shifted
            .is_some_and(|least| least <= hash.earliest())
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.effects.is_empty() && self.reclaimed.is_empty()
    }

    /// Whether some field was left with a deadline.
    pub fn gives_deadline(&self) -> bool {
        self.effects.iter().any(|effect| {
            matches!(effect.action, Action::Put(_, deadline) | Action::Retime(deadline) if deadline != Deadline::NEVER)
        })
    }

    /// How many fields were written or given a deadline, and the bytes that came with them.
    pub fn written(&self) -> (usize, usize) {
        let sizes = self
            .effects
            .iter()
            .filter_map(|effect| match &effect.action {
                Action::Put(value, _) => Some(effect.name.len() + value.len()),
                Action::Retime(_) => Some(effect.name.len()),
                Action::Remove => None,
            });
        sizes.fold((0, 0), |(fields, bytes), size| (fields + 1, bytes + size))
    }

    /// The events to announce, in order.
    #[inline]
    pub fn events(&self) -> impl Iterator<Item = Event> {
        let events = self.events
            | if self.reclaimed.is_empty() {
                0
            } else {
                Event::Expired.bit()
            };
        Event::ALL
            .into_iter()
            .filter(move |event| events & event.bit() != 0)
    }

    /// The names that `event` concerns, with repeats.
    pub fn names(&self, event: Event) -> Vec<&[u8]> {
        if event == Event::Expired {
            return self.reclaimed.fields().map(|field| field.name).collect();
        }
        let concerned = self
            .effects
            .iter()
            .filter(|effect| effect.events & event.bit() != 0);
        concerned.map(|effect| &*effect.name).collect()
    }
}
