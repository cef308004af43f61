//! Sets whose members expire, beside sorted sets scored by deadline and sets with no deadlines.

use std::ops::Range;

use xhash_testkit::now_ms;

use super::commands::{BURST, CORE_ROUNDS, NO_LOSS, ROUNDS};
use super::{Case, Rounds, Size, instructions, short};
use crate::bench::Bench;
use crate::pipeline::{self, Batch};
use crate::probe;
use crate::results::{Reading, Section, Target};
use crate::shape::{Field, Names, Shape, life_within_a_day};
use crate::subject::Subject::{self, Floor, Native, Sorted, Xhash};

const LARGE: u64 = 1000;
const SMALL: u64 = 5;
const ONCE: Rounds = Rounds::each(1);

pub fn cases(size: Size) -> Vec<Case> {
    let memory = |name, shape| {
        Case::fresh(name, ONCE, move |subject| memory(subject, shape))
            .only(&[Xhash, Native, Sorted])
    };
    let cpu = |name, shape, target: Target| {
        Case::prepared(name, CORE_ROUNDS, move |subject| {
            let mut sets = Sets::load(Bench::start(subject), shape);
            move || {
                let readings = sets.round(size.of(BURST)).map(|(label, cost)| {
                    let reading = Section::Sets.seconds(label, cost).between(Xhash, Sorted);
                    reading.target(target)
                });
                readings.into()
            }
        })
        .only(&[Xhash, Sorted, Floor])
    };
    let [large, small] = shapes(size.of(500_000));
    vec![
        memory("sets-memory-large", large),
        memory("sets-memory-small", small),
        cpu("sets-cpu-large", large, NO_LOSS),
        cpu("sets-cpu-small", small, Target::Ratio(1.2)),
        Case::fresh("sets-instructions", ONCE, move |subject| {
            let count = |shape| count_instructions(subject, shape, size.of(2000));
            let shapes = shapes(size.of(10_000)).into_iter();
            shapes.flat_map(count).collect()
        })
        .only(&[Xhash, Sorted, Floor]),
        Case::prepared("sets-intersection", ROUNDS, move |subject| {
            intersections(subject, size)
        })
        .only(Subject::JUDGED),
    ]
}

/// This many members in all, in large sets and in small ones.
pub fn shapes(members: u64) -> [Shape; 2] {
    [LARGE, SMALL].map(|each| Shape::hashes(members / each, each))
}

/// Only the large sets have targets for memory.
fn is_judged(shape: Shape) -> bool {
    shape.fields_each == LARGE
}

pub fn title(shape: Shape) -> String {
    format!("{} sets of {}", short(shape.keys), short(shape.fields_each))
}

/// A user with an id of seven digits. Nine million numbers each give another.
fn member(number: u64) -> String {
    format!("user:{}", 1_000_000 + number * 2_654_435_761 % 9_000_000)
}

#[derive(Clone, Copy)]
enum Operation {
    Add,
    /// Gives a member that is there another deadline.
    Renew,
    Check,
    Remove,
}

/// A server that holds sets. Steps go round all the members in a scattered order, and each step
/// has a deadline of its own, so that no `ZADD` is spared its work by an unchanged score.
struct Sets {
    bench: Bench,
    shape: Shape,
    start_ms: u64,
    next_step: u64,
}

impl Sets {
    fn new(bench: Bench, shape: Shape) -> Sets {
        Sets {
            bench,
            shape,
            start_ms: now_ms() as u64,
            next_step: shape.fields(),
        }
    }

    fn load(bench: Bench, shape: Shape) -> Sets {
        let sets = Sets::new(bench, shape);
        // Reading them back lets the server finish rehashing.
        for operation in [Operation::Add, Operation::Check] {
            sets.cost(operation, 0..shape.fields());
        }
        assert_eq!(sets.bench.keys(), shape.keys, "keys after the load");
        sets
    }

    /// A burst of each command: its label, and the cost of one.
    fn round(&mut self, burst: u64) -> [(String, f64); 3] {
        let [new, renewed] = [(); 2].map(|()| {
            self.next_step += burst;
            self.next_step - burst..self.next_step
        });
        self.cost(Operation::Remove, new.clone());
        // The members that were written longest ago, which no cache holds.
        let oldest = self.next_step - self.shape.fields();
        [
            ("XSADDEX of a new member", "ZADD", Operation::Add, new),
            ("XSADDEX, renewing", "ZADD", Operation::Renew, renewed),
            (
                "XSISMEMBER",
                "ZSCORE",
                Operation::Check,
                oldest..oldest + burst,
            ),
        ]
        .map(|(ours, theirs, operation, steps)| {
            let label = format!("{ours}, {}, against {theirs}", title(self.shape));
            (label, self.cost(operation, steps))
        })
    }

    fn cost(&self, operation: Operation, steps: Range<u64>) -> f64 {
        let commands = (steps.end - steps.start) as f64;
        let cost = self.bench.cost_of(|| {
            let mut field = Field::default();
            pipeline::run(&self.bench.server, steps, |batch, step| {
                let number = self.shape.scattered(step);
                let key = format!("tag:{}", number / self.shape.fields_each);
                match self.shape.names {
                    Names::Tokens(..) => self.shape.fill(number, &mut field),
                    _ => field.name = member(number).into(),
                }
                self.add(batch, operation, &key, &field.name, step);
            });
        });
        cost / commands
    }

