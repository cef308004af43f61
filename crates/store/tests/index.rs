//! The index names the right key at the right time, and keeps its invariants after every step.

mod common;

use proptest::prelude::*;
use std::collections::BTreeMap;
use xhash_store::{Deadline, Edit, Hash, Index};

type Place = (u32, Vec<u8>);

#[derive(Default)]
struct Keyspace {
    keys: BTreeMap<Place, Hash>,
    index: Index,
}

#[derive(Clone, Debug)]
enum Step {
    Write(u16, u16, Deadline),
    Delete(u16, u16),
    Rename(u16, u16),
    Swap(u32, u32),
    Expire(u64),
}

fn place(number: u16) -> Place {
    let width = [3, 3, 3, 3, 3, 41, 3000, 20_000][usize::from(number) % 8];
    (
        u32::from(number % 11 / 5),
        format!("{number:0width$}").into_bytes(),
    )
}

fn step() -> impl Strategy<Value = Step> {
    let deadline = prop_oneof![1 => Just(Deadline::NEVER), 5 => (0..50u64).prop_map(|ms| Deadline::at(ms).unwrap())];
    let count = || prop_oneof![3 => Just(1), 1 => 0..400u16];
    prop_oneof![
        5 => (0..400u16, count(), deadline).prop_map(|(n, c, d)| Step::Write(n, c, d)),
        3 => (0..400u16, count()).prop_map(|(n, c)| Step::Delete(n, c)),
        2 => (0..400u16, 0..400u16).prop_map(|(from, to)| Step::Rename(from, to)),
        1 => (0..4u32, 0..4u32).prop_map(|(first, second)| Step::Swap(first, second)),
        1 => (0..50u64).prop_map(Step::Expire),
    ]
}

impl Keyspace {
    fn write(&mut self, (db, key): Place, deadline: Deadline) {
        let hash = self.keys.entry((db, key.clone())).or_default();
        hash.edit(b"f", |_| Edit::Put(b"v", deadline));
        self.index.file(hash, db, &key);
    }

    fn delete(&mut self, place: &Place) {
        if let Some(slot) = self.keys.remove(place).and_then(|hash| hash.entry_id()) {
            self.index.release(slot);
        }
    }

    fn apply(&mut self, step: Step) {
        match step {
            Step::Write(first, count, at) => {
                (first..first + count).for_each(|n| self.write(place(n), at))
            }
            Step::Delete(first, count) => {
                (first..first + count).for_each(|n| self.delete(&place(n)))
            }
            Step::Rename(from, to) => {
                if let Some(mut hash) = self.keys.remove(&place(from)) {
                    let to = place(to);
                    self.delete(&to);
                    self.index.file(&mut hash, to.0, &to.1);
                    self.keys.insert(to, hash);
                }
            }
            Step::Swap(first, second) => {
                let swapped = |db| {
                    [(first, second), (second, first), (db, db)]
                        .into_iter()
                        .find(|pair| pair.0 == db)
                };
                let keys = std::mem::take(&mut self.keys).into_iter();
                self.keys = keys
                    .map(|((db, key), hash)| ((swapped(db).unwrap().1, key), hash))
                    .collect();
                self.index.swap_databases(first, second);
            }
            Step::Expire(now) => {
                let due = self
                    .keys
                    .values()
                    .filter(|hash| hash.earliest().is_past(now))
                    .count();
                assert_eq!(self.index.count_due(now), due);
                let mut order = Vec::new();
                while let Some(id) = self.index.next_due(now) {
                    let slot = self.index.get(id).unwrap();
                    order.push(slot.deadline);
                    self.delete(&(slot.db, slot.key()));
                }
                assert!(order.is_sorted() && order.len() == due);
            }
        }
    }

    fn check(&self) {
        self.index.validate();
        let mut timed = 0;
        for ((db, key), hash) in &self.keys {
            let slot = hash.entry_id().map(|id| self.index.get(id).unwrap());
            let expected = hash
                .earliest()
                .millis()
                .map(|_| (*db, key.clone(), hash.earliest()));
            assert_eq!(
                slot.map(|slot| (slot.db, slot.key(), slot.deadline)),
                expected
            );
            timed += usize::from(slot.is_some());
        }
        assert_eq!(self.index.len(), timed);
        let earliest = self.keys.values().map(Hash::earliest).min();
        assert_eq!(self.index.earliest(), earliest.unwrap_or(Deadline::NEVER));
    }
}

proptest! {
    #![proptest_config(common::seeded(32))]

    #[test]
    fn follows_the_keys(steps in prop::collection::vec(step(), 1..60)) {
        let mut keyspace = Keyspace::default();
        for step in steps {
            keyspace.apply(step);
            keyspace.check();
        }
    }
}

#[test]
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
