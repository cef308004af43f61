//! What `expiry-stream` costs. The peers have nothing like it, so on is compared with off.

use xhash_testkit::now_ms;

use super::commands::{ROUNDS, Workload};
use super::expiry::{Burst, CLOSE_POLLING, Fuse, expire_at_once};
use super::{Case, Rounds, Size, short};
use crate::bench::Bench;
use crate::dialect::Operation;
use crate::results::{Reading, Section, Target};
use crate::shape::{Field, Shape};
use crate::subject::Subject;
use crate::{pipeline, probe};

pub const STREAM: &str = "expired";

pub fn cases(size: Size) -> Vec<Case> {
    let shape = Shape::lasting_sessions(size.users());
    let writes = Case::prepared("stream-writes", ROUNDS, move |subject| {
        writes(subject, shape, size)
    });
    let expiry = Case::prepared("stream-expiry", Rounds::each(5), move |subject| {
        let mut fuse = Fuse::new(&shape);
        move || expiry(subject, &shape, &mut fuse)
    });
    vec![
        writes.only(&[Subject::Xhash]),
        expiry.only(&[Subject::Xhash, Subject::Floor]),
    ]
}

pub fn turn_stream_on(bench: &Bench) {
    let mut client = bench.server.client();
    client.ok(format!("CONFIG SET xhash.expiry-stream user:={STREAM}"));
}

fn start(subject: Subject, is_on: bool) -> Bench {
    let bench = Bench::start(subject);
    if is_on {
        turn_stream_on(&bench);
    }
    bench
}

pub fn check_entries(bench: &Bench, expected: u64) {
    let entries = bench.server.client().int(["XLEN", STREAM]) as u64;
    assert_eq!(entries, expected, "entries in the stream");
}

/// What it costs the probe to append and replicate an entry, with one for each field of the shape.
pub fn append_cost(bench: &Bench, shape: &Shape) -> f64 {
    const TOGETHER: u64 = 500;
    let (mut field, commands) = (Field::default(), shape.fields() / TOGETHER);
    let cost = bench.cost_of(|| {
        pipeline::run(&bench.server, 0..commands, |batch, step| {
            shape.fill(shape.scattered(step), &mut field);
            batch.begin(11).word(probe::APPEND).word(STREAM);
            batch.number(TOGETHER).word("key").word(&field.key);
            batch.word("field").word(&field.name);
            batch.word("value").word(&field.value);
            batch.word("deadline").number(now_ms());
            batch.expect_integer(TOGETHER..=TOGETHER);
        });
    });
    check_entries(bench, commands * TOGETHER);
    cost / (commands * TOGETHER) as f64
}

fn compare(label: &str, [off, on]: [f64; 2], target: Option<Target>) -> [Reading; 2] {
    let ratio = Section::Stream.plain(format!("{label}, stream on / off"), on / off);
    [
        Section::Stream.seconds(format!("{label}, stream on"), on),
        ratio.target(target),
    ]
}

fn writes(subject: Subject, shape: Shape, size: Size) -> impl FnMut() -> Vec<Reading> {
    let mut writers = [false, true].map(|is_on| {
        let bench = start(subject, is_on);
        bench.load(&shape);
        Workload::new(bench, shape, size)
    });
    move || {
        let costs = (writers.each_mut()).map(|writer| writer.cost(Operation::Set));
        compare("CPU of XHSETEX", costs, None).into()
    }
}

/// The floor is xhash with the stream off, plus the probe's append.
fn expiry(subject: Subject, shape: &Shape, fuse: &mut Fuse) -> Vec<Reading> {
    let due = format!("{} due at once", short(shape.fields()));
    let each = |burst: Burst| burst.cpu / shape.fields() as f64;
    let off = burst(shape, fuse, false);
    let (cpu, waits) = if subject == Subject::Floor {
        (each(off) + append_cost(&Bench::start(subject), shape), None)
    } else {
        let on = burst(shape, fuse, true);
        (each(on), Some([off.longest_wait, on.longest_wait]))
    };
    let label = format!("{due}: CPU per field");
    let mut readings = Vec::from(compare(&label, [each(off), cpu], Some(Target::Limit(3.0))));
    readings
        .push(Section::Stream.seconds(format!("{label} that the stream adds"), cpu - each(off)));
    if let Some(waits) = waits {
        readings.extend(compare(&format!("{due}: longest wait"), waits, None));
    }
    readings
}

fn burst(shape: &Shape, fuse: &mut Fuse, is_on: bool) -> Burst {
    let streams = u64::from(is_on);
    let (bench, burst) = expire_at_once(fuse, shape, streams, CLOSE_POLLING, || {
        start(Subject::Xhash, is_on)
    });
    check_entries(&bench, streams * shape.fields());
    burst
}