    fn add(&self, batch: &mut Batch, operation: Operation, key: &str, member: &[u8], step: u64) {
        use Operation::{Add, Check, Remove, Renew};
        let seconds = life_within_a_day(step);
        let score = self.start_ms + 1000 * seconds;
        let mut begin = |words, name| _ = batch.begin(words).word(name).word(key);
        let subject = self.bench.subject;
        match (subject, operation) {
            (Xhash | Floor, Add | Renew) => {
                begin(
                    7,
                    if subject == Floor {
                        probe::WRITE
                    } else {
                        "XSADDEX"
                    },
                );
                batch.word("EX").number(seconds).word("MEMBERS").word("1");
            }
            (Xhash, Check) => begin(3, "XSISMEMBER"),
            (Xhash, Remove) => begin(3, "XSREM"),
            (Floor, Check) => begin(3, probe::READ),
            (Floor, Remove) => begin(3, probe::WRITE),
            (Sorted, Add | Renew) => {
                begin(4, "ZADD");
                batch.number(score);
            }
            (Sorted, Check) => begin(3, "ZSCORE"),
            (Sorted, Remove) => begin(3, "ZREM"),
            (_, Add | Renew) => begin(3, "SADD"),
            (_, Check) => begin(3, "SISMEMBER"),
            (_, Remove) => begin(3, "SREM"),
        }
        batch.word(member);
        match (subject, operation) {
            (Sorted, Check) => batch.expect_string(itoa::Buffer::new().format(score).as_bytes()),
            (Sorted | Native, Renew) => batch.expect_integer(0..=0),
            _ => batch.expect_integer(1..=1),
        };
    }
}

pub fn bytes_a_member(subject: Subject, shape: Shape) -> f64 {
    let (bench, empty) = Bench::for_memory(subject);
    Sets::load(bench, shape).bench.growth_since(empty).used / shape.fields() as f64
}

fn memory(subject: Subject, shape: Shape) -> Vec<Reading> {
    let bytes = bytes_a_member(subject, shape);
    let peers = [
        (Sorted, "sorted sets", 0.45),
        (Native, "sets with no deadlines", 1.0),
    ];
    let readings = peers.map(|(peer, peer_title, most)| {
        let label = format!("{}, per member, against {peer_title}", title(shape));
        Section::Sets
            .bytes(label, bytes)
            .between(Xhash, peer)
            .target(is_judged(shape).then_some(Target::Ratio(most)))
            .headline(is_judged(shape) && peer == Sorted)
    });
    readings.into()
}

fn count_instructions(subject: Subject, shape: Shape, burst: u64) -> [Reading; 3] {
    let mut sets = Sets::load(instructions::start(subject), shape);
    sets.round(burst).map(|(label, cost)| {
        let reading = Section::Sets.count(format!("{label}, in instructions"), cost);
        reading.between(Xhash, Sorted)
    })
}

/// Whether the cost of an intersection follows its smaller set, and not its larger one.
fn intersections(subject: Subject, size: Size) -> impl FnMut() -> Vec<Reading> {
    let (few, some, many) = (10, 1000, size.million());
    let key = |count| format!("tag:{count}");
    let sets = Sets::new(Bench::start(subject), Shape::hashes(1, many));
    for count in [few, some, many] {
        let key = key(count);
        pipeline::run(&sets.bench.server, 0..count, |batch, number| {
            sets.add(
                batch,
                Operation::Add,
                &key,
                member(number).as_bytes(),
                number,
            );
        });
        // Reading them back lets the server finish rehashing.
        pipeline::run(&sets.bench.server, 0..count, |batch, number| {
            sets.add(
                batch,
                Operation::Check,
                &key,
                member(number).as_bytes(),
                number,
            );
        });
    }
    let name = if subject == Xhash {
        "XSINTER"
    } else {
        "SINTER"
    };
    move || {
        let costs = [(few, some), (few, many), (some, many)].map(|(smaller, larger)| {
            let common: Vec<_> = (0..smaller).map(member).collect();
            let commands = size.of(5 * BURST) / smaller;
            let seconds = sets.bench.cpu_of(|| {
                pipeline::run(&sets.bench.server, 0..commands, |batch, _| {
                    // The larger comes first, so the server has to find the smaller.
                    batch.begin(3).word(name).word(key(larger));
                    batch.word(key(smaller)).expect_members(&common);
                });
            });
            let label = format!(
                "XSINTER of {} members with {}",
                short(smaller),
                short(larger)
            );
            (label, seconds / commands as f64)
        });
        let [(_, with_some), (label, with_many), _] = &costs;
        let label = format!("{label}: CPU relative to {few} with {}", short(some));
        let relative = Section::Sets.plain(label, with_many / with_some);
        let readings = costs.map(|(label, cost)| Section::Sets.seconds(label, cost));
        let relative = relative.target(Target::Limit(2.0));
        readings.into_iter().chain([relative]).collect()
    }
}
