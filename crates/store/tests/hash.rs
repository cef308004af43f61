//! A hash behaves as a sorted map does, and keeps its invariants after every step.

mod common;

use proptest::prelude::*;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use xhash_store::{Deadline, Edit, Field, Hash, PlainField, saved};

type Model = BTreeMap<Vec<u8>, (Vec<u8>, Deadline)>;

#[derive(Clone, Debug)]
enum Step {
    Put(u16, usize, Deadline),
    Fill(u16, u16, Deadline),
    Retime(u16, Deadline),
    Remove(u16),
    Drain(u16, u16),
    Reclaim(u64),
    Copy,
    Reload,
    /// With this guess at the number of fields, each of which comes so many times.
    Rebuild(usize, usize),
    TrackLatest,
}

/// Empty, short, packed, and on both sides of the inline limit.
fn name(number: u16) -> Vec<u8> {
    let width = [1, 1, 1, 14, 127, 128, 300][usize::from(number) % 7];
    match number {
        0 => Vec::new(),
        _ if number.is_multiple_of(3) => format!("{number:032x}").into_bytes(),
        _ if number.is_multiple_of(5) => {
            format!("id:{number:08x}-0000-4000-8000-00000000002a").into_bytes()
        }
        _ => format!("{number:.>width$}").into_bytes(),
    }
}

fn at(millis: u64) -> Deadline {
    Deadline::at(millis).unwrap()
}

fn step() -> impl Strategy<Value = Step> {
    let deadline = || {
        let edges = vec![Deadline::NEVER, at(0), at(Deadline::MAX_MILLIS)];
        let hours = (0..4 * Deadline::PERIOD_MILLIS).prop_map(at);
        prop_oneof![2 => prop::sample::select(edges), 3 => (0..100u64).prop_map(at), 1 => hours]
    };
    let number = || prop_oneof![0..8u16, 0..300u16];
    let length = prop::sample::select(vec![0, 1, 6, 40, 126, 127, 2000]);
    prop_oneof![
        6 => (number(), length, deadline()).prop_map(|(n, l, d)| Step::Put(n, l, d)),
        1 => (number(), 0..150u16, deadline()).prop_map(|(n, c, d)| Step::Fill(n, c, d)),
        3 => (number(), deadline()).prop_map(|(n, d)| Step::Retime(n, d)),
        3 => number().prop_map(Step::Remove),
        1 => (number(), 0..450u16).prop_map(|(n, c)| Step::Drain(n, c)),
        2 => (0..110u64).prop_map(Step::Reclaim),
        1 => Just(Step::Copy),
        1 => Just(Step::Reload),
        1 => (prop_oneof![0..70usize, 0..40_000usize], 1..3usize).prop_map(|(c, t)| Step::Rebuild(c, t)),
        1 => Just(Step::TrackLatest),
    ]
}

fn contents<'a>(fields: impl Iterator<Item = Field<'a>>) -> Model {
    let owned = |field: Field| (field.name.to_vec(), (field.value.to_vec(), field.deadline));
    fields.map(owned).collect()
}

fn edit(hash: &mut Hash, model: &mut Model, number: u16, edit: Edit) {
    let name = name(number);
    hash.edit(&name, |found| {
        let expected = model.get(&name).map(|(value, at)| (value.clone(), *at));
        assert_eq!(
            found.map(|field| (field.value.to_vec(), field.deadline)),
            expected
        );
        edit
    });
    match edit {
        Edit::Keep => {}
        Edit::Remove => _ = model.remove(&name),
        Edit::Retime(deadline) => _ = model.entry(name).and_modify(|field| field.1 = deadline),
        Edit::Put(value, deadline) => _ = model.insert(name, (value.to_vec(), deadline)),
    }
}

