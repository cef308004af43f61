//! Server CPU for keys that never get a deadline, beside the same server with no module.

use super::calls::Call::{self, *};
use super::calls::{Bursts, Keys, rewritten};
use super::number;
use crate::bench::Bench;
use crate::cases::commands::CORE_ROUNDS;
use crate::cases::{Case, Size};
use crate::probe;
use crate::results::{Reading, Section, Target};
use crate::subject::Subject::{self, Bare, DropIn, Floor, Xhash};

const HASH_OR_SET: Target = Target::Ratio(1.2);
const STRING: Target = Target::Ratio(1.05);
/// The filter may mistake a few keys for xhashes, which `drop-in-mistakes` judges. Above this
/// share, a burst has measured another path than the one that its label names.
const MOST_REWRITTEN: f64 = 0.05;
/// So many that the other client's transactions are a small part of the cost.
const CALLS_BETWEEN_TRANSACTIONS: u64 = 1000;
const CALLS_A_TRANSACTION: u64 = 10;
const OTHER_CLIENTS_WRITE: &str = "HSET user:0 otp 456789";

type Round = fn(&mut Keyspace) -> Vec<Reading>;

pub fn cases(size: Size) -> Vec<Case> {
    let cases: [(_, _, Round); 7] = [
        ("drop-in-native-7.0", "redis-7.0", alone),
        ("drop-in-native-7.2", "redis-7.2", alone),
        ("drop-in-native-8.8", "redis-8.8", alone),
        ("drop-in-beside-multi-6.2", "redis-6.2", beside_transactions),
        ("drop-in-beside-multi-7.0", "redis-7.0", beside_transactions),
        ("drop-in-beside-multi-7.2", "redis-7.2", beside_transactions),
        ("drop-in-inside-multi", "redis-7.2", inside_transactions),
    ];
    let cases = cases.map(|(name, version, round)| {
        let prepare = move |subject| {
            let mut keyspace = Keyspace::load(subject, version, size);
            move || round(&mut keyspace)
        };
        Case::prepared(name, CORE_ROUNDS, prepare).only(&[DropIn, Bare, Floor])
    });
    cases.into()
}

/// A server with native keys, and as many other keys again, which are xhashes if it has the module.
struct Keyspace {
    bursts: Bursts,
    version: &'static str,
    hashes: Keys,
    sets: Keys,
    strings: Keys,
}

impl Keyspace {
    fn load(subject: Subject, version: &'static str, size: Size) -> Keyspace {
        let server = match subject {
            Floor => Bare
                .server_on(version)
                .config(probe::load_line_with_filter()),
            _ => subject.server_on(version),
        };
        let bench = Bench::start_from(subject, server);
        let users = size.users();
        let hashes = Keys::sessions("", users);
        let sets = Keys::sessions("set:", users);
        let strings = Keys::of_one_field("string:", users);
        let others = Keys::of_one_field("other:", 3 * users);
        match subject {
            DropIn => others.send_all(&bench, Xhash, SetWithDeadline),
            _ => others.send_all(&bench, Bare, CreateField),
        }
        hashes.send_all(&bench, Bare, CreateField);
        sets.send_all(&bench, Bare, CreateMember);
        strings.send_all(&bench, Bare, SetString);
        // Reading lets the server finish rehashing.
        hashes.send_all(&bench, Bare, GetField);
        assert_eq!(bench.keys(), 6 * users, "keys");
        if subject == DropIn {
            let mut client = bench.server.client();
            client.check("XHTYPE user:0", "hash");
            client.check("XHTYPE other:user:0", "xhash-ttl");
        }
        Keyspace {
            bursts: Bursts::new(bench, size),
            version,
            hashes,
            sets,
            strings,
        }
    }

    fn cost(&mut self, keys: Keys, call: Call) -> f64 {
        self.bursts.cost(keys, Bare, call)
    }

