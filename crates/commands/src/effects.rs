//! Changes as commands for a replica or the AOF.
//!
//! The commands hold no condition, increment or relative time, so they give the same fields
//! whenever they are replayed.

use crate::Change;
use crate::change::{Action, Effect};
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
    kind: Kind,
    words: SmallVec<[&'a [u8]; 16]>,
    bytes: usize,
    emit: Emit<'e>,
}

impl<'a, 'e> Batch<'a, 'e> {
    fn new(emit: Emit<'e>) -> Self {
        Self {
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

    fn flush(&mut self) {
        if self.words.is_empty() {
            return;
        }
        let (mut time, mut count) = (itoa::Buffer::new(), itoa::Buffer::new());
        let mut command = SmallVec::<[&[u8]; 20]>::new();
        let (name, fields) = match self.kind {
            Kind::Remove => (c"XHDEL", None),
            Kind::Put(deadline) => match deadline.millis() {
                None => (c"XHSET", None),
                Some(millis) => {
                    command.push(b"PXAT");
                    command.push(time.format(millis).as_bytes());
                    (c"XHSETEX", Some(self.words.len() / 2))
                }
            },
            Kind::Retime(deadline) => match deadline.millis() {
                None => (c"XHPERSIST", Some(self.words.len())),
                Some(millis) => {
                    command.push(time.format(millis).as_bytes());
                    (c"XHPEXPIREAT", Some(self.words.len()))
                }
            },
        };
        if let Some(fields) = fields {
            command.push(b"FIELDS");
            command.push(count.format(fields).as_bytes());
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
    pub fn encode(&self, hash: &Hash, emit: Emit) {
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
            return emit(
                c"XHSETEX",
                &[
                    b"PXAT",
                    time.format(millis).as_bytes(),
                    b"FIELDS",
                    b"1",
                    name,
                    value,
                ],
            );
        }
        self.encode_in_batches(hash, emit);
    }

    fn encode_in_batches(&self, hash: &Hash, emit: Emit) {
        let mut batch = Batch::new(emit);
        let mut any_put = false;
        for effect in &self.effects {
            match &effect.action {
                Action::Put(value, deadline) => {
                    any_put = true;
                    batch.add(Kind::Put(*deadline), [&effect.name, value]);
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
pub fn encode_hash(hash: &Hash, emit: Emit) {
    in_plain_runs(hash, |fields| {
        let mut batch = Batch::new(emit);
        for field in fields {
            batch.add(Kind::Put(field.deadline), [field.name, field.value]);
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
