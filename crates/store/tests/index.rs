//! The index names the right key at the right time, and keeps its invariants after every step.

mod common;

use proptest::prelude::*;
use std::collections::BTreeMap;
use xhash_store::{Deadline, Edit, Hash, Index};

/// A database and a name.
type Key = (u32, Vec<u8>);

const DATABASES: u32 = 4;
const GROUPS: u32 = 3;

/// What a key's index entry should hold, where that is not its hash's earliest deadline.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Held {
    Group(u32),
    Deadline(Deadline),
}

#[derive(Default)]
struct Keyspace {
    keys: BTreeMap<Key, Hash>,
    held: BTreeMap<Key, Held>,
    /// The labels of the databases that have been swapped.
    labels: BTreeMap<u32, u32>,
    index: Index,
}

#[derive(Clone, Debug)]
enum Step {
    Write(u16, u16, Deadline),
    Delete(u16, u16),
    Rename(u16, u16),
    Swap(u32, u32),
    Expire(u64),
    Wait(u16, u16, u32),
    /// A whole pass, with a deadline for each group that is to wake.
    Wake([Option<Deadline>; GROUPS as usize]),
}

/// Short, long, and with a token at the end or in the middle.
fn key(number: u16) -> Key {
    let hex = format!("{:032x}", u128::from(number).wrapping_mul(u128::MAX / 1009));
    let uuid = [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &hex[group]);
    let name = match usize::from(number) % 13 {
        0 => format!("user:{}", uuid.join("-")),
        1 => format!("cache-{{{}}}:x", uuid.join("-").to_uppercase()),
        2 => format!("{hex}:{number}"),
        3 => format!("Ab{hex}"),
        4 => format!("{number:0255}"),
        kind => {
            let width = [3, 3, 3, 3, 3, 41, 3000, 20_000][kind - 5];
            format!("{number:0width$}")
        }
    };
    (u32::from(number % 11 / 5), name.into_bytes())
}

fn step() -> impl Strategy<Value = Step> {
    let deadline = prop_oneof![1 => Just(Deadline::NEVER), 5 => (0..50u64).prop_map(|ms| Deadline::at(ms).unwrap())];
    let count = || prop_oneof![3 => Just(1), 1 => 0..400u16];
    let due_at = prop::option::of((0..50u64).prop_map(|ms| Deadline::at(ms).unwrap()));
    prop_oneof![
        5 => (0..400u16, count(), deadline).prop_map(|(n, c, d)| Step::Write(n, c, d)),
        3 => (0..400u16, count()).prop_map(|(n, c)| Step::Delete(n, c)),
        2 => (0..400u16, 0..400u16).prop_map(|(from, to)| Step::Rename(from, to)),
        1 => (0..DATABASES, 0..DATABASES).prop_map(|(first, second)| Step::Swap(first, second)),
        1 => (0..50u64).prop_map(Step::Expire),
        3 => (0..400u16, 0..200u16, 0..GROUPS).prop_map(|(n, c, g)| Step::Wait(n, c, g)),
        1 => prop::array::uniform(due_at).prop_map(Step::Wake),
    ]
}

/// Moves the keys of each of two databases to the other.
fn swap<T>(keys: &mut BTreeMap<Key, T>, first: u32, second: u32) {
    let swapped = |db| match db {
        _ if db == first => second,
        _ if db == second => first,
        _ => db,
    };
    let old = std::mem::take(keys).into_iter();
    keys.extend(old.map(|((db, name), value)| ((swapped(db), name), value)));
}

impl Keyspace {
    fn write(&mut self, key: Key, deadline: Deadline) {
        let hash = self.keys.entry(key.clone()).or_default();
        hash.edit(b"f", |_| Edit::Put(b"v", deadline));
        self.index.file(hash, key.0, &key.1);
        self.held.remove(&key);
    }

    fn delete(&mut self, key: &Key) {
        self.held.remove(key);
        if let Some(id) = self.keys.remove(key).and_then(|hash| hash.entry_id()) {
            self.index.release(id);
            // An entry that is gone must not be counted as waiting.
            self.index.make_wait(id, 0);
        }
    }

    fn make_wait(&mut self, key: Key, group: u32) {
        if let Some(id) = self.keys.get(&key).and_then(Hash::entry_id) {
            self.index.make_wait(id, group);
            self.held.insert(key, Held::Group(group));
        }
    }

    fn wake(&mut self, due_at: impl Fn(u32) -> Option<Deadline>) {
        let mut cursor = self.index.wake(0, &due_at);
        while cursor != 0 {
            cursor = self.index.wake(cursor, &due_at);
        }
        for held in self.held.values_mut() {
            if let Held::Group(group) = *held {
                *held = due_at(group).map_or(*held, Held::Deadline);
            }
        }
    }

    fn label_of(&self, db: u32) -> u32 {
        self.labels.get(&db).copied().unwrap_or(db)
    }

    /// `None` if the key should have no index entry.
    fn expected(&self, key: &Key) -> Option<Held> {
        let earliest = self.keys[key].earliest();
        let filed = earliest.millis().map(|_| Held::Deadline(earliest));
        self.held.get(key).copied().or(filed)
    }

