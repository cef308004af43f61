//! Bytes per user or per field, by growth of `used_memory`.

use xhash_testkit::{wait_past, wait_until};

use super::expiry::Fuse;
use super::{Case, Rounds, Size, short};
use crate::bench::{Bench, Memory};
use crate::dialect::{Deadline, Operation};
use crate::pipeline;
use crate::results::{Reading, Section, Target};
use crate::shape::{Field, Shape, Values};
use crate::subject::Subject;

const SESSIONS_TARGET: Target = Target::Ratio(0.85);

/// A shape to load into an empty server.
#[derive(Clone, Copy)]
struct Load {
    /// Follows the count in the label.
    title: &'static str,
    shape: Shape,
    target: Option<Target>,
    in_headline: bool,
    is_judged_against_flat: bool,
}

pub fn cases(size: Size) -> Vec<Case> {
    let sessions = Shape::sessions(size.users());
    let with_values = |lengths| Shape {
        values: Values::Random(lengths),
        ..sessions
    };
    let (mut one_field, mut uuid_keys) = (sessions, sessions);
    one_field.fields_each = 1;
    uuid_keys.uuid_keys = true;
    let (tokens, long_values) = (with_values([6, 32, 96]), with_values([240; 3]));
    let hundreds = Shape::hashes(size.of(5000), 100);
    let million = Shape::hashes(1, size.million());
    let unique = Shape::unique_names(size.users());
    let ratio = |most| Some(Target::Ratio(most));
    vec![
        Load::new("sessions", sessions, Some(SESSIONS_TARGET))
            .headline()
            .against_flat()
            .case("memory-sessions"),
        Load::new("sessions with real tokens", tokens, ratio(0.62))
            .headline()
            .case("memory-tokens"),
        Load::new("hashes of 100", hundreds, ratio(0.65)).case("memory-hundreds"),
        Load::new("fields in one hash", million, ratio(0.65))
            .headline()
            .case("memory-million"),
        Load::new("hashes of one field", one_field, ratio(1.0)).case("memory-one-field"),
        Load::new("sessions with 240-byte values", long_values, ratio(1.0))
            .case("memory-long-values"),
        Load::new("sessions with UUID keys", uuid_keys, ratio(1.15)).case("memory-uuid-keys"),
        Load::new("sessions with unique names", unique, None).case("memory-unique-names"),
        Case::fresh("memory-survivors", Rounds::each(1), move |subject| {
            survivors(subject, &million)
        })
        .only(Subject::HASHES),
        Case::fresh("memory-churn", Rounds::each(1), move |subject| {
            after_churn(subject, &sessions, size.million())
        })
        .only(Subject::JUDGED),
    ]
}

impl Load {
    fn new(title: &'static str, shape: Shape, target: Option<Target>) -> Load {
        Load {
            title,
            shape,
            target,
            in_headline: false,
            is_judged_against_flat: false,
        }
    }

    fn headline(mut self) -> Load {
        self.in_headline = true;
        self
    }

    fn against_flat(mut self) -> Load {
        self.is_judged_against_flat = true;
        self
    }

    fn case(self, name: &'static str) -> Case {
        // The main workload is repeated to show how little these figures move. Hashes of 100 move
        // more: they all have the same names, so they all split into pages the same way, and
        // that way depends on the process's random seed.
        let repeats = self.is_judged_against_flat || self.shape.fields_each == 100;
        let rounds = Rounds::each(if repeats { 3 } else { 1 });
        Case::fresh(name, rounds, move |subject| self.run(subject))
    }

    fn run(&self, subject: Subject) -> Vec<Reading> {
        let shape = &self.shape;
        let (bench, empty) = Bench::for_memory(subject);
        let cost = bench.load(shape);
        bench.read_back(shape);
        let growth = bench.growth_since(empty);

        let count = match shape.keys {
            1 => shape.fields(),
            keys => keys,
        };
        let (each, divisor) = match shape.fields_each {
            ..=3 => ("user", shape.keys),
            _ => ("field", shape.fields()),
        };
        let title = format!("{} {}", short(count), self.title);
        let label = format!("{title}, a {each}");
        let [used, resident] = footprint(&label, growth, divisor);
        let mut readings = vec![
            used.target(self.target).headline(self.in_headline),
            resident,
            Section::Creation.seconds(format!("XHSETEX, creating {title}"), cost),
        ];
        if self.is_judged_against_flat {
            let [used, _] = footprint(&format!("{label}: 7.2 against flat keys"), growth, divisor);
            readings.push(used.target(Target::RatioToFlat(0.40)));
        }
        readings
    }
}

/// The growth of `used_memory` and of RSS, divided by `count`.
fn footprint(label: &str, growth: Memory, count: u64) -> [Reading; 2] {
    [
        Section::Memory.bytes(label, growth.used / count as f64),
        Section::Resident.bytes(format!("{label}, RSS"), growth.resident / count as f64),
    ]
}

/// What stays of one large hash when all but every hundredth field has expired.
fn survivors(subject: Subject, shape: &Shape) -> Vec<Reading> {
    let lasting = || (0..shape.fields()).step_by(100);
    let ((bench, empty), deadline) = Fuse::new(shape).load(|deadline| {
        let (bench, empty) = Bench::for_memory(subject);
        let mut fields = vec![Field::default(); 100];
        pipeline::run(&bench.server, lasting(), |batch, first| {
            shape.fill_many(first, &mut fields);
            subject.add(batch, Operation::Set, &fields[0]);
            subject.add_set(batch, &fields[1..], Deadline::AtUnixMs(deadline));
        });
        (bench, empty)
    });
    let left = shape.fields() / 100;
    wait_past(deadline);
    wait_until("the fields are removed", || {
        let removed = bench.server.client().info_int(subject.expired_counter());
        removed as u64 == shape.fields() - left
    });
    bench.apply(Operation::Get, shape, lasting());
    let label = format!("1% left of a hash of {}, a field", short(shape.fields()));
    let [used, resident] = footprint(&label, bench.growth_since(empty), left);
    vec![used.target(Target::Ratio(0.25)), resident]
}

/// Sessions on a server where each of `names` names has been in 20 keys, and gone again. Whatever
/// the churn leaves behind counts against the sessions.
fn after_churn(subject: Subject, sessions: &Shape, names: u64) -> Vec<Reading> {
    const TIMES: u64 = 20;
    const TOGETHER: u64 = 20;
    let (bench, empty) = Bench::for_memory(subject);
    let passing = Shape::hashes(1, names);
    let mut fields = vec![Field::default(); TOGETHER as usize];
    // Only xhash can remember a name that has gone, so the peer is spared the churn.
    let churned = if subject.is_module() { names } else { 0 };
    let steps = 0..churned / TOGETHER * TIMES;
    pipeline::run(&bench.server, steps, |batch, step| {
        if step % TIMES == 0 {
            passing.fill_many(step / TIMES * TOGETHER, &mut fields);
        }
        fields[0].key = format!("churn:{step}").into_bytes();
        subject.add_set(batch, &fields, Deadline::InSeconds(3600));
        batch.begin(2).word("DEL").word(&fields[0].key);
        batch.expect_integer(1..=1);
    });
    bench.load(sessions);
    bench.read_back(sessions);
    let (users, names) = (short(sessions.keys), short(names));
    let label = format!("{users} sessions after {names} names came and went, a user");
    let [used, resident] = footprint(&label, bench.growth_since(empty), sessions.keys);
    vec![used.target(SESSIONS_TARGET), resident]
}
