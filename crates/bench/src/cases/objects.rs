//! JSON objects flattened by xhash, beside native hashes flattened by the client.

use super::{Case, Rounds, Size, short};
use crate::bench::Bench;
use crate::pipeline::{self, Batch};
use crate::results::{Reading, Section, Target};
use crate::shape::Shape;
use crate::subject::Subject;

const WRITTEN: &str = r#"{"colour":"blue","make":"saab","model":{"trim":"aero","name":93},"features":["powerlocks","moonroof"]}"#;
const READ: &str = r#"{"colour":"blue","features":["powerlocks","moonroof"],"make":"saab","model":{"name":93,"trim":"aero"}}"#;
const FLATTENED: [(&str, &str); 6] = [
    ("colour", "blue"),
    ("make", "saab"),
    ("model.trim", "aero"),
    ("model.name", "93"),
    ("features[0]", "powerlocks"),
    ("features[1]", "moonroof"),
];

const DEPTH: usize = 120;

type Add = fn(&mut Batch, &str);

pub fn cases(size: Size) -> Vec<Case> {
    let case = Case::fresh("objects", Rounds::each(3), move |subject| {
        let mut readings = measure(subject, size.users());
        if subject.is_module() {
            readings.extend(measure_deep(subject, size.users()));
        }
        readings
    });
    vec![case.only(Subject::HASHES)]
}

fn measure(subject: Subject, count: u64) -> Vec<Reading> {
    let [set, get, get_leaf]: [Add; 3] = if subject.is_module() {
        [set_object, get_object, get_object_leaf]
    } else {
        [set_hash, get_hash, get_hash_leaf]
    };
    let (bench, empty) = Bench::for_memory(subject);
    let order = Shape::hashes(count, 1);
    let cost = |what, add: Add| {
        let seconds = bench.cpu_of(|| {
            pipeline::run(&bench.server, 0..count, |batch, step| {
                add(batch, &format!("car:{}", order.scattered(step)));
            });
        });
        Section::Objects.seconds(what, seconds / count as f64)
    };
    let mut readings = vec![
        cost("CPU to set: XHOBJSET, or HSET", set).target(Target::Ratio(1.5)),
        cost("CPU to get: XHOBJGET, or HGETALL", get).target(Target::Ratio(1.3)),
        cost("CPU to get a leaf: XHOBJGET, or HGET", get_leaf),
    ];
    let label = format!("{} objects: bytes each", short(count));
    let bytes = bench.growth_since(empty).used / count as f64;
    readings.insert(
        0,
        Section::Objects
            .bytes(label, bytes)
            .target(Target::Ratio(0.746)),
    );
    readings
}

/// Whether a leaf of a deep object costs the same to read when there are ten times as many.
fn measure_deep(subject: Subject, leaves: u64) -> [Reading; 2] {
    let bench = Bench::start(subject);
    let mut client = bench.server.client();
    let [few, many] = [leaves / 10, leaves].map(|count| {
        let array = format!("[{}0]", "0,".repeat(count as usize - 1));
        let json = r#"{"a":"#.repeat(DEPTH) + &array + &"}".repeat(DEPTH);
        assert_eq!(client.int(["XHOBJSET", "deep", "$", &json]), 1);
        let reads = 3 * leaves / count;
        let seconds = bench.cpu_of(|| {
            for _ in 0..reads {
                assert!(
                    client.text("XHOBJGET deep") == json,
                    "another object came back"
                );
            }
        });
        seconds / (reads * count) as f64
    });
    let title = format!("XHOBJGET of {} leaves, {DEPTH} deep", short(leaves));
    let relative = format!("{title}: CPU a leaf, relative to {}", short(leaves / 10));
    [
        Section::Objects.seconds(format!("{title}: CPU a leaf"), many),
        Section::Objects
            .plain(relative, many / few)
            .target(Target::Limit(2.0)),
    ]
}

fn set_object(batch: &mut Batch, key: &str) {
    batch.begin(4).word("XHOBJSET").word(key).word("$");
    batch.word(WRITTEN).expect_integer(1..=1);
}

fn get_object(batch: &mut Batch, key: &str) {
    batch.begin(2).word("XHOBJGET").word(key);
    batch.expect_string(READ.as_bytes());
}

fn get_object_leaf(batch: &mut Batch, key: &str) {
    batch.begin(3).word("XHOBJGET").word(key).word("model.trim");
    batch.expect_string(br#""aero""#);
}

fn set_hash(batch: &mut Batch, key: &str) {
    batch.begin(2 + 2 * FLATTENED.len()).word("HSET").word(key);
    for (name, value) in FLATTENED {
        batch.word(name).word(value);
    }
    batch.expect_integer(6..=6);
}

fn get_hash(batch: &mut Batch, key: &str) {
    let pairs = FLATTENED.map(|(name, value)| (name.as_bytes(), value.as_bytes()));
    batch.begin(2).word("HGETALL").word(key);
    batch.expect_pairs(pairs.into_iter());
}

fn get_hash_leaf(batch: &mut Batch, key: &str) {
    batch.begin(3).word("HGET").word(key).word("model.trim");
    batch.expect_string(b"aero");
}
