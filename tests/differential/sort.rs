//! Random calls of `SORT` under `drop-in`, against the server's own `SORT` on equal native hashes and sets.
//!
//! Both run on one server, so that a set has the same order for both. `x:` is covered and `n:` is not,
//! and `@` in a call stands for either letter.

use crate::setting;
use fastrand::Rng;
use xhash_testkit::{
    Client, Command, Reply, Subscriber, Version, args, each_profile, let_fields_expire,
};

type Word = &'static [u8];

#[rustfmt::skip]
const ELEMENTS: &[Word] = &[
    b"1", b"2", b"3", b"10", b"-4", b"25", b"7", b"8", b"100", b"2.5", b"a", b"B", b"", b"a\0b", b"\xff", b"*->n",
];
/// Under `x:` the last two are xsets, whose order is their own.
const SOURCES: &[&str] = &[
    "list", "short", "numbers", "set", "intset", "zset", "@:set", "@:intset",
];
const NUMBERS: &[Word] = &[b"0", b"-0", b"1", b"1.0", b"-2.5", b"1e2", b"10", b"inf"];
const TEXTS: &[Word] = &[
    b"",
    b"a",
    b"A",
    b"a\0b",
    b"a\0a",
    b"ab",
    b"\xc3\xa9",
    b"\xff",
    b"9",
    b"10",
];
#[rustfmt::skip]
const PATTERNS: &[Word] = &[
    b"@:*->n", b"@:*->text", b"@:*->absent", b"@:*->expired", b"@:*:more->n", b"@:*->a->b", b"@:*->n\0x",
    b"@:*->", b"@:*->\0", b"@:*\0->n", b"@:\0*->n", b"@:*", b"@:1->n", b"@:->*", b"@:**->n", b"string:*", b"#", b"#\0*", b"nosort",
];
const LIMITS: &[i64] = &[0, 0, 1, 2, 3, 5, 100, -1, -7];
const MISTAKES: &[&str] = &[
    "BY",
    "GET",
    "STORE",
    "LIMIT 1",
    "LIMIT x 1",
    "LIMIT 1 01",
    "what",
];
const SCRIPT: &str = "return redis.call(unpack(ARGV))";

#[test]
fn sort_matches_the_servers_own() {
    each_profile(|version| {
        let builder = version.server().module_args("drop-in x: active-expire no");
        let server = builder.start();
        let (mut client, mut events) = (server.client(), server.key_events());
        // Where the server has them, these classes tell a new key from an overwritten one.
        for classes in ["EAn", "EAnoc"] {
            client.run(["CONFIG", "SET", "notify-keyspace-events", classes]);
        }
        let run = version.to_string().bytes().map(u64::from).sum::<u64>();
        let mut rng = Rng::with_seed(setting("XHASH_SEED", 1) * 100_000 + run);
        let steps = setting("XHASH_STEPS", 1500) / 10;
        plant_sources(&mut client, &mut rng);
        for (protocol, with_xhashes) in [(2, false), (2, true), (3, true)] {
            client.ok(args!["HELLO", protocol]);
            plant_hashes(&mut client, &mut rng, with_xhashes);
            let succeeded = (0..steps)
                .filter(|_| compare(&mut client, &mut events, &random_step(&mut rng, version)))
                .count();
            assert!(
                succeeded as u64 > steps / 3,
                "only {succeeded} calls worked"
            );
        }
    });
}

