//! Changes as commands for a replica or the AOF.
//!
//! The commands hold no condition, increment or relative time, so they give the same fields
//! whenever they are replayed.

use crate::change::{Action, Effect};
use crate::{Change, Family};
use smallvec::SmallVec;
use std::ffi::CStr;
use xhash_store::{Deadline, Hash, PlainField};

/// Takes a command's name and its arguments after the key.
pub type Emit<'e> = &'e mut dyn FnMut(&'static CStr, &[&[u8]]);

/// A command is closed at either size, far below what any server refuses to read.
pub const MAX_WORDS: usize = 1024;
pub const MAX_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Put(Deadline),
    Retime(Deadline),
    Remove,
}

/// Joins neighbouring effects of one kind into one command.
struct Batch<'a, 'e> {
    family: Family,
    kind: Kind,
    words: SmallVec<[&'a [u8]; 16]>,
    bytes: usize,
    emit: Emit<'e>,
}

impl<'a, 'e> Batch<'a, 'e> {
    fn new(family: Family, emit: Emit<'e>) -> Self {
        Self {
            family,
            kind: Kind::Remove,
            words: SmallVec::new(),
            bytes: 0,
            emit,
        }
    }

    #[inline]
    fn add<const N: usize>(&mut self, kind: Kind, words: [&'a [u8]; N]) {
        if kind != self.kind || self.words.len() >= MAX_WORDS || self.bytes >= MAX_BYTES {
            self.flush();
            self.kind = kind;
        }
        for word in words {
            self.bytes += word.len();
            self.words.push(word);
        }
    }

    #[inline]
    fn put(&mut self, name: &'a [u8], value: &'a [u8], deadline: Deadline) {
        match self.family {
            Family::Hash => self.add(Kind::Put(deadline), [name, value]),
            Family::Set => self.add(Kind::Put(deadline), [name]),
        }
    }

    fn flush(&mut self) {
        if self.words.is_empty() {
            return;
        }
        let (mut time, mut count) = (itoa::Buffer::new(), itoa::Buffer::new());
        let mut command = SmallVec::<[&[u8]; 20]>::new();
        let (kind, words) = (self.kind, self.words.len());
        if let Kind::Put(deadline) | Kind::Retime(deadline) = kind
            && let Some(millis) = deadline.millis()
        {
            command.extend(matches!(kind, Kind::Put(_)).then_some(&b"PXAT"[..]));
            command.push(time.format(millis).as_bytes());
        }
        let (name, list) = match (self.family, kind) {
            (Family::Hash, Kind::Remove) => (c"XHDEL", None),
            (Family::Hash, Kind::Put(Deadline::NEVER)) => (c"XHSET", None),
            (Family::Hash, Kind::Put(_)) => (c"XHSETEX", Some(("FIELDS", words / 2))),
            (Family::Hash, Kind::Retime(Deadline::NEVER)) => {
                (c"XHPERSIST", Some(("FIELDS", words)))
            }
            (Family::Hash, Kind::Retime(_)) => (c"XHPEXPIREAT", Some(("FIELDS", words))),
            (Family::Set, Kind::Remove) => (c"XSREM", None),
            // `XSADD` would leave an old deadline in place.
            (Family::Set, Kind::Put(_)) => (c"XSADDEX", Some(("MEMBERS", words))),
            (Family::Set, Kind::Retime(Deadline::NEVER)) => {
                (c"XSPERSIST", Some(("MEMBERS", words)))
            }
            (Family::Set, Kind::Retime(_)) => (c"XSPEXPIREAT", Some(("MEMBERS", words))),
        };
        if let Some((keyword, length)) = list {
            command.push(keyword.as_bytes());
            command.push(count.format(length).as_bytes());
        }
        command.extend_from_slice(&self.words);
        (self.emit)(name, &command);
        self.words.clear();
        self.bytes = 0;
    }
}

impl Change<'_> {
    /// Emits commands that repeat this change. `hash` is its result.
    ///
    /// Removals come last, and only for names that stayed away. Otherwise a write over the last,
    /// expired field would empty the replica's hash for a moment, and cost the key its TTL.
    #[inline]
    pub fn encode(&self, family: Family, hash: &Hash, emit: Emit) {
        // By far the commonest change needs no batch.
        if let [
            Effect {
                name,
                action: Action::Put(value, deadline),
                ..
            },
        ] = &self.effects[..]
            && let Some(millis) = deadline.millis().filter(|_| self.reclaimed.is_empty())
        {
            let mut time = itoa::Buffer::new();
            let time = time.format(millis).as_bytes();
            return match family {
                Family::Hash => emit(c"XHSETEX", &[b"PXAT", time, b"FIELDS", b"1", name, value]),
                Family::Set => emit(c"XSADDEX", &[b"PXAT", time, b"MEMBERS", b"1", name]),
            };
        }
        self.encode_in_batches(family, hash, emit);
    }

    fn encode_in_batches(&self, family: Family, hash: &Hash, emit: Emit) {
        let mut batch = Batch::new(family, emit);
        let mut any_put = false;
        for effect in &self.effects {
            match &effect.action {
                Action::Put(value, deadline) => {
                    any_put = true;
                    batch.put(&effect.name, value, *deadline);
                }
                Action::Retime(deadline) => batch.add(Kind::Retime(*deadline), [&effect.name]),
                Action::Remove => {}
            }
        }
        let removed = self
            .effects
            .iter()
            .filter(|effect| matches!(effect.action, Action::Remove));
        let expired = self.reclaimed.fields().map(|field| field.name);
        for name in expired.chain(removed.map(|effect| &*effect.name)) {
            if !any_put || hash.get(name).is_none() {
                batch.add(Kind::Remove, [name]);
            }
        }
        batch.flush();
    }
}

/// Emits commands that build `hash` from nothing, expired fields included.
pub fn encode_whole(family: Family, hash: &Hash, emit: Emit) {
    in_plain_runs(hash, |fields| {
        let mut batch = Batch::new(family, emit);
        for field in fields {
            batch.put(field.name, field.value, field.deadline);
        }
        batch.flush();
    });
}

/// Shows `visit` all the fields with their values unpacked, about as many at a time as fit one command.
pub fn in_plain_runs(hash: &Hash, mut visit: impl FnMut(&mut dyn Iterator<Item = PlainField>)) {
    let mut fields = hash.fields().peekable();
    while fields.peek().is_some() {
        let run = fields.by_ref().take(MAX_WORDS / 2);
        let run: Vec<_> = run.map(|field| (field, field.value.bytes())).collect();
        visit(&mut run.iter().map(|(field, value)| PlainField {
            name: field.name,
            value,
            deadline: field.deadline,
        }));
    }
}