    /// The deadlines of the index entries that should not be waiting.
    fn deadlines(&self) -> impl Iterator<Item = Deadline> {
        self.keys
            .keys()
            .filter_map(|key| match self.expected(key)? {
                Held::Deadline(deadline) => Some(deadline),
                Held::Group(_) => None,
            })
    }

    fn apply(&mut self, step: Step) {
        match step {
            Step::Write(first, count, at) => {
                (first..first + count).for_each(|n| self.write(key(n), at))
            }
            Step::Delete(first, count) => (first..first + count).for_each(|n| self.delete(&key(n))),
            Step::Rename(from, to) => {
                if let Some(mut hash) = self.keys.remove(&key(from)) {
                    self.held.remove(&key(from));
                    let to = key(to);
                    self.delete(&to);
                    self.index.file(&mut hash, to.0, &to.1);
                    self.keys.insert(to, hash);
                }
            }
            Step::Swap(first, second) => {
                swap(&mut self.keys, first, second);
                swap(&mut self.held, first, second);
                let labels = [
                    (first, self.label_of(second)),
                    (second, self.label_of(first)),
                ];
                self.labels.extend(labels);
                self.index.swap_databases(first, second);
            }
            Step::Wait(first, count, group) => {
                (first..first + count).for_each(|n| self.make_wait(key(n), group))
            }
            Step::Wake(due_at) => self.wake(|group| due_at[group as usize]),
            Step::Expire(now) => {
                let due = self.deadlines().filter(|at| at.is_past(now)).count();
                assert_eq!(self.index.count_due(now), due);
                let mut order = Vec::new();
                while let Some(id) = self.index.next_due(now) {
                    let entry = self.index.get(id).unwrap();
                    order.push(entry.deadline);
                    self.delete(&(entry.db, entry.key()));
                }
                assert!(order.is_sorted() && order.len() == due);
            }
        }
    }

    fn check(&self) {
        self.index.validate();
        let mut timed = 0;
        for (key, hash) in &self.keys {
            let entry = hash.entry_id().map(|id| self.index.get(id).unwrap());
            let found = entry.map(|entry| {
                let group = entry.waiting_group().map(Held::Group);
                (
                    (entry.db, entry.key()),
                    group.unwrap_or(Held::Deadline(entry.deadline)),
                )
            });
            assert_eq!(found, self.expected(key).map(|held| (key.clone(), held)));
            timed += usize::from(entry.is_some());
        }
        assert_eq!(self.index.len(), timed);
        let earliest = self.deadlines().min();
        assert_eq!(self.index.earliest(), earliest.unwrap_or(Deadline::NEVER));
        for group in 0..GROUPS {
            let waiting = self.held.values().filter(|&&it| it == Held::Group(group));
            assert_eq!(self.index.waiting_in(group), waiting.count());
        }
        assert_eq!(self.index.waiting(), timed - self.deadlines().count());
        for db in 0..DATABASES {
            assert_eq!(self.index.label_of(db), self.label_of(db));
            assert_eq!(self.index.db_of(self.label_of(db)), db);
        }
    }
}

proptest! {
    #![proptest_config(common::seeded(32))]

    #[test]
    fn follows_the_keys(steps in prop::collection::vec(step(), 1..common::steps(60))) {
        let mut keyspace = Keyspace::default();
        for step in steps {
            keyspace.apply(step);
            keyspace.check();
        }
    }
}

#[test]
#[cfg_attr(miri, ignore = "too large for Miri")]
fn memory_is_given_back_as_keys_go() {
    let mut keyspace = Keyspace::default();
    let name = |number: u64| (0, format!("user:{number:05}").into_bytes());
    for number in 0..20_000 {
        keyspace.write(name(number), Deadline::at(number % 100).unwrap());
    }
    assert!(keyspace.index.memory() < 20_000 * 18);
    keyspace.apply(Step::Expire(99));
    keyspace.check();
    assert!(keyspace.index.memory() < 200 * 100);
    keyspace.apply(Step::Expire(100));
    keyspace.check();
    assert_eq!(keyspace.index.memory(), 0);
}

#[test]
fn a_token_in_a_name_is_held_as_its_bits() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let tenant = "t:3f2b8c1e-9d4a-4b7f-a6c5-0e1d2c3b4a59";
    for (template, bytes) in [
        ("user:########-####-####-####-############", 16),
        ("{########-####-####-####-############}:tokens", 16 + 8),
        (
            &format!("{tenant}:s:########-####-####-####-############"),
            16,
        ),
        (&format!("{tenant}:u:######"), 6),
        ("session:########################################", 20),
    ] {
        let (mut index, keys) = (Index::new(), 6400);
        for _ in 0..keys {
            let digit = |letter| if letter == '#' { rng.digit(16) } else { letter };
            let name: String = template.chars().map(digit).collect();
            let mut hash = Hash::default();
            hash.edit(b"f", |_| Edit::Put(b"", Deadline::at(1).unwrap()));
            index.file(&mut hash, 0, name.as_bytes());
            let entry = index.get(hash.entry_id().unwrap()).unwrap();
            assert_eq!(entry.key(), name.as_bytes());
        }
        // Six bytes are the deadline, and two are the entry's share of its bucket.
        assert!(index.memory() <= keys * (bytes + 8), "{template}");
    }
}
