//! The filter's knowledge of which keys are xhashes: the memory it takes, and how often it errs.

use xhash_testkit::wait_until;

use super::calls::Call::{CreateField, GetField, SetWithDeadline};
use super::calls::{Keys, rewritten};
use crate::bench::Bench;
use crate::cases::memory::session_shapes;
use crate::cases::{Case, Rounds, Size, short};
use crate::results::{Reading, Section, Target};
use crate::shape::Shape;
use crate::subject::Subject::{self, DropIn, Xhash};

const TURNOVERS: u64 = 10;

pub fn cases(size: Size) -> Vec<Case> {
    let once = Rounds::each(1);
    vec![
        Case::fresh("drop-in-memory", once, move |subject| {
            let shapes = session_shapes(size);
            shapes
                .map(|(title, shape)| memory(subject, title, &shape))
                .into()
        })
        .only(Subject::JUDGED),
        Case::fresh("drop-in-mistakes", once, move |_| mistakes(size.users())).only(&[DropIn]),
    ]
}

/// For xhash what `drop-in *` adds, and for native all that the shape takes. So their ratio is what
/// the setting adds to the ratio of the shape's memory case.
fn memory(subject: Subject, title: &str, shape: &Shape) -> Reading {
    let (bench, empty) = Bench::for_memory(subject);
    let load = || {
        bench.load(shape);
        bench.read_back(shape);
        bench.growth_since(empty).used
    };
    let mut bytes = load();
    // The same process holds the data again, as another's random seed could lay it out otherwise.
    if subject == Xhash {
        bench.server.client().ok("FLUSHALL SYNC");
        bench.server.client().ok("CONFIG SET xhash.drop-in *");
        bytes = load() - bytes;
    }
    let users = short(shape.keys);
    let label = format!("Memory added to {users} {title}, per user, against all of native's");
    let reading = Section::DropIn.bytes(label, bytes / shape.keys as f64);
    reading.target(Target::Ratio(0.03))
}

fn mistakes(users: u64) -> Vec<Reading> {
    let bench = Bench::start(DropIn);
    let native = Keys::of_one_field("", users);
    let ours = Keys::of_one_field("other:", (TURNOVERS + 1) * users);
    let generation = |number: u64| number * users..(number + 1) * users;
    let create = |number| {
        ours.send(&bench, generation(number), |batch, field| {
            SetWithDeadline.add(DropIn, batch, field);
        });
    };
    let reading = |when: &str| {
        let before = rewritten(&bench);
        native.send_all(&bench, DropIn, GetField);
        let label = format!("Native keys mistaken for xhashes {when}, against all native keys");
        let reading = Section::DropIn.count(label, (rewritten(&bench) - before) as f64);
        reading
            .target(Target::Ratio(0.01))
            .against_baseline(users as f64)
    };
    native.send_all(&bench, DropIn, CreateField);
    let before = rewritten(&bench);
    create(0);
    assert!(
        rewritten(&bench) - before >= users,
        "INFO misses rewritten calls"
    );
    let at_first = reading("at first");
    for old in 0..TURNOVERS {
        // The generations are deleted and expire in turn.
        ours.send(&bench, generation(old), |batch, field| {
            if old % 2 == 0 {
                batch.begin(2).word("DEL").word(&field.key);
            } else {
                batch.begin(6).word("HPEXPIRE").word(&field.key).word("1");
                batch
                    .word("FIELDS")
                    .word("1")
                    .word(&field.name)
                    .expect_array(1);
            }
            batch.expect_integer(1..=1);
        });
        create(old + 1);
        wait_until("the old xhashes are gone", || bench.keys() == 2 * users);
    }
    let at_last = reading(&format!("after {TURNOVERS} turnovers"));
    at_first.into_iter().chain(at_last).collect()
}
