//! What leaves a node: replicated commands, keyspace events, and entries for a stream's readers.

use crate::key::Key;
use crate::request::Words;
use std::cell::RefCell;
use std::ffi::CStr;
use std::rc::Rc;
use xhash_commands::{Command, Family};

/// A command and its first key. `words` are its name and its other arguments.
pub struct Call {
    pub key: Key,
    pub words: Words,
}

impl Call {
    pub fn new(key: Key, command: &[u8], arguments: &[&[u8]]) -> Rc<Self> {
        let mut words = Words::with_room();
        arguments.iter().fold(words.push(command), Words::push);
        Rc::new(Self { key, words })
    }

    pub fn has_native_name(&self) -> bool {
        !matches!(self.words.first(), [b'x' | b'X', ..])
    }

    /// Its row of the table, under either name.
    pub fn command(&self) -> Option<&'static Command> {
        match self.has_native_name() {
            true => Command::named(&[b"x", self.words.first()].concat())
                .filter(|it| it.has_native_twin()),
            false => Command::named(self.words.first()),
        }
    }

    /// All the words after its name. `SINTERCARD` and its kin have a count before their first key.
    pub fn arguments(&self) -> Vec<&[u8]> {
        let mut words = self.words.list();
        words[0] = &self.key.name;
        if Self::starts_with_count(self.words.first()) {
            words.swap(0, 1);
        }
        words
    }

    pub fn starts_with_count(command: &[u8]) -> bool {
        let name = command.to_ascii_lowercase();
        matches!(
            name.strip_prefix(b"x").unwrap_or(&name),
            b"sintercard" | b"sunioncard" | b"sdiffcard"
        )
    }

    pub fn is_xadd(&self) -> bool {
        self.words.first() == b"XADD"
    }
}

#[derive(Default)]
pub struct Output {
    pub replicated: Vec<Rc<Call>>,
    /// Each field that an `hexpired` or `sexpired` event named, with its key.
    pub expired: Vec<(Key, Family, Vec<u8>)>,
    /// Each expired field that has left a native hash.
    pub dropped: Vec<(Key, Vec<u8>)>,
    /// Each key whose xhash or xset a command has replaced whole.
    pub replaced: Vec<Key>,
    /// Each entry that the engine appended, with its stream.
    pub logged: Vec<(Key, Vec<Vec<u8>>)>,
}

impl Output {
    pub fn is_empty(&self) -> bool {
        self.replicated.is_empty() && self.expired.is_empty() && self.logged.is_empty()
    }
}

pub struct Replicator {
    pub(super) db: u32,
    pub(super) running: Option<Rc<Call>>,
    pub(super) output: Rc<RefCell<Output>>,
}

impl xhash_engine::Replicator<[u8]> for Replicator {
    fn db(&self) -> u32 {
        self.db
    }

    fn replicate(&mut self, command: &'static CStr, key: &[u8], words: &[&[u8]]) {
        let call = Call::new(Key::new(self.db, key), command.to_bytes(), words);
        self.output.borrow_mut().replicated.push(call);
    }

    fn replicate_names(&mut self, command: &'static CStr, words: &[&[u8]]) {
        self.replicate(command, words[0], &words[1..]);
    }

    fn replicate_verbatim(&mut self, new_name: Option<&str>) {
        let mut call = self.running.clone().expect("a command is running");
        if let Some(name) = new_name {
            call = Call::new(call.key.clone(), name.as_bytes(), &call.words.list()[1..]);
        }
        self.output.borrow_mut().replicated.push(call);
    }
}