    /// Measures one burst. A target is for calls that the filter leaves alone, so that is checked.
    fn reading(
        &mut self,
        call: Call,
        circumstance: &str,
        target: Option<Target>,
        burst: impl FnOnce(&mut Keyspace) -> f64,
    ) -> Reading {
        let label = format!(
            "{}{circumstance}, on {}",
            call.title(),
            number(self.version)
        );
        let before = rewritten(&self.bursts.bench);
        let cost = burst(self);
        let share = (rewritten(&self.bursts.bench) - before) as f64 / self.bursts.length as f64;
        assert!(
            target.is_none() || share <= MOST_REWRITTEN,
            "{label}: {:.0}% of the calls were rewritten",
            100.0 * share
        );
        let reading = Section::DropIn.seconds(label, cost);
        reading.between(DropIn, Bare).target(target)
    }
}

fn alone(keyspace: &mut Keyspace) -> Vec<Reading> {
    let calls = [
        (GetField, keyspace.hashes, HASH_OR_SET),
        (OverwriteField, keyspace.hashes, HASH_OR_SET),
        (AddMemberAgain, keyspace.sets, HASH_OR_SET),
        (Type, keyspace.hashes, HASH_OR_SET),
        (GetFieldFromLua, keyspace.hashes, HASH_OR_SET),
        (SetString, keyspace.strings, STRING),
        (GetString, keyspace.strings, STRING),
    ];
    let readings = calls.map(|(call, keys, target)| {
        let burst = |keyspace: &mut Keyspace| keyspace.cost(keys, call);
        let reading = keyspace.reading(call, " of a native key", Some(target), burst);
        reading
            .headline(keyspace.version == "redis-7.2" && matches!(call, GetField | OverwriteField))
    });
    readings.into()
}

fn beside_transactions(keyspace: &mut Keyspace) -> Vec<Reading> {
    let server = &keyspace.bursts.bench.server;
    // Before 7.2 the filter is not told which client a call comes from.
    let target = server.version().at_least(7, 2).then_some(HASH_OR_SET);
    let (mut other, hashes) = (server.client(), keyspace.hashes);
    let mut readings = Vec::new();
    for call in [GetField, OverwriteField] {
        let circumstance = " of a native key, beside short transactions";
        readings.push(keyspace.reading(call, circumstance, target, |keyspace| {
            let mut calls = 0;
            keyspace.bursts.cost_with(hashes, 1, |batch, field| {
                if calls % CALLS_BETWEEN_TRANSACTIONS == 0 {
                    let replies = other.pipeline(["MULTI", OTHER_CLIENTS_WRITE, "EXEC"]);
                    assert_eq!(replies[2].ints(), [0]);
                }
                calls += 1;
                call.add(Bare, batch, field);
            })
        }));
    }
    other.ok("MULTI");
    other.ok(OTHER_CLIENTS_WRITE);
    for call in [GetField, OverwriteField] {
        let circumstance = " of a native key, beside an open transaction";
        let burst = |keyspace: &mut Keyspace| keyspace.cost(hashes, call);
        readings.push(keyspace.reading(call, circumstance, target, burst));
    }
    assert_eq!(other.ints("EXEC"), [0]);
    readings
}

/// A queued call is always rewritten, as its key may become an xhash before `EXEC`.
fn inside_transactions(keyspace: &mut Keyspace) -> Vec<Reading> {
    let calls = [
        (OverwriteField, keyspace.hashes),
        (GetAllFields, keyspace.hashes),
        (
            Intersect {
                other: "set:user:0",
            },
            keyspace.sets,
        ),
    ];
    let readings = calls.map(|(call, keys)| {
        keyspace.reading(call, " of a native key, inside MULTI", None, |keyspace| {
            keyspace
                .bursts
                .cost_with(keys, CALLS_A_TRANSACTION, |batch, field| {
                    batch.begin(1).word("MULTI").expect_ok();
                    (0..CALLS_A_TRANSACTION).for_each(|_| _ = batch.expect_status("QUEUED"));
                    batch.expect_array(CALLS_A_TRANSACTION as usize);
                    (0..CALLS_A_TRANSACTION).for_each(|_| call.add(Bare, batch, field));
                    batch.begin(1).word("EXEC");
                })
        })
    });
    readings.into()
}
