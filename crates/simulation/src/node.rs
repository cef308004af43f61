//! The part of a server that the shipped code needs: a keyspace, and the calls that the module
//! makes around a command, a timer visit, a rename and a load.

use crate::Fault;
use crate::model::{self, Fields, NEVER};
use crate::request::Words;
use std::ffi::CStr;
use xhash_commands::{
    Change, Clock, Command, Error, Key, Reclaim, Request, Stored, Value, encode_hash,
};
use xhash_store::{Deadline, Hash, Index, saved};

pub const DATABASES: usize = 2;

/// A database and a key in it, as `key * DATABASES + database`.
pub type Place = usize;

fn locate(place: Place, text: &mut itoa::Buffer) -> (u32, &[u8]) {
    (
        (place % DATABASES) as u32,
        text.format(place / DATABASES).as_bytes(),
    )
}

/// What the server's own commands do to keys. A replica gets these as they are.
#[derive(Clone, Copy, Debug)]
pub enum KeyCommand {
    /// Also `MOVE`, when the databases differ.
    Rename(Place, Place),
    Copy(Place, Place),
    Delete(Place),
    /// Stands for the key's own TTL, which is lost if the key is ever deleted and made again.
    SetTtl(Place, u64),
    SwapDatabases,
}

#[derive(Clone)]
pub struct Entry {
    pub hash: Hash,
    pub ttl: Option<u64>,
}

/// What a command or a timer visit sent out.
#[derive(Default)]
pub struct Output {
    pub effects: Vec<Words>,
    pub expired: Vec<(Vec<u8>, model::Field)>,
    pub saw_dead: bool,
}

pub struct Node {
    pub keys: Vec<Option<Entry>>,
    index: Index,
    fault: Option<Fault>,
}

fn millis(deadline: Deadline) -> u64 {
    deadline.millis().unwrap_or(NEVER)
}

fn collect_into(commands: &mut Vec<Words>) -> impl FnMut(&'static CStr, &[&[u8]]) {
    |name, args| {
        let mut words = Words::with_room();
        args.iter().fold(words.push(name.to_bytes()), Words::push);
        commands.push(words);
    }
}

impl Node {
    pub fn new(places: usize, fault: Option<Fault>) -> Self {
        Self {
            keys: vec![None; places],
            index: Index::new(),
            fault,
        }
    }

    /// Runs a client's command. With `held`, dead fields cannot be logged.
    pub fn run(
        &mut self,
        place: Place,
        words: &Words,
        now: u64,
        held: bool,
    ) -> (Result<Vec<Value>, Error>, Output) {
        let reclaim = match held {
            true => Reclaim::Held(Error::fixed(model::HELD)),
            false => Reclaim::NamesAndValues,
        };
        let mut output = Output::default();
        let clock = Clock {
            now,
            replaying: false,
        };
        (
            self.dispatch(place, words, clock, reclaim, Some(&mut output)),
            output,
        )
    }

    /// Runs a command from the primary or the AOF.
    pub fn replay(&mut self, place: Place, words: &Words, now: u64) {
        let replaying = self.fault != Some(Fault::ReplicaReadsItsClock);
        let reply = self.dispatch(place, words, Clock { now, replaying }, Reclaim::Names, None);
        reply.expect("an encoded effect is a valid command");
    }

    fn dispatch(
        &mut self,
        place: Place,
        words: &Words,
        clock: Clock,
        reclaim: Reclaim,
        output: Option<&mut Output>,
    ) -> Result<Vec<Value>, Error> {
        let words = words.list();
        let command = Command::named(words[0]).expect("a known command");
        let request = Request {
            name: command.name,
            args: &words[1..],
        };
        let (mut key, ttl) = self.open(place, clock, reclaim);
        let mut reply = Vec::with_capacity(4);
        let outcome = command.run(request, &mut key, &mut reply);
        assert!(
            outcome.is_ok() || reply.is_empty(),
            "a reply was begun before an error"
        );
        assert!(
            key.change().is_empty() || (outcome.is_ok() && command.writes()),
            "a read or an error changed the hash"
        );
        self.commit(place, &mut key, ttl, output);
        outcome.map(|()| reply)
    }

