//! The table of names has every name that was filed, few others, and little memory.

mod common;

use proptest::prelude::*;
use std::collections::BTreeMap;
use std::ops::Range;
use xhash_store::{Deadline, EntryId, Index, Indexed};

/// All that the index sees of a value.
struct Value {
    earliest: Deadline,
    id: Option<EntryId>,
}

impl Indexed for Value {
    fn earliest(&self) -> Deadline {
        self.earliest
    }

    fn entry_id(&self) -> Option<EntryId> {
        self.id
    }

    fn set_entry_id(&mut self, id: Option<EntryId>) {
        self.id = id;
    }
}

fn deadline(has_one: bool) -> Deadline {
    Deadline::at(1)
        .filter(|_| has_one)
        .unwrap_or(Deadline::NEVER)
}

fn name(number: u32) -> Vec<u8> {
    match number % 8 {
        0 => format!("session:{number:032x}").into(),
        _ => format!("user:{number}").into(),
    }
}

fn keeping_names() -> Index {
    let mut index = Index::new();
    index.keep_names();
    index
}

fn file(index: &mut Index, number: u32, has_deadline: bool) -> EntryId {
    let mut value = Value {
        earliest: deadline(has_deadline),
        id: None,
    };
    index.file(&mut value, 0, &name(number));
    value.id.unwrap()
}

fn count_named(index: &Index, numbers: Range<u32>) -> usize {
    numbers.filter(|&it| index.is_named(&name(it))).count()
}

/// A database, and the number of a name.
type Key = (u32, u32);

#[derive(Clone, Debug)]
enum Step {
    KeepNames,
    Write(Key, bool),
    Rename(Key, Key),
    /// Leaves the value to `Release`.
    Unlink(Key),
    Release,
    Expect(u32),
    StopExpecting,
}

fn step() -> impl Strategy<Value = Step> {
    let key = || (0..3u32, 0..10u32);
    prop_oneof![
        1 => Just(Step::KeepNames),
        12 => (key(), any::<bool>()).prop_map(|(key, has)| Step::Write(key, has)),
        4 => (key(), key()).prop_map(|(from, to)| Step::Rename(from, to)),
        6 => key().prop_map(Step::Unlink),
        6 => Just(Step::Release),
        2 => (0..10u32).prop_map(Step::Expect),
        2 => Just(Step::StopExpecting),
    ]
}

#[derive(Default)]
struct Keyspace {
    index: Index,
    keeps_names: bool,
    /// Each value, and the name that it should have in the table.
    keys: BTreeMap<Key, (Value, Option<u32>)>,
    unlinked: Vec<(Value, Option<u32>)>,
    expected: Vec<u32>,
}

impl Keyspace {
    fn put(&mut self, key @ (db, number): Key, mut value: Value) {
        self.index.file(&mut value, db, &name(number));
        assert!(self.index.is_filed_at(value.id, db, &name(number)));
        let has_entry = value.id.is_some_and(|id| self.index.get(id).is_some());
        assert_eq!(has_entry, value.earliest != Deadline::NEVER);
        let named = self.keeps_names.then_some(number);
        self.unlinked.extend(self.keys.insert(key, (value, named)));
    }

    fn apply(&mut self, step: Step) {
        match step {
            Step::KeepNames => {
                self.index.keep_names();
                self.keeps_names = true;
            }
            Step::Write(key, has_deadline) => {
                let id = self.keys.remove(&key).and_then(|(value, _)| value.id);
                let earliest = deadline(has_deadline);
                self.put(key, Value { earliest, id });
            }
            Step::Rename(from, to) => {
                if let Some((value, _)) = self.keys.remove(&from) {
                    self.put(to, value);
                }
            }
            Step::Unlink(key) => self.unlinked.extend(self.keys.remove(&key)),
            Step::Release => {
                if let Some((mut value, _)) = self.unlinked.pop() {
                    self.index.unfile(&mut value);
                }
            }
            Step::Expect(number) => {
                self.index.expect(&name(number));
                self.expected.push(number);
            }
            Step::StopExpecting => {
                if let Some(number) = self.expected.pop() {
                    self.index.stop_expecting(&name(number));
                }
            }
        }
    }

    fn check(&self) {
        self.index.validate();
        let values = self.keys.values().chain(&self.unlinked);
        let owned: Vec<_> = values.filter_map(|&(_, named)| named).collect();
        assert_eq!(self.index.named(), owned.len());
        for number in 0..10 {
            let is_named = owned.contains(&number) || self.expected.contains(&number);
            assert_eq!(self.index.is_named(&name(number)), is_named);
        }
    }
}

proptest! {
    #![proptest_config(common::seeded(64))]

    #[test]
    fn has_the_names_filed_since_it_was_switched_on(
        steps in prop::collection::vec(step(), 1..common::steps(200))
    ) {
        let mut keyspace = Keyspace::default();
        for step in steps {
            keyspace.apply(step);
            keyspace.check();
        }
    }
}

#[test]
#[cfg_attr(miri, ignore = "too large for Miri")]
fn guesses_stay_good_as_keys_turn_over() {
    const KEYS: u32 = 20_000;
    let index = &mut keeping_names();
    let mut ids: Vec<_> = (0..KEYS).map(|it| file(index, it, it % 3 == 0)).collect();
    for first in (1..=10).map(|round| round * KEYS) {
        for (id, number) in ids.iter_mut().zip(first..) {
            index.release(*id);
            *id = file(index, number, number % 3 == 0);
        }
    }
    index.validate();
    assert_eq!(count_named(index, 10 * KEYS..11 * KEYS), KEYS as usize);
    // These were all in the table once. Chance gives about one false guess.
    assert!(count_named(index, 0..10 * KEYS) < 20);
}

#[test]
#[cfg_attr(miri, ignore = "too large for Miri")]
fn memory_follows_the_number_of_names() {
    const KEYS: u32 = 150_000;
    let index = &mut keeping_names();
    let check = |index: &Index| {
        let keys = index.named();
        let fixed = if keys < 100_000 { 12 << 10 } else { 0 };
        assert!(index.memory() <= fixed + keys * 52 / 10, "{keys}");
    };
    let mut ids = Vec::new();
    for number in 0..KEYS {
        ids.push(file(index, number, false));
        check(index);
        // The budget: 0.03 of the 169 bytes that a session takes in a native hash.
        assert!(ids.len() != 100_000 || index.memory() <= 507_000);
    }
    for left in (0..KEYS).rev() {
        index.release(ids[left as usize]);
        check(index);
        if left % 50_000 == 20_000 {
            index.validate();
            assert_eq!(count_named(index, 0..left), left as usize);
        }
    }
    assert_eq!(index.memory(), 0);
}
