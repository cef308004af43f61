//! The first deadline on a large native hash or set, beside `COPY` of it on the same server.

use std::time::Instant;

use super::number;
use crate::bench::{Bench, info};
use crate::cases::{Case, Rounds, Size, short};
use crate::results::{Reading, Section, Target};
use crate::shape::{Field, Shape};
use crate::subject::Subject::{DropIn, Floor};
use crate::{pipeline, probe};

const ROUNDS: Rounds = Rounds::each(5);
const KEY: &str = "user:0";
const ITEMS_A_WRITE: usize = 100;
/// Room for a few commands, and far below any value that is sent whole.
const MOST_BYTES_REPLICATED: f64 = 1000.0;

#[derive(Clone, Copy)]
struct Kind {
    title: &'static str,
    has_values: bool,
    add: &'static str,
    count: &'static str,
    expire: &'static str,
    items: &'static str,
    converted_type: &'static str,
}

const HASH: Kind = Kind {
    title: "hash",
    has_values: true,
    add: "HSET",
    count: "HLEN",
    expire: "HEXPIRE",
    items: "FIELDS",
    converted_type: "xhash-ttl",
};

const SET: Kind = Kind {
    title: "set",
    has_values: false,
    add: "SADD",
    count: "SCARD",
    expire: "SEXPIRE",
    items: "MEMBERS",
    converted_type: "xhash-set",
};

pub fn cases(size: Size) -> Vec<Case> {
    let shape = Shape::hashes(1, size.million());
    // 8.8 keeps the deadline of a native `HEXPIRE` itself, so there it takes an `X` name to convert.
    let cases = [
        ("drop-in-convert-7.2", "redis-7.2", ""),
        ("drop-in-convert-8.8", "redis-8.8", "X"),
    ];
    let cases = cases.map(|(name, version, x)| {
        let measure = move |_| {
            let kinds = [HASH, SET].into_iter();
            kinds
                .flat_map(|kind| convert(version, x, kind, &shape))
                .collect()
        };
        Case::fresh(name, ROUNDS, measure).only(&[DropIn])
    });
    cases.into()
}

fn convert(version: &str, x: &str, kind: Kind, shape: &Shape) -> Vec<Reading> {
    let bench = Bench::start_from(DropIn, DropIn.server_on(version).config(probe::load_line()));
    // A server that has had a replica goes on counting what it would send. One that stayed would
    // compete for the cores.
    drop(bench.server.start_replica());
    load(&bench, kind, shape);
    let mut client = bench.server.client();
    client.check(["XHTYPE", KEY], kind.title);

    let start = Instant::now();
    client.check([probe::WALK, KEY], shape.fields().to_string());
    let walk_seconds = start.elapsed().as_secs_f64();
    let copy = Cost::of(&bench, &["COPY", KEY, "copy"], "1");
    let (expire, item) = (format!("{x}{}", kind.expire), "field:00000000");
    let own = Cost::of(
        &bench,
        &[&expire, KEY, "3600", kind.items, "1", item],
        "[1]",
    );
    client.check(["XHTYPE", KEY], kind.converted_type);
    client.check([kind.count, KEY], shape.fields().to_string());

    let (items, server) = (short(shape.fields()), number(version));
    let title = format!("First {expire} in a {} of {items}, on {server}", kind.title);
    let label = |what| format!("{title}: {what}, against COPY");
    let readings = [
        (Section::DropIn.seconds(label("time"), own.seconds))
            .target(Target::Ratio(1.5))
            .against_baseline(copy.seconds),
        (Section::DropIn.bytes(label("peak extra memory"), own.peak))
            .target(Target::Ratio(1.0))
            .against_baseline(copy.peak),
        (Section::DropIn.bytes(label("bytes replicated"), own.replicated))
            .target(Target::Limit(MOST_BYTES_REPLICATED))
            .against_baseline(copy.replicated),
    ];
    let floor = readings[0][0].beside(Floor, walk_seconds);
    readings.into_iter().flatten().chain([floor]).collect()
}

fn load(bench: &Bench, kind: Kind, shape: &Shape) {
    let mut fields = vec![Field::default(); ITEMS_A_WRITE];
    let words = 2 + ITEMS_A_WRITE * (1 + usize::from(kind.has_values));
    let firsts = (0..shape.fields()).step_by(ITEMS_A_WRITE);
    pipeline::run(&bench.server, firsts, |batch, first| {
        shape.fill_many(first, &mut fields);
        batch.begin(words).word(kind.add).word(KEY);
        for field in &fields {
            batch.word(&field.name);
            if kind.has_values {
                batch.word(&field.value);
            }
        }
        batch.expect_integer(ITEMS_A_WRITE as u64..=ITEMS_A_WRITE as u64);
    });
}

/// What one command takes.
struct Cost {
    seconds: f64,
    /// The most by which resident memory grew. `INFO` would miss a peak within the command.
    peak: f64,
    replicated: f64,
}

impl Cost {
    fn of(bench: &Bench, command: &[&str], reply: &str) -> Cost {
        let mut client = bench.server.client();
        // Otherwise the command could reuse freed pages that are still resident.
        client.ok("MEMORY PURGE");
        let [offset] = info(&mut client, "replication", ["master_repl_offset"]);

        let mut seconds = 0.0;
        let peak = bench.server.peak_growth(|| {
            let start = Instant::now();
            client.check(command, reply);
            seconds = start.elapsed().as_secs_f64();
        });

        let [new_offset] = info(&mut client, "replication", ["master_repl_offset"]);
        assert!(new_offset > offset, "{} was not replicated", command[0]);
        Cost {
            seconds,
            peak: peak as f64,
            replicated: new_offset - offset,
        }
    }
}
