//! JSON objects flattened by xhash, beside native hashes flattened by the client.

use std::ops::Range;

use super::commands::{BURST, CORE_ROUNDS};
use super::{Case, Rounds, Size, short};
use crate::bench::Bench;
use crate::pipeline::{self, Batch};
use crate::probe;
use crate::results::{Reading, Section, Target};
use crate::shape::Shape;
use crate::subject::Subject::{self, Floor, Native, Xhash, Xhash72};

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
    let count = size.users();
    let cpu = Case::prepared("objects-cpu", CORE_ROUNDS, move |subject| {
        let mut objects = Objects::load(Bench::start(subject), count);
        move || {
            let readings = objects
                .round(size.of(BURST))
                .map(|(what, cost, target)| Section::Objects.seconds(what, cost).target(target));
            readings.into()
        }
    });
    let memory = Case::fresh("objects-memory", Rounds::each(1), move |subject| {
        let (bench, empty) = Bench::for_memory(subject);
        let bytes = Objects::load(bench, count).bench.growth_since(empty).used / count as f64;
        let label = format!("{} objects: bytes each", short(count));
        vec![
            Section::Objects
                .bytes(label, bytes)
                .target(Target::Ratio(0.746)),
        ]
    });
    let deep = Case::fresh("objects-deep", Rounds::each(3), move |subject| {
        measure_deep(subject, count).into()
    });
    vec![
        memory.only(Subject::HASHES),
        cpu.only(&[Xhash, Native, Floor, Xhash72]),
        deep.only(&[Xhash]),
    ]
}

/// A server that holds many copies of one object, each under a key of its own.
pub struct Objects {
    bench: Bench,
    order: Shape,
    /// Setting an object, getting it, and getting a leaf.
    commands: [Add; 3],
    next_step: u64,
}

impl Objects {
    pub fn load(bench: Bench, count: u64) -> Objects {
        let commands: [Add; 3] = match bench.subject {
            Floor => [set_probe, get_probe, get_probe_leaf],
            Xhash | Xhash72 => [set_object, get_object, get_object_leaf],
            _ => [set_hash, get_hash, get_hash_leaf],
        };
        let objects = Objects {
            bench,
            order: Shape::hashes(count, 1),
            commands,
            next_step: 0,
        };
        // Reading them back lets the server finish rehashing.
        for add in &commands[..2] {
            objects.cost(*add, 0..count);
        }
        objects
    }

    /// A burst of each command: its label, the cost of one, and the target for its CPU time.
    pub fn round(&mut self, burst: u64) -> [(&'static str, f64, Option<Target>); 3] {
        let [new, whole, leaves] = [(); 3].map(|()| {
            self.next_step += burst;
            self.next_step - burst..self.next_step
        });
        let [set, get, get_leaf] = self.commands;
        self.cost(delete, new.clone());
        let ratio = |most| Some(Target::Ratio(most));
        [
            ("XHOBJSET, against HSET", self.cost(set, new), ratio(1.5)),
            (
                "XHOBJGET, against HGETALL",
                self.cost(get, whole),
                ratio(1.3),
            ),
            (
                "XHOBJGET of a leaf, against HGET",
                self.cost(get_leaf, leaves),
                None,
            ),
        ]
    }

    fn cost(&self, add: Add, steps: Range<u64>) -> f64 {
        let commands = (steps.end - steps.start) as f64;
        let cost = self.bench.cost_of(|| {
            pipeline::run(&self.bench.server, steps, |batch, step| {
                add(batch, &format!("car:{}", self.order.scattered(step)));
            });
        });
        cost / commands
    }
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
    let relative = format!("{title}: CPU per leaf, relative to {}", short(leaves / 10));
    [
        Section::Objects.seconds(format!("{title}: CPU per leaf"), many),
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

fn set_probe(batch: &mut Batch, key: &str) {
    batch.begin(4).word(probe::WRITE).word(key).word("$");
    batch.word(WRITTEN).expect_integer(1..=1);
}

fn get_probe(batch: &mut Batch, key: &str) {
    batch.begin(2).word(probe::READ).word(key);
    batch.expect_integer(1..=1);
}

fn get_probe_leaf(batch: &mut Batch, key: &str) {
    batch.begin(3).word(probe::READ).word(key);
    batch.word("model.trim").expect_integer(1..=1);
}

fn delete(batch: &mut Batch, key: &str) {
    batch.begin(2).word("DEL").word(key).expect_integer(1..=1);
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
