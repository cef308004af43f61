//! What `drop-in *` costs an application that gives no field a deadline.

use super::{Case, Rounds, Size, short};
use crate::bench::Bench;
use crate::dialect::add_flat_key;
use crate::pipeline::{self, Batch};
use crate::results::{Reading, Section, Target};
use crate::shape::{Field, Shape};
use crate::subject::Subject;

/// A round is short, and it takes many to see a difference of a few percent.
const ROUNDS: Rounds = Rounds::each(31);

type AddCommand = fn(&mut Batch, &Field);

/// Each command, what it works on, and its target.
const COMMANDS: [(&str, AddCommand, &str, f64); 4] = [
    ("HSET", overwrite_field, "small native hashes", 1.7),
    ("HGET", get_field, "small native hashes", 1.7),
    ("SET", set_string, "users as strings, not rewritten", 1.05),
    ("GET", get_string, "users as strings, not rewritten", 1.05),
];

pub fn cases(size: Size) -> Vec<Case> {
    let case = Case::prepared("drop-in", ROUNDS, move |subject| prepare(subject, size));
    vec![case.only(Subject::DROP_IN)]
}

fn prepare(subject: Subject, size: Size) -> impl FnMut() -> Vec<Reading> {
    let (bench, shape) = (Bench::start(subject), Shape::sessions(size.users()));
    // Reading everything back lets the server finish rehashing.
    for add in [create_field, set_string, get_field, get_string] {
        send(&bench, &shape, add, 0..shape.fields());
    }
    assert_eq!(bench.keys(), shape.keys + shape.fields(), "keys");
    let (burst, mut next_step) = (size.of(25_000), 0);
    move || {
        let readings = COMMANDS.map(|(name, add, data, most)| {
            let numbers = (next_step..next_step + burst).map(|step| shape.scattered(step));
            next_step += burst;
            let seconds = bench.cpu_of(|| send(&bench, &shape, add, numbers));
            let label = format!("{name} under drop-in, {} {data}", short(shape.keys));
            let reading = Section::DropIn.seconds(label, seconds / burst as f64);
            reading
                .between(Subject::DropIn, Subject::Bare)
                .target(Target::Ratio(most))
        });
        if subject == Subject::DropIn {
            let mut client = bench.server.client();
            client.check("XHTYPE user:0", "hash");
            let calls = client.text("INFO commandstats");
            assert!(calls.contains("xhash.hset:"), "HSET was not rewritten");
        }
        readings.into()
    }
}

fn send(bench: &Bench, shape: &Shape, add: AddCommand, numbers: impl Iterator<Item = u64>) {
    let mut field = Field::default();
    pipeline::run(&bench.server, numbers, |batch, number| {
        shape.fill(number, &mut field);
        add(batch, &field);
    });
}

fn set_field<'a>(batch: &'a mut Batch, field: &Field) -> &'a mut Batch {
    batch.begin(4).word("HSET").word(&field.key);
    batch.word(&field.name).word(&field.value)
}

fn create_field(batch: &mut Batch, field: &Field) {
    set_field(batch, field).expect_integer(1..=1);
}

fn overwrite_field(batch: &mut Batch, field: &Field) {
    set_field(batch, field).expect_integer(0..=0);
}

fn get_field(batch: &mut Batch, field: &Field) {
    batch.begin(3).word("HGET").word(&field.key);
    batch.word(&field.name).expect_string(&field.value);
}

fn set_string(batch: &mut Batch, field: &Field) {
    add_flat_key(batch.begin(3).word("SET"), field);
    batch.word(&field.value).expect_ok();
}

fn get_string(batch: &mut Batch, field: &Field) {
    add_flat_key(batch.begin(2).word("GET"), field).expect_string(&field.value);
}