    fn open<'a>(&mut self, place: Place, clock: Clock, reclaim: Reclaim) -> (Key<'a>, Option<u64>) {
        let (stored, ttl) = match self.keys[place].take() {
            Some(Entry { hash, ttl }) => (Stored::Hash(hash), ttl),
            None => (Stored::Nothing, None),
        };
        (Key::new(stored, clock, reclaim), ttl)
    }

    fn commit(
        &mut self,
        place: Place,
        key: &mut Key,
        ttl: Option<u64>,
        output: Option<&mut Output>,
    ) {
        let Some(mut hash) = key.take_hash() else {
            return;
        };
        let skips = self.fault == Some(Fault::EarlierDeadlineNotFiled)
            && hash.entry_id().is_some()
            && !hash.is_empty();
        if key.change().needs_filing(&hash) && !skips {
            self.file(&mut hash, place);
        }
        if let Some(output) = output {
            output.saw_dead = key.saw_dead();
            self.publish(key.change(), &hash, output);
        }
        self.keys[place] = Some(Entry { hash, ttl });
        if self.keys[place]
            .as_ref()
            .is_some_and(|entry| entry.hash.is_empty())
        {
            self.delete(place);
        }
    }

    fn publish(&self, change: &Change, hash: &Hash, output: &mut Output) {
        change.encode(hash, &mut collect_into(&mut output.effects));
        output.expired.extend(change.expired.fields().map(|field| {
            let (value, deadline) = (field.value.to_vec().into(), millis(field.deadline));
            (field.name.to_vec(), model::Field { value, deadline })
        }));
        match self.fault {
            Some(Fault::EffectsInReverse) => output.effects.reverse(),
            Some(Fault::ReclaimNotAnnounced) => output.expired.truncate(1),
            Some(Fault::ReclaimAnnouncedTwice) => output.expired.extend_from_within(..),
            _ => {}
        }
    }

    fn file(&mut self, hash: &mut Hash, place: Place) {
        let mut text = itoa::Buffer::new();
        let (db, name) = locate(place, &mut text);
        self.index.file(hash, db, name);
    }

    fn delete(&mut self, place: Place) {
        let slot = self.keys[place]
            .take()
            .and_then(|entry| entry.hash.entry_id());
        if let Some(slot) = slot.filter(|_| self.fault != Some(Fault::SlotNotReleased)) {
            self.index.release(slot);
        }
    }

    /// The key that the timer would visit next.
    pub fn next_due(&self, now: u64) -> Option<Place> {
        let id = self.index.next_due(now)?;
        let slot = self.index.get(id).expect("a due slot exists");
        let key: usize = String::from_utf8_lossy(&slot.key())
            .parse()
            .expect("a key's name");
        let place = key * DATABASES + slot.db as usize;
        let owner = self.keys[place]
            .as_ref()
            .and_then(|entry| entry.hash.entry_id());
        assert_eq!(owner, Some(id), "the index names the wrong key");
        Some(place)
    }

    /// Reclaims one page of a key, or files it again if its deadline has slid.
    pub fn visit(&mut self, place: Place, now: u64) -> Output {
        let mut output = Output::default();
        let (mut key, ttl) = self.open(
            place,
            Clock {
                now,
                replaying: false,
            },
            Reclaim::NamesAndValues,
        );
        key.reclaim(32, 4096);
        let slid = key.change().is_empty();
        self.commit(place, &mut key, ttl, Some(&mut output));
        if let Some(mut entry) = self.keys[place].take_if(|_| slid) {
            self.file(&mut entry.hash, place);
            self.keys[place] = Some(entry);
        }
        output
    }

    pub fn apply(&mut self, command: KeyCommand) {
        match command {
            KeyCommand::Rename(from, to) if self.fault == Some(Fault::RenameNotFiled) => {
                self.delete(to);
                self.keys.swap(from, to);
            }
            KeyCommand::Rename(from, to) => {
                let entry = self.keys[from].take();
                self.arrive(to, entry);
            }
            KeyCommand::Copy(from, to) => self.arrive(to, self.keys[from].clone()),
            KeyCommand::Delete(place) => self.delete(place),
            KeyCommand::SetTtl(place, ttl) => {
                self.keys[place].as_mut().expect("the key exists").ttl = Some(ttl)
            }
            KeyCommand::SwapDatabases => {
                self.keys
                    .chunks_mut(DATABASES)
                    .for_each(|key| key.swap(0, 1));
                self.index.swap_databases(0, 1);
            }
        }
    }

    fn arrive(&mut self, place: Place, mut entry: Option<Entry>) {
        self.delete(place);
        if let Some(entry) = &mut entry {
            self.file(&mut entry.hash, place);
        }
        self.keys[place] = entry;
    }

    /// A node started from this one's RDB, or from its rewritten AOF.
    pub fn reloaded(&self, from_aof: bool, now: u64) -> Self {
        let mut node = Self::new(self.keys.len(), self.fault);
        for (place, entry) in self.keys.iter().enumerate() {
            let Some(Entry { hash, ttl }) = entry else {
                continue;
            };
            if from_aof {
                let mut commands = Vec::new();
                encode_hash(hash, &mut collect_into(&mut commands));
                commands
                    .iter()
                    .for_each(|words| node.replay(place, words, now));
                node.keys[place]
                    .iter_mut()
                    .for_each(|entry| entry.ttl = *ttl);
                continue;
            }
            let mut chunks = Vec::new();
            saved::save(hash, |chunk| chunks.push(chunk.to_vec()));
            let mut chunks = chunks.into_iter();
            let mut hash = saved::load(|| chunks.next()).expect("what was saved loads");
            if self.fault == Some(Fault::LoadDropsDeadFields) {
                hash.reclaim_page(now, |_| true);
            }
            node.arrive(place, Some(Entry { hash, ttl: *ttl }));
        }
        node
    }

    /// The number of fields, dead ones included, and the key's TTL.
    pub fn outline(&self, place: Place) -> (usize, Option<u64>) {
        let entry = self.keys[place].as_ref();
        entry.map_or((0, None), |entry| (entry.hash.len(), entry.ttl))
    }

    /// Whether the hash has exactly `expected` under this name, dead or not.
    pub fn agrees_on(&self, place: Place, name: &[u8], expected: Option<&model::Field>) -> bool {
        let found = self.keys[place]
            .as_ref()
            .and_then(|entry| entry.hash.get(name));
        found.map(|field| (field.value, millis(field.deadline)))
            == expected.map(|field| (&*field.value, field.deadline))
    }

    pub fn holds(&self, place: Place, fields: &Fields) -> bool {
        self.outline(place).0 == fields.len()
            && (fields.iter()).all(|(name, field)| self.agrees_on(place, name, Some(field)))
    }

    /// Checks the structures, and that each key with a deadline has one slot that is not late.
    pub fn validate(&self) {
        self.index.validate();
        let mut slots = 0;
        for (place, entry) in self.keys.iter().enumerate() {
            let Some(Entry { hash, .. }) = entry else {
                continue;
            };
            hash.validate();
            let Some(id) = hash.entry_id() else {
                assert_eq!(hash.earliest(), Deadline::NEVER, "the index lacks a key");
                continue;
            };
            let (slot, mut text) = (
                self.index.get(id).expect("a hash's slot exists"),
                itoa::Buffer::new(),
            );
            assert!(
                (slot.db, &slot.key()[..]) == locate(place, &mut text),
                "the index names the wrong key"
            );
            assert!(slot.deadline <= hash.earliest(), "the index is late");
            slots += 1;
        }
        assert_eq!(self.index.len(), slots, "the index leaks");
    }
}
