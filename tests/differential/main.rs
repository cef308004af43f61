//! Sends the same random commands to xhash and to Redis 8.8's native hash or set, and compares replies,
//! error texts, keyspace events, the effect on WATCH, and what is stored afterwards.
//!
//! `XHASH_SEED` and `XHASH_STEPS` make another or a longer run. No field expires here: that is where
//! the two differ on purpose, and `tests/expiry/expired_fields.rs` covers it.

mod compare;
mod generate;
mod sort;
mod string_commands;
mod times;
mod words;

use std::collections::BTreeSet;
use std::time::Instant;

use xhash_commands::Family;
use xhash_testkit::{Client, Command, Reply, Server, Subscriber, Version, args, each_profile};

use compare::Comparison;
use generate::{Generator, SET_KEYS, Step, native_names};
use times::Times;

const BATCH: usize = 50;
const END_OF_STEP: &str = "__keyevent@0__:end-of-step";

#[test]
fn one_page_hashes_match_native() {
    run_on_each_profile(Family::Hash, Names::Prefixed, 6);
}

#[test]
fn hashes_that_split_and_merge_match_native() {
    run_on_each_profile(Family::Hash, Names::Prefixed, 50);
}

#[test]
fn many_page_hashes_match_native() {
    run_on_each_profile(Family::Hash, Names::Prefixed, 500);
}

#[test]
fn sets_match_native() {
    run_on_each_profile(Family::Set, Names::Prefixed, 60);
}

#[test]
fn any_mix_of_xsets_and_native_sets_matches_native_under_drop_in() {
    run_on_each_profile(Family::Set, Names::DropIn, 10);
}

/// The names by which xhash is called.
#[derive(Clone, Copy, PartialEq)]
enum Names {
    Prefixed,
    DropIn,
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a number"))
}

fn run_on_each_profile(family: Family, names: Names, distinct_names: usize) {
    let Some(native) = Version::native() else {
        return;
    };
    let native = native.server().without_module().start();
    each_profile(|version| {
        for protocol in [2, 3] {
            let (xhash, prefix) = match names {
                Names::Prefixed => (version.start(), "X"),
                Names::DropIn => (version.server().module_args("drop-in *").start(), ""),
            };
            // Each run gets commands of its own, whichever versions are selected.
            let run = version.name.bytes().map(u64::from).sum::<u64>() * 10 + protocol;
            let seed = setting("XHASH_SEED", 1) * 100_000 + run;
            // Before 7.0 a module can only send RESP2 shapes.
            let native_protocol = if version.has_module_api_7() || names == Names::DropIn {
                protocol
            } else {
                2
            };
            compare_run(
                Side::open(&native, native_protocol, ""),
                Side::open(&xhash, protocol, prefix),
                (family, names),
                seed,
                distinct_names,
            );
        }
    });
}

fn compare_run(
    mut native: Side,
    mut xhash: Side,
    (family, names): (Family, Names),
    seed: u64,
    distinct_names: usize,
) {
    let count = setting(
        "XHASH_STEPS",
        if family == Family::Hash { 1500 } else { 800 },
    ) as usize;
    let times = Times::new(seed, count);
    let mut comparison = Comparison::new(times.start(), xhash.prefix);
    let mut generator = Generator::new(family, seed, distinct_names, times);
    // An older server words its own errors differently.
    generator.damages = names == Names::Prefixed;
    // On another architecture, tests/platforms compares float sums and this range with that server's own.
    let has_signed_range = |step: &Step| step.command.0.contains(&words::SIGNED_RANGE.into());
    let is_compared = |name: &str| xhash.has_local_floats || name != "HINCRBYFLOAT";
    let names_compared = native_names(family)
        .iter()
        .filter(|it| is_compared(it))
        .count();
    let steps = generator
        .take(count)
        .filter(|step| is_compared(&name_of(&step.command)))
        .filter(|step| xhash.has_local_floats || !has_signed_range(step));
    let (steps, mut rng): (Vec<_>, _) = (steps.collect(), fastrand::Rng::with_seed(seed));
    let mut succeeded = BTreeSet::new();
    for batch in steps.chunks(BATCH) {
        if names == Names::DropIn {
            for key in SET_KEYS {
                xhash.client.ok([
                    "XHCONVERT",
                    key,
                    if rng.bool() { "FROMSET" } else { "TOSET" },
                ]);
            }
            xhash.events.drain();
        }
        let start = Instant::now();
        let (expected, actual) = (native.run(batch), xhash.run(batch));
        comparison.allow_clock_skew(start.elapsed());
        for ((step, expected), mut actual) in batch.iter().zip(expected).zip(actual) {
            let asked = &step.command;
            for (position, command) in step.commands().iter().enumerate() {
                let (expected, actual) = (&expected.replies[position], &actual.replies[position]);
                assert!(
                    comparison.agree(command, expected, actual),
                    "in the step for {asked}\n{command}\n  native: {expected}\n   xhash: {actual}"
                );
                if command == asked && !actual.is_error() && in_family(asked) {
                    succeeded.insert(name_of(asked));
                }
            }
            // A native set can be stored only by way of `SADD`.
            let stores = |command: &Command| name_of(command).ends_with("STORE");
            if names == Names::DropIn && step.commands().iter().any(stores) {
                actual
                    .events
                    .retain(|event| !event.starts_with("sadd ") || expected.events.contains(event));
            }
            assert_eq!(
                expected.events, actual.events,
                "native and xhash events of {asked}"
            );
        }
    }
    assert_eq!(
        succeeded.len(),
        names_compared,
        "only these ever succeeded: {succeeded:?}"
    );
}

fn name_of(command: &Command) -> String {
    String::from_utf8_lossy(&command.0[0]).to_uppercase()
}

fn in_family(command: &Command) -> bool {
    let name = name_of(command);
    Family::ALL
        .iter()
        .any(|&family| native_names(family).contains(&name))
}

/// What one step brought about.
struct Outcome {
    replies: Vec<Reply>,
    events: Vec<String>,
}

/// One of the two servers.
struct Side {
    client: Client,
    events: Subscriber,
    /// What goes in front of a native command's name.
    prefix: &'static str,
    has_local_floats: bool,
}

impl Side {
    fn open(server: &Server, protocol: u64, prefix: &'static str) -> Side {
        let mut client = server.client();
        client.ok(args!["HELLO", protocol]);
        client.ok("FLUSHALL");
        // Only the generic, hash and set classes, so that an event of the wrong class is missed.
        client.ok("CONFIG SET notify-keyspace-events Eghs");
        let events = server.subscribe("__keyevent@*");
        Side {
            client,
            events,
            prefix,
            has_local_floats: server.version().has_local_floats(),
        }
    }

    fn run(&mut self, steps: &[Step]) -> Vec<Outcome> {
        let mut pipeline = Vec::new();
        let mut lengths = Vec::new();
        for step in steps {
            let mut commands = step.commands();
            for command in commands.iter_mut().filter(|command| in_family(command)) {
                command.0[0].splice(..0, self.prefix.bytes());
            }
            commands.push(args!["PUBLISH", END_OF_STEP, ""]);
            lengths.push(commands.len());
            pipeline.extend(commands);
        }
        let mut replies = self.client.pipeline(pipeline).into_iter();
        let events = self.events.events();
        let events_by_step = events.split(|event| event.starts_with("end-of-step"));
        (lengths.into_iter().zip(events_by_step))
            .map(|(length, events)| Outcome {
                replies: replies.by_ref().take(length).collect(),
                events: events.to_vec(),
            })
            .collect()
    }
}
