//! What `expiry-stream` costs. The peers have nothing like it, so on is compared with off.

use super::commands::Workload;
use super::expiry::{CLOSE_POLLING, Fuse, expire_at_once};
use super::{Case, Rounds, Size, short};
use crate::bench::Bench;
use crate::dialect::Operation;
use crate::results::{Reading, Section, Target};
use crate::shape::Shape;
use crate::subject::Subject;

pub const STREAM: &str = "expired";

pub fn cases(size: Size) -> Vec<Case> {
    let case = Case::prepared("stream", Rounds::each(3), move |s| prepare(s, size));
    vec![case.only(Subject::MODULES)]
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

fn prepare(subject: Subject, size: Size) -> impl FnMut() -> Vec<Reading> {
    let shape = Shape::lasting_sessions(size.users());
    let mut fuse = Fuse::new(&shape);
    let mut writers = [false, true].map(|is_on| {
        let bench = start(subject, is_on);
        bench.load(&shape);
        Workload::new(bench, shape, size)
    });
    move || {
        let writes = (writers.each_mut()).map(|writer| writer.cost(Operation::Set));
        let bursts = [false, true].map(|is_on| {
            let streams = u64::from(is_on);
            let (bench, burst) = expire_at_once(&mut fuse, &shape, streams, CLOSE_POLLING, || {
                start(subject, is_on)
            });
            let entries = bench.server.client().int(["XLEN", STREAM]) as u64;
            assert_eq!(entries, streams * shape.fields(), "entries in the stream");
            burst
        });
        let due = format!("{} due at once", short(shape.fields()));
        let cpu = bursts.each_ref().map(|b| b.cpu / shape.fields() as f64);
        let waits = bursts.each_ref().map(|burst| burst.longest_wait);
        let figures = [
            ("CPU of XHSETEX".to_owned(), writes, None),
            (format!("{due}: CPU a field"), cpu, Some(Target::Limit(3.0))),
            (format!("{due}: longest wait"), waits, None),
        ];
        let compare = |(label, [off, on], target): (String, [f64; 2], Option<Target>)| {
            [
                Section::Stream.seconds(format!("{label}, stream on"), on),
                Section::Stream
                    .plain(format!("{label}, on / off"), on / off)
                    .target(target),
            ]
        };
        figures.into_iter().flat_map(compare).collect()
    }
}