fn apply(hash: &mut Hash, model: &mut Model, step: Step) {
    match step {
        Step::Put(n, length, at) => edit(hash, model, n, Edit::Put(&vec![n as u8; length], at)),
        Step::Fill(first, count, at) => {
            (first..first + count).for_each(|n| edit(hash, model, n, Edit::Put(b"filler", at)));
        }
        Step::Retime(n, at) => edit(hash, model, n, Edit::Retime(at)),
        Step::Remove(n) => edit(hash, model, n, Edit::Remove),
        Step::Drain(first, count) => {
            (first..first + count).for_each(|n| edit(hash, model, n, Edit::Remove));
        }
        Step::Reclaim(now) => {
            let expired = model.values().filter(|field| field.1.is_past(now)).count();
            assert_eq!(hash.count_expired(now, usize::MAX), expired);
            assert_eq!(hash.live_fields(now).count(), model.len() - expired);
            let reclaimed = hash.reclaim_page(now, |field| {
                assert!(field.deadline.is_past(now));
                assert_eq!(
                    model.remove(&*field.name.bytes()),
                    Some((field.value.to_vec(), field.deadline))
                );
                true
            });
            assert_eq!(reclaimed == 0, expired == 0);
        }
        Step::TrackLatest => hash.track_latest(),
        Step::Copy => *hash = hash.clone(),
        Step::Rebuild(count, times) => {
            *hash = Hash::build(count, |add| {
                for (name, &(ref value, deadline)) in (0..times).flat_map(|_| model.iter()) {
                    add(PlainField {
                        name,
                        value,
                        deadline,
                    });
                }
            });
            // No page is left that deletions would have merged away.
            assert!(model.len() > 28 || hash.page_count() == 1);
        }
        Step::Reload if hash.is_empty() => {}
        Step::Reload => {
            let mut chunks = Vec::new();
            saved::save(hash, |chunk| chunks.push(chunk.to_vec()));
            let mut chunks = chunks.into_iter();
            *hash = saved::load(|| chunks.next()).unwrap();
            assert_eq!(chunks.next(), None);
        }
    }
}

proptest! {
    #![proptest_config(common::seeded(48))]

    #[test]
    fn matches_a_map(steps in prop::collection::vec(step(), 1..common::steps(80))) {
        let (mut hash, mut model) = (Hash::default(), Model::new());
        for step in steps {
            apply(&mut hash, &mut model, step);
            hash.validate();
            prop_assert_eq!(&contents(hash.fields()), &model);
            let earliest = model.values().map(|field| field.1).min();
            let is_spared = |name: &[u8]| name.ends_with(b"7");
            for (now, count) in [(0, 1), (30, 5), (60, 70)] {
                let offered = model.iter().filter(|(name, _)| !is_spared(name));
                let mut live: Vec<_> = offered.map(|(_, field)| field.1).filter(|at| !at.is_past(now)).collect();
                live.sort();
                live.truncate(count);
                let soonest = hash.soonest(now, count, is_spared);
                prop_assert!(!soonest.iter().any(|name| name.read(is_spared)));
                prop_assert_eq!(soonest.iter().map(|&name| model[&*name.bytes()].1).collect::<Vec<_>>(), live);
            }
            prop_assert_eq!(hash.earliest(), earliest.unwrap_or(Deadline::NEVER));
            let latest = model.values().map(|field| field.1).max();
            prop_assert_eq!(hash.latest(), latest.unwrap_or(Deadline::NEVER).rounded_up());
        }
    }

    #[test]
    fn a_scan_sees_every_lasting_field(steps in prop::collection::vec(step(), 1..common::steps(80))) {
        let (mut hash, mut model) = (Hash::default(), Model::new());
        apply(&mut hash, &mut model, Step::Fill(0, 400, at(50)));
        let mut unseen: BTreeSet<_> = model.keys().cloned().collect();
        let (mut steps, mut cursor) = (steps.into_iter(), 0);
        loop {
            let (fields, next) = hash.scan(cursor);
            fields.for_each(|field| _ = unseen.remove(&*field.name.bytes()));
            cursor = next;
            if cursor == 0 {
                break;
            }
            steps.by_ref().take(3).for_each(|step| apply(&mut hash, &mut model, step));
            unseen.retain(|name| model.contains_key(name));
        }
        prop_assert_eq!(unseen, BTreeSet::new());
    }
}

fn numbered(count: u64, deadline: impl Fn(u64) -> Deadline) -> Hash {
    let mut hash = Hash::default();
    for number in 0..count {
        let name = format!("field:{number}");
        hash.edit(name.as_bytes(), |_| Edit::Put(b"value", deadline(number)));
    }
    hash
}

#[test]
#[cfg_attr(miri, ignore = "too large for Miri")]
fn a_large_hash_shrinks_back_to_one_page() {
    let mut hash = numbered(150_000, |n| {
        if n == 0 {
            Deadline::NEVER
        } else {
            at(n % 1000)
        }
    });
    hash.validate();
    assert_eq!(hash.count_expired(500, usize::MAX), 74_999);
    while hash.reclaim_page(990, |_| true) > 0 {}
    hash.validate();
    assert_eq!(hash.len(), 1501);
    assert!(hash.memory(usize::MAX) < 1501 * 40);
    while hash.reclaim_page(1000, |_| true) > 0 {}
    assert_eq!((hash.len(), hash.page_count()), (1, 1));
}

