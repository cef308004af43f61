//! Bytes per user or per field, by growth of `used_memory`.

use xhash_testkit::{wait_past, wait_until};

use super::expiry::Fuse;
use super::{Case, Rounds, Size, short};
use crate::bench::{Bench, Memory};
use crate::dialect::{Deadline, Operation};
use crate::pipeline;
use crate::results::{Reading, Section, Target};
use crate::shape::{Field, Shape};
use crate::subject::Subject;
use crate::token::Token::{Base64Url, Bytes, Code, Hex, Signed, Uuid};

/// A shape to load into an empty server.
#[derive(Clone, Copy)]
struct Load {
    /// Follows the count in the label.
    title: &'static str,
    shape: Shape,
    most: f64,
    rounds: usize,
    in_headline: bool,
    /// The target for a second row, of xhash on 7.2 against flat keys.
    most_of_flat: Option<f64>,
}

/// The session workloads, with their titles.
pub fn session_shapes(size: Size) -> [(&'static str, Shape); 4] {
    let sessions = Shape::sessions(size.users());
    let mut uuid_keys = sessions;
    uuid_keys.uuid_keys = true;
    let tokens = sessions.with_values([Code, Hex(32), Hex(96)]);
    let signed = uuid_keys.with_values([Uuid, Signed, Base64Url(43)]);
    [
        ("sessions", sessions),
        ("sessions with hex tokens", tokens),
        ("sessions with UUID keys and signed tokens", signed),
        ("short sessions with UUID keys", uuid_keys),
    ]
}

pub fn cases(size: Size) -> Vec<Case> {
    let [(title, sessions), tokens, signed, uuid_keys] = session_shapes(size);
    let mut one_field = sessions;
    one_field.fields_each = 1;
    let long_values = sessions.with_values([Bytes(240); 3]);
    let hundreds = Shape::hashes(size.of(5000), 100);
    let random_hundreds = hundreds.with_values([Bytes(16); 3]);
    let million = Shape::hashes(1, size.million()).with_values([Bytes(16); 3]);
    let unique = Shape::unique_names(size.users());
    vec![
        Load::new(title, sessions, 0.792)
            .headline()
            .against_flat(0.4)
            .case("memory-sessions"),
        Load::new(tokens.0, tokens.1, 0.42)
            .headline()
            .against_flat(0.566)
            .repeated()
            .case("memory-tokens"),
        Load::new(signed.0, signed.1, 0.67)
            .headline()
            .repeated()
            .case("memory-signed"),
        Load::new(uuid_keys.0, uuid_keys.1, 0.92).case("memory-uuid-keys"),
        Load::new("hashes of 100 hex values", hundreds, 0.5)
            .headline()
            .repeated()
            .case("memory-hundreds-hex"),
        Load::new("hashes of 100 random values", random_hundreds, 0.62)
            .repeated()
            .case("memory-hundreds-random")
            .only(Subject::JUDGED),
        Load::new("random values in one hash", million, 0.602).case("memory-million"),
        Load::new("hashes of one field", one_field, 0.959).case("memory-one-field"),
        Load::new("sessions with 240 random bytes a value", long_values, 0.867)
            .case("memory-long-values"),
        Load::new("sessions with unique names", unique, 0.941).case("memory-unique-names"),
        Case::fresh("memory-survivors", Rounds::each(1), move |subject| {
            survivors(subject, &million)
        })
        // Valkey would need a minute to remove the fields.
        .only(&[Subject::Xhash, Subject::Native, Subject::Xhash72]),
        Case::fresh("memory-churn", Rounds::each(1), move |subject| {
            after_churn(subject, &sessions, size.million())
        })
        .only(Subject::JUDGED),
    ]
}

impl Load {
    fn new(title: &'static str, shape: Shape, most: f64) -> Load {
        Load {
            title,
            shape,
            most,
            rounds: 1,
            in_headline: false,
            most_of_flat: None,
        }
    }

    fn headline(mut self) -> Load {
        self.in_headline = true;
        self
    }

    fn against_flat(mut self, most: f64) -> Load {
        self.most_of_flat = Some(most);
        self
    }

    /// For a figure that depends on the server's random seed. Hashes with the same names all split
    /// into xhash's pages, or collide in a native table, in the same way. The CPU that the load
    /// takes is reported too.
    fn repeated(mut self) -> Load {
        self.rounds = 3;
        self
    }

    fn case(self, name: &'static str) -> Case {
        Case::fresh(name, Rounds::each(self.rounds), move |subject| {
            self.run(subject)
        })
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
        let label = format!("{title}, per {each}");
        let [used, resident] = footprint(&label, growth, divisor);
        let used = used.target(Target::Ratio(self.most));
        let mut readings = vec![used.headline(self.in_headline), resident];
        if self.rounds > 1 {
            readings.push(Section::Creation.seconds(format!("XHSETEX, creating {title}"), cost));
        }
        if let Some(most) = self.most_of_flat {
            let [used, _] = footprint(&format!("{label}: 7.2 against flat keys"), growth, divisor);
            let used = used.between(Subject::Xhash72, Subject::Flat);
            readings.push(used.target(Target::Ratio(most)).headline(true));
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
    let label = format!("1% left of a hash of {}, per field", short(shape.fields()));
    let [used, resident] = footprint(&label, bench.growth_since(empty), left);
    vec![used.target(Target::Ratio(0.293)), resident]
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
    let label = format!("{users} sessions after {names} names came and went, per user");
    let [used, resident] = footprint(&label, bench.growth_since(empty), sessions.keys);
    vec![used.target(Target::Ratio(0.796)), resident]
}