#[test]
fn a_weight_is_a_number_where_the_server_takes_it_for_one() {
    #[rustfmt::skip]
    const WEIGHTS: &[&str] = &[
        "", " ", " 1", "\t1", "1 ", "+1", "+-1", "-", ".", ".5", "5.", "1e", "1E+1", "0x10", "0x1p3", "007", "1,5",
        "inf", "-INF", "Infinity", "infin", "nan", "1e400", "1e-400", "1e-310", "0e999", "7\0x", "\0",
    ];
    xhash_testkit::each_version(|version| {
        let server = version.server().module_args("drop-in x:").start();
        let mut client = server.client();
        client.ok("RPUSH list odd -9 0.1 0.9 6 9 12 99");
        for number in &client.ok("LRANGE list 1 -1").texts() {
            client.load([
                format!("HSET n:{number} n {number}"),
                format!("XHSET x:{number} n {number}"),
            ]);
        }
        for weight in WEIGHTS {
            client.load([
                ["HSET", "n:odd", "n", weight],
                ["XHSET", "x:odd", "n", weight],
            ]);
            let expected = client.run("SORT list BY n:*->n");
            assert_eq!(client.run("SORT list BY x:*->n"), expected, "{weight:?}");
        }
    });
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn plant_sources(client: &mut Client, rng: &mut Rng) {
    for (at, &element) in ELEMENTS.iter().enumerate() {
        client.load([
            args!["RPUSH", "list", element, pick(rng, ELEMENTS)],
            args!["SADD", "set", element],
            args!["ZADD", "zset", rng.u64(..5), element],
            args!["SET", [b"string:", element].concat(), 100 - at],
        ]);
    }
    client.load([
        "RPUSH short 3 a 1 10 2",
        "RPUSH numbers 3 2.5 -4 10 1 100 7 1",
        "SADD intset 1 2 3 10 -4 25 100",
        "SUNIONSTORE n:intset intset",
        "XSADDEX x:intset EX 9000 MEMBERS 7 1 2 3 10 -4 25 100",
        "XSADDEX x:intset PX 1 MEMBERS 1 expired",
        "XSADDEX x:set PX 1 MEMBERS 1 expired",
    ]);
    // A locale ends a text at its NUL, and so would leave a tie.
    for element in ELEMENTS.iter().filter(|element| !element.contains(&0)) {
        client.load([
            args!["SADD", "n:set", element],
            args!["XSADD", "x:set", element],
        ]);
    }
}

fn plant_hashes(client: &mut Client, rng: &mut Rng, with_xhashes: bool) {
    let mut calls = Vec::new();
    for (at, &element) in ELEMENTS.iter().enumerate() {
        for suffix in [&b""[..], b":more"] {
            let [native, ours] = [b"n:", b"x:"].map(|prefix| [prefix, element, suffix].concat());
            calls.push(args!["DEL", native, ours]);
            let is_xhash = with_xhashes && rng.u8(..4) > 0;
            let mut fields = vec![(
                &b"unique"[..],
                (at * 7 % ELEMENTS.len()).to_string().into_bytes(),
            )];
            for (field, values) in [
                (&b"n"[..], NUMBERS),
                (b"text", TEXTS),
                (b"a->b", NUMBERS),
                (b"n\0x", NUMBERS),
            ] {
                fields.extend((rng.u8(..5) > 0).then(|| (field, pick(rng, values).to_vec())));
            }
            if !suffix.is_empty() && rng.bool() {
                calls.extend([args!["SET", native, 5], args!["SET", ours, 5]]);
                continue;
            }
            let set = if is_xhash { "XHSET" } else { "HSET" };
            for (field, value) in fields {
                calls.push(args!["HSET", native, field, value]);
                calls.push(args![set, ours, field, value]);
            }
            if is_xhash {
                calls.push(args!["XHSETEX", ours, "PX", 1, "FIELDS", 1, "expired", at]);
            }
        }
    }
    client.load(calls);
    let_fields_expire();
}

fn random_call(rng: &mut Rng, version: &Version) -> Command {
    let is_read_only = version.at_least(7, 0) && rng.u8(..4) == 0;
    let source = match rng.u8(..20) {
        0 => pick(rng, &["missing", "string:1", "@:1"]),
        _ => pick(rng, SOURCES),
    };
    let (is_alpha, has_limit) = (rng.bool(), rng.u8(..3) == 0);
    // The server gives equal texts no defined order in a sorted set, or in a partial sort of many.
    let allows_ties = !is_alpha || source == "short" || (source != "zset" && !has_limit);
    let is_xset = SOURCES[6..].contains(&source);
    let stores = rng.u8(..if is_read_only { 20 } else { 3 }) == 0;
    let mut clauses = vec![args!["GET", pick(rng, &PATTERNS[..7])]];
    for _ in 0..pick(rng, &[0, 1, 1, 1, 1, 2]) {
        let by = match (allows_ties, rng.bool()) {
            _ if is_xset && stores && rng.bool() => b"nosort",
            _ if is_xset => pick(rng, &[&b"@:*->unique"[..], b"string:*"]),
            (true, true) => pick(rng, &PATTERNS[..2]),
            (true, false) => pick(rng, PATTERNS),
            (false, _) => pick(rng, &[&b"@:*->unique"[..], b"string:*", b"nosort"]),
        };
        clauses.push(args!["by", by]);
    }
    if rng.u8(..3) == 0 {
        clauses.remove(0);
    }
    clauses.extend((0..rng.u8(..3)).map(|_| args!["Get", pick(rng, PATTERNS)]));
    clauses.extend((0..rng.u8(..3)).map(|_| args![pick(rng, &["DESC", "desc", "ASC"])]));
    clauses.extend(is_alpha.then(|| args!["ALPHA"]));
    clauses.extend(has_limit.then(|| args!["LIMIT", pick(rng, LIMITS), pick(rng, LIMITS)]));
    if stores {
        clauses.push(args!["STORE", "out"]);
    }
    rng.shuffle(&mut clauses);
    if rng.u8(..10) == 0 {
        clauses.insert(0, args!["store", "overruled"]);
        clauses.push(args!["STORE", "out"]);
    }
    clauses.extend((rng.u8(..20) == 0).then(|| pick(rng, MISTAKES).into()));
    let mut call = args![if is_read_only { "SORT_RO" } else { "SORT" }, source];
    call.0
        .extend(clauses.into_iter().flat_map(|clause| clause.0));
    call
}

/// A call among the commands that set it up and show what it did.
struct Step {
    commands: Vec<Command>,
    call: Command,
}

fn random_step(rng: &mut Rng, version: &Version) -> Step {
    let call = random_call(rng, version);
    let before = ["PING", "RPUSH out old", "SET out old EX 9000"];
    let mut commands = vec![
        "DEL out".into(),
        pick(rng, &before).into(),
        "WATCH out".into(),
    ];
    match rng.u8(..4) {
        0 => commands.push(Command(
            [args!["EVAL", SCRIPT, 0].0, call.0.clone()].concat(),
        )),
        1 => commands.extend(["MULTI".into(), call.clone(), "EXEC".into()]),
        _ => commands.push(call.clone()),
    }
    commands.extend(["MULTI", "EXEC", "LRANGE out 0 -1", "PERSIST out"].map(Command::from));
    Step { commands, call }
}

/// Says whether the call succeeded.
fn compare(client: &mut Client, events: &mut Subscriber, step: &Step) -> bool {
    let [expected, actual] = [b'n', b'x'].map(|letter| {
        let mut commands = step.commands.clone();
        for word in commands.iter_mut().flat_map(|command| &mut command.0) {
            if word.starts_with(b"@") {
                word[0] = letter;
            }
        }
        commands.push("DEL out".into());
        let replies = client.pipeline(commands);
        let mut events = events.events();
        events.retain(|event| event.ends_with(" out"));
        // The server takes what a module stores by itself for a new key.
        if SOURCES[6..]
            .iter()
            .any(|source| source.as_bytes() == step.call.0[1])
        {
            let kinds = ["new ", "overwritten ", "type_changed "];
            events.retain(|event| !kinds.iter().any(|kind| event.starts_with(kind)));
        }
        (replies, events)
    });
    assert_eq!(actual, expected, "{}", step.call);
    let is_error =
        |reply: &Reply| matches!(reply, Reply::Array(items) if items.iter().any(Reply::is_error));
    let through_the_call = &actual.0[..actual.0.len() - 5];
    !(through_the_call.iter()).any(|reply| reply.is_error() || is_error(reply))
}
