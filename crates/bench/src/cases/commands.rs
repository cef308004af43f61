//! Server CPU per command, under pipelined load.

use super::{Case, Rounds, Size, short};
use crate::bench::Bench;
use crate::dialect::Operation::{self, Get, Set, Slide, Take, TimeToLive};
use crate::pipeline;
use crate::results::{Reading, Section, Target};
use crate::shape::{Field, Shape};
use crate::subject::Subject;

const CORE: [Operation; 4] = [Set, Get, Slide, TimeToLive];
pub const NO_LOSS: Target = Target::Ratio(1.0);
pub const ROUNDS: Rounds = Rounds::each(15);
/// A shared host changes speed from second to second. With many short rounds, every subject gets
/// the same mix of fast and slow ones.
const CORE_ROUNDS: Rounds = Rounds::each(41);
/// Reading a million fields is as slow as all the rest of a round, so not every round does.
const ROUNDS_A_HUGE_READ: usize = 8;

pub fn cases(size: Size) -> Vec<Case> {
    let small = Shape::lasting_sessions(size.users());
    let unique = Shape::unique_names(size.users());
    let core = |name, shape: Shape, title: String| {
        Case::prepared(name, CORE_ROUNDS, move |subject| {
            let mut load = Workload::new(Bench::with_data(subject, &shape), shape, size);
            let mut hash = vec![Field::default(); shape.fields_each as usize];
            load.bench.read_back(&shape);
            let (title, mut round) = (title.clone(), 0);
            move || {
                round += 1;
                core_round(&mut load, &mut hash, &title, round)
            }
        })
    };
    let users = short(size.users());
    let million = format!("a hash of {}", short(size.million()));
    vec![
        core("cpu-small", small, format!("{users} small hashes")),
        core("cpu-hundred", Shape::hashes(1, 100), "a hash of 100".into()),
        core("cpu-million", Shape::hashes(1, size.million()), million),
        Case::prepared("cpu-unique-names", ROUNDS, move |subject| {
            let mut load = Workload::new(Bench::with_data(subject, &unique), unique, size);
            move || {
                let readings = CORE.map(|operation| {
                    let label = label(operation, "small hashes with unique names");
                    Section::MoreCommands.seconds(label, load.cost(operation))
                });
                readings.into()
            }
        })
        .only(Subject::JUDGED),
        Case::prepared("cpu-replica", ROUNDS, move |subject| {
            with_replica(subject, small, size)
        })
        .only(Subject::JUDGED),
    ]
}

/// Bursts of commands on a loaded server. Every subject visits the same fields in the same order.
pub struct Workload {
    pub bench: Bench,
    shape: Shape,
    burst: u64,
    next_step: u64,
}

impl Workload {
    pub fn new(bench: Bench, shape: Shape, size: Size) -> Workload {
        Workload {
            bench,
            shape,
            burst: size.of(10_000),
            next_step: 0,
        }
    }

    /// Runs one burst, and returns the CPU seconds per command.
    pub fn cost(&mut self, operation: Operation) -> f64 {
        let steps = self.next_step..self.next_step + self.burst;
        self.next_step = steps.end;
        let numbers = steps.map(|step| self.shape.scattered(step));
        let cost = self.bench.apply(operation, &self.shape, numbers.clone());
        if let Take = operation {
            self.bench.apply(Set, &self.shape, numbers);
        }
        cost
    }

    /// The CPU seconds to read a whole hash. `hash` has room for its fields.
    fn cost_of_get_all(&self, hash: &mut [Field]) -> f64 {
        let (shape, bench) = (&self.shape, &self.bench);
        let commands = (3 * self.burst).div_ceil(shape.fields_each);
        let seconds = bench.cpu_of(|| {
            pipeline::run(&bench.server, 0..commands, |batch, step| {
                let number = shape.scattered(self.next_step + step);
                shape.fill_many(number - number % shape.fields_each, hash);
                bench.subject.add_get_all(batch, hash);
            });
        });
        seconds / commands as f64
    }
}

fn label(operation: Operation, title: &str) -> String {
    format!("X{}, {title}", operation.hash_command())
}

fn core_round(load: &mut Workload, hash: &mut [Field], title: &str, round: usize) -> Vec<Reading> {
    let mut readings = Vec::from(CORE.map(|operation| {
        let reading = Section::Commands.seconds(label(operation, title), load.cost(operation));
        reading.target(Target::Ratio(1.05))
    }));
    let mut add = |label, cost| {
        readings.push(Section::MoreCommands.seconds(label, cost).target(NO_LOSS));
    };
    // Nobody reads a million flat keys by one MGET.
    let reads_huge = load.bench.subject != Subject::Flat && round % ROUNDS_A_HUGE_READ == 1;
    if hash.len() <= 100 || reads_huge {
        add(format!("XHGETALL, {title}"), load.cost_of_get_all(hash));
    }
    // A burst deletes each field at most once.
    if load.shape.fields() >= load.burst {
        add(label(Take, title), load.cost(Take));
    }
    readings
}

fn with_replica(subject: Subject, shape: Shape, size: Size) -> impl FnMut() -> Vec<Reading> {
    let (primary, replica) = (Bench::start(subject), Bench::start(subject));
    replica.server.follow(&primary.server);
    primary.load(&shape);
    replica.server.catch_up_with(&primary.server);
    replica.read_back(&shape);
    let mut load = Workload::new(primary, shape, size);
    move || {
        let readings = [Set, Slide].map(|operation| {
            let mut on_primary = 0.0;
            let on_replica = replica.cpu_of(|| {
                on_primary = load.cost(operation);
                replica.server.catch_up_with(&load.bench.server);
            });
            [
                ("small hashes, on a primary with a replica", on_primary),
                (
                    "small hashes, on its replica",
                    on_replica / load.burst as f64,
                ),
            ]
            .map(|(title, cost)| Section::MoreCommands.seconds(label(operation, title), cost))
        });
        let readings = readings.into_iter().flatten();
        readings.map(|reading| reading.target(NO_LOSS)).collect()
    }
}