#[test]
#[cfg_attr(miri, ignore = "too large for Miri")]
fn deleting_in_scan_order_keeps_pages_small() {
    let mut hash = numbered(5000, |_| Deadline::NEVER);
    while hash.len() > 100 {
        let (mut fields, mut cursor) = (Model::new(), 0);
        while fields.is_empty() {
            let (page, next) = hash.scan(cursor);
            (fields, cursor) = (contents(page), next);
        }
        fields
            .keys()
            .for_each(|name| hash.edit(name, |_| Edit::Remove));
    }
    hash.validate();
    assert!(hash.page_count() < 20);
}

#[test]
#[cfg_attr(miri, ignore = "too large for Miri")]
fn samples_are_uniform_over_uneven_pages() {
    let hash = numbered(130, |_| Deadline::NEVER);
    let mut rng = fastrand::Rng::with_seed(1);
    let mut counts = BTreeMap::new();
    for field in (0..).filter_map(|_| hash.sample(&mut rng)).take(130 * 500) {
        *counts.entry(field.name).or_insert(0) += 1;
    }
    assert_eq!(counts.len(), 130);
    assert!(
        counts.values().all(|count| (400..600).contains(count)),
        "{counts:?}"
    );
}

/// Under Miri or valgrind this also shows that nothing is freed twice.
#[test]
fn a_panic_in_a_closure_leaves_a_hash_safe() {
    for count in [7, 70] {
        let (mut hash, mut model) = (Hash::default(), Model::new());
        (0..count).for_each(|n| apply(&mut hash, &mut model, Step::Put(n, 200, at(5))));
        let edit = || hash.edit(&name(6), |_| panic!("in decide"));
        assert!(catch_unwind(AssertUnwindSafe(edit)).is_err());
        hash.validate();
        assert_eq!(contents(hash.fields()), model);

        let was_one_page = hash.page_count() == 1;
        let mut answers = [true, false, true].into_iter();
        let reclaim = || hash.reclaim_page(9, |_| answers.next().expect("in take"));
        assert!(catch_unwind(AssertUnwindSafe(reclaim)).is_err());
        let left = contents(hash.fields());
        assert!(left.iter().all(|(name, field)| model[name] == *field));
        assert!(!was_one_page || left == model);
    }
}

thread_local! {
    /// The layouts of this thread's live allocations, while a test records them.
    static LAYOUTS: RefCell<Option<BTreeMap<usize, Layout>>> = const { RefCell::new(None) };
}

/// A defragmenter has to know each allocation's layout, as a server's allocator does.
struct Recording;

fn record(change: impl FnOnce(&mut BTreeMap<usize, Layout>)) {
    _ = LAYOUTS.try_with(|layouts| {
        layouts
            .try_borrow_mut()
            .map(|mut map| map.as_mut().map(change))
    });
}

// SAFETY: every request goes to the system allocator unchanged.
unsafe impl GlobalAlloc for Recording {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is passed on.
        let address = unsafe { System.alloc(layout) };
        record(|layouts| _ = layouts.insert(address.addr(), layout));
        address
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is passed on.
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Recording = Recording;

#[test]
fn defragmenting_moves_everything_and_loses_nothing() {
    LAYOUTS.set(Some(BTreeMap::new()));
    for count in [7, 300] {
        let (mut hash, mut model) = (Hash::default(), Model::new());
        (0..count).for_each(|n| apply(&mut hash, &mut model, Step::Put(n, n.into(), at(5))));
        let mut moves = 0;
        let mut relocate = |old: NonNull<u8>| {
            let layout =
                LAYOUTS.with_borrow(|layouts| layouts.as_ref().unwrap()[&old.addr().get()]);
            moves += 1;
            // SAFETY: `old` was allocated with `layout`, and is copied whole before it is freed.
            unsafe {
                let new = std::alloc::alloc(layout);
                new.copy_from(old.as_ptr(), layout.size());
                old.write_bytes(0xff, layout.size());
                std::alloc::dealloc(old.as_ptr(), layout);
                NonNull::new(new)
            }
        };
        let mut cursor = None;
        while cursor != Some(0) {
            // SAFETY: `relocate` moves each allocation whole.
            cursor = Some(unsafe { hash.defragment(cursor.unwrap_or(0), &mut relocate) });
        }
        let long = |(name, (value, _)): (&Vec<u8>, &(Vec<u8>, _))| {
            usize::from(name.len() > 127) + usize::from(value.len() > 126)
        };
        assert!(moves >= hash.page_count() + model.iter().map(long).sum::<usize>());
        // SAFETY: the pointer comes straight from `into_raw`.
        let hash = unsafe { Hash::from_raw(hash.into_raw()) };
        assert_eq!(contents(hash.fields()), model);
    }
    drop(LAYOUTS.take());
}
