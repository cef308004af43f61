//! The commands and options of a login service: what each replies, changes and announces.

use xhash_testkit::calls::{self, name_of};
use xhash_testkit::{Client, Copies, Reply, each_version, let_fields_expire, sorted};

/// Every call starts from these fields. `@8` is the deadline `PXAT 8000000000000`.
const FIELDS: [&str; 4] = ["login=ada@8", "name=Ada", "s1=a@6", "s2=b@7"];

/// A call, its reply, the fields that it changes (a bare name for one that goes), and its events.
/// The hash also has the expired field `dead`.
#[rustfmt::skip]
const CALLS: &[(&str, &str, &str, &str)] = &[
    ("XHSETEX $ NX FIELDS 1 new v", "0", "", ""),
    ("XHSETEX $ XX PXAT @9 FIELDS 1 new v", "1", "new=v@9", "hset hexpire"),
    ("XHSETEX $ XX FNX FIELDS 1 s1 v", "0", "", ""),
    ("XHSETEX $ NX XX FIELDS 1 s1 v", "-ERR syntax error", "", ""),

    ("XHSETEX $ GET FIELDS 4 s1 x s1 y new z dead w", r#"[1, ["a", "a", nil, nil]]"#, "s1=y new=z dead=w", "hset"),
    ("XHSETEX $ GET IFEQ a KEEPTTL FIELDS 1 s1 x", r#"[1, ["a"]]"#, "s1=x@6", "hset"),
    ("XHSETEX $ GET IFEQ stale FIELDS 1 s1 x", r#"[0, ["a"]]"#, "", ""),
    ("XHSETEX $ GET IFEQ v FIELDS 1 dead x", "[0, [nil]]", "", ""),
    ("XHSETEX $ FIELDS 2 name x new y get MAXFIELDS 4", r#"[0, ["Ada", nil]]"#, "", ""),
    ("XHSETEX $ GET PXAT 1 FIELDS 1 s1 x", r#"[1, ["a"]]"#, "s1", "hset hdel"),
    ("XHSETEX $ FIELDS 1 GET UNTIL", "1", "GET=UNTIL", "hset"),
    ("XHSETEX $ GET MAXFIELDS 9 EVICT FIELDS 1 s1 x", "-ERR GET and EVICT cannot be used together", "", ""),

    ("XHSETEX $ PXAT @9 UNTIL login FIELDS 2 s1 x new y", "1", "s1=x@8 new=y@8", "hset hexpire"),
    ("XHSETEX $ PXAT @5 UNTIL login FIELDS 1 s1 x", "1", "s1=x@5", "hset hexpire"),
    ("XHSETEX $ PXAT @9 UNTIL name FIELDS 1 s1 x", "1", "s1=x@9", "hset hexpire"),
    ("XHSETEX $ PXAT @9 UNTIL login FIELDS 1 login x", "1", "login=x@8", "hset hexpire"),
    ("XHSETEX $ PXAT 1 UNTIL login FIELDS 1 s1 x", "1", "s1", "hset hdel"),
    ("XHSETEX $ PXAT @9 UNTIL dead FIELDS 1 s1 x", "0", "", ""),
    ("XHSETEX $ GET PXAT @9 UNTIL missing FIELDS 1 s1 x", r#"[0, ["a"]]"#, "", ""),
    ("XHSETEX $ MAXFIELDS 4 EVICT PXAT @9 UNTIL s1 FIELDS 1 new v", r#"[1, ["s2"]]"#, "s2 new=v@6", "hset hexpire hdel"),
    ("XHSETEX $ MAXFIELDS 1 EVICT PXAT @9 UNTIL s1 FIELDS 1 new v", "[0, []]", "", ""),
    ("XHSETEX $ KEEPTTL UNTIL login FIELDS 1 s1 x", NEEDS_TIME, "", ""),
    ("XHSETEX $ UNTIL login FIELDS 1 s1 x", NEEDS_TIME, "", ""),
    ("XHSETEX $ EX 9 FIELDS 1 s1 x UNTIL", "-ERR syntax error", "", ""),

    ("XHGETEX $ PXAT @9 UNTIL login FIELDS 3 s1 name dead", r#"["a", "Ada", nil]"#, "s1=a@8 name=Ada@8", "hexpire"),
    ("XHGETEX $ PXAT @7 UNTIL login FIELDS 1 s1", r#"["a"]"#, "s1=a@7", "hexpire"),
    ("XHGETEX $ FIELDS 1 s1 UNTIL name PXAT @9", r#"["a"]"#, "s1=a@9", "hexpire"),
    ("XHGETEX $ PXAT @9 GT UNTIL s2 FIELDS 2 s1 login", r#"["a", "ada"]"#, "s1=a@7", "hexpire"),
    ("XHGETEX $ PXAT 1 UNTIL login FIELDS 1 s1", r#"["a"]"#, "s1", "hdel"),
    ("XHGETEX $ PXAT @9 UNTIL dead FIELDS 2 s1 name", "[nil, nil]", "", ""),
    ("XHGETEX $ PERSIST UNTIL login FIELDS 1 s1", NEEDS_TIME, "", ""),
    ("XHGETEX $ EX 9 UNTIL login UNTIL s2 FIELDS 1 s1", "-ERR UNTIL keyword specified multiple times", "", ""),

    ("XHINCREX $ dead WITHPTTL", "[1, 1, -1]", "dead=1", "hincrby"),
    ("XHINCREX $ n WITHPTTL BYFLOAT 0.5", r#"["0.5", "0.5", -1]"#, "n=0.5", "hincrbyfloat"),
    ("XHINCREX $ n UBOUND 0 EX 9 WITHPTTL", "[0, 0, -2]", "", ""),
    ("XHINCREX $ n WITHPTTL WITHPTTL", "-ERR syntax error", "", ""),

    ("XHSPEND $ s1 a", "1", "s1", "hdel"),
    ("XHSPEND $ s1 aa", "0", "", ""),
    ("XHSPEND $ s1 ''", "0", "", ""),
    ("XHSPEND $ dead v TRIES n 3", "-2", "", ""),
    ("XHSPEND $ s1 a TRIES n 1", "1", "s1", "hdel"),
    ("XHSPEND $ s1 b TRIES dead 2", "0", "dead=1@6", "hincrby hexpire"),
    ("XHSPEND $ name b tries n 2", "0", "n=1", "hincrby"),
    ("XHSPEND $ s1 b TRIES n 1", "-1", "s1", "hdel"),
    ("XHSPEND $ s1 a TRIES s1 3", "-ERR the counter must be another field than the code", "", ""),
    ("XHSPEND $ s1 a TRIES n 0", "-ERR the number of tries must be a positive integer", "", ""),
    ("XHSPEND $ s1 a TRIES n", "-ERR syntax error", "", ""),

    ("XHEXPIREALL $ PXAT @9", "4", "login=ada@9 name=Ada@9 s1=a@9 s2=b@9", "hexpire"),
    ("XHEXPIREALL $ PXAT @9 NX", "1", "name=Ada@9", "hexpire"),
    ("XHEXPIREALL $ MATCH *[1e] XX PXAT @9", "1", "s1=a@9", "hexpire"),
    ("XHEXPIREALL $ PXAT @7 GT", "1", "s1=a@7", "hexpire"),
    ("XHEXPIREALL $ PXAT @7 LT", "2", "login=ada@7 name=Ada@7", "hexpire"),
    ("XHEXPIREALL $ PERSIST", "3", "login=ada s1=a s2=b", "hpersist"),
    ("XHEXPIREALL $ EX 0 MATCH s?", "2", "s1 s2", "hdel"),
    ("XHEXPIREALL $ EX 9 MATCH dead", "0", "", ""),
    ("XHEXPIREALL $ MATCH *", "-ERR one of EX, PX, EXAT, PXAT or PERSIST is required", "", ""),
    ("XHEXPIREALL $ EX 9 PERSIST", "-ERR syntax error", "", ""),
    ("XHEXPIREALL $ EX 9 NX GT", "-ERR Multiple condition flags specified", "", ""),
    ("XHEXPIREALL $ EX -1", "-ERR invalid expire time, must be >= 0", "", ""),
    ("XHEXPIREALL $ GT EX", "-ERR missing expire time", "", ""),

    ("XHDELALL $", "4", "login name s1 s2", "hdel"),
    ("XHDELALL $ MATCH s* EXCEPT 2 s2 missing", "1", "s1", "hdel"),
    ("XHDELALL $ EXCEPT 2 MATCH login", "3", "name s1 s2", "hdel"),
    ("XHDELALL $ MATCH d*", "0", "", ""),
    ("XHDELALL $ MATCH s1 MATCH *", "-ERR syntax error", "", ""),
    ("XHDELALL $ MATCH", "-ERR syntax error", "", ""),
    ("XHDELALL $ EXCEPT 0", "-ERR invalid number of fields", "", ""),
    ("XHDELALL $ EXCEPT 3 s1 s2", "-ERR wrong number of arguments", "", ""),
    ("XHDELALL $ EXCEPT 1 s1 s2", "-ERR unknown argument: s2", "", ""),
    ("XHDELALL $ s1", "-ERR unknown argument: s1", "", ""),

    ("XHOBJSET $ list '[1]' APPEND PXAT @9", "1", "list[0][0]=1@9", "hset hexpire"),
];

const NEEDS_TIME: &str = "-ERR UNTIL requires EX, PX, EXAT or PXAT";

const TIME_UNIT: i64 = 1_000_000_000_000;

fn spell(call: &str, key: &str) -> String {
    let word = |word: &str| match word.strip_prefix('@') {
        Some(time) => (time.parse::<i64>().unwrap() * TIME_UNIT).to_string(),
        None => word.replace('$', key),
    };
    call.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

/// `x` is `X` for an xhash, and empty for a native hash.
fn plant(client: &mut Client, key: &str, x: &str, with_deadlines: bool) {
    for field in FIELDS {
        let (pair, time) = field.split_once('@').unwrap_or((field, ""));
        let (name, value) = pair.split_once('=').unwrap();
        client.ok(format!("{x}HSET {key} {name} {value}"));
        if with_deadlines && !time.is_empty() {
            client.ok(spell(
                &format!("{x}HPEXPIREAT $ @{time} FIELDS 1 {name}"),
                key,
            ));
        }
    }
}

/// In the notation of [`FIELDS`].
fn fields(client: &mut Client, key: &str) -> Vec<String> {
    let all = client.ok(["XHGETALL", key]);
    let describe = |(name, value): (&Reply, &Reply)| {
        let (name, value) = (name.text(), value.text());
        match client.ints(["XHPEXPIRETIME", key, "FIELDS", "1", &name])[0] {
            -1 => format!("{name}={value}"),
            time => format!("{name}={value}@{}", time as f64 / TIME_UNIT as f64),
        }
    };
    sorted(all.pairs().into_iter().map(describe))
}

fn fields_after(changes: &str) -> Vec<String> {
    let name = |field: &str| field.split('=').next().map(String::from);
    let is_kept = |field: &&str| changes.split(' ').all(|change| name(change) != name(field));
    let written = changes.split(' ').filter(|change| change.contains('='));
    sorted(
        FIELDS
            .into_iter()
            .filter(is_kept)
            .chain(written)
            .map(String::from),
    )
}

#[test]
fn each_call_has_its_reply_changes_and_events_on_every_copy() {
    each_version(|version| {
        let mut copies = Copies::start(version);
        let client = &mut copies.client;
        for number in 0..CALLS.len() {
            plant(client, &format!("h{number}"), "X", true);
            client.ok(format!("XHSETEX h{number} PX 1 FIELDS 1 dead v"));
        }
        let_fields_expire();
        let mut subscriber = copies.primary.key_events();
        for (number, &(call, reply, changes, events)) in CALLS.iter().enumerate() {
            let key = &format!("h{number}");
            client.check(spell(call, key), reply);
            assert_eq!(fields(client, key), fields_after(changes), "{call}");
            // The expired field, and with it perhaps the key, may be reclaimed at any moment.
            let sent = subscriber.events();
            let names = sent.iter().map(|event| event.split_once(' ').unwrap().0);
            let names: Vec<_> = names
                .filter(|name| !["hexpired", "del"].contains(name))
                .collect();
            assert_eq!(names.join(" "), events, "{call}");
        }
        copies.assert_same();
    });
}

#[test]
fn a_native_hash_under_drop_in_answers_and_changes_as_an_xhash_does() {
    each_version(|version| {
        let mut server = version
            .server()
            .module_args("drop-in *")
            .config(xhash_testkit::AOF)
            .start();
        let replica = server.start_replica();
        let mut client = server.client();
        let mut keys = (0..).map(|number| format!("h{number}"));
        for &(call, reply, ..) in CALLS {
            // The server words the errors of its own commands.
            let has_twin =
                calls::native_names().contains(&&name_of(call)[1..]) && !reply.starts_with("-ERR");
            for with_deadlines in [false, true] {
                // Among equal deadlines either kind may evict any field.
                if call.contains("EVICT") && !with_deadlines {
                    continue;
                }
                let mut run = |call: &str, x: &str| {
                    let key = &keys.next().unwrap();
                    plant(&mut client, key, x, with_deadlines);
                    let is_native = x.is_empty() && (!with_deadlines || version.has_field_expiry());
                    assert_eq!(client.text(["XHTYPE", key]) == "hash", is_native);
                    (client.run(spell(call, key)), fields(&mut client, key))
                };
                let expected = run(call, "X");
                assert_eq!(run(call, ""), expected, "{call}");
                for x in ["", "X"].into_iter().filter(|_| has_twin) {
                    assert_eq!(run(&call[1..], x), expected, "{} on {x}HSET", &call[1..]);
                }
            }
        }
        server.assert_copies_answer_alike(&replica, &["DEBUG DIGEST"]);
    });
}

#[test]
fn a_key_with_no_live_field_is_missing_and_the_time_left_is_exact() {
    each_version(|version| {
        let server = xhash_testkit::start_without_timer(version);
        let mut client = server.client();
        for (number, (call, reply)) in [
            ("XHSETEX $ NX FIELDS 1 f v", "1"),
            ("XHSETEX $ XX GET FIELDS 1 d0 v", "[0, [nil]]"),
            ("XHGETEX $ EX 9 UNTIL d0 FIELDS 1 d1", "[nil]"),
            ("XHSPEND $ d0 v0", "-2"),
            ("XHEXPIREALL $ PERSIST", "0"),
            ("XHDELALL $", "0"),
        ]
        .into_iter()
        .enumerate()
        {
            client.fill_expired(&format!("expired{number}"), "d", 300);
            for key in [format!("expired{number}"), format!("missing{number}")] {
                client.check(spell(call, &key), reply);
                client.wait_for(["EXISTS", &key], if number == 0 { "1" } else { "0" });
            }
        }

        // The clock stands still in a transaction.
        let limit = "XHINCREX limits login UBOUND 1 EX 60 ENX WITHPTTL";
        let replies = client.transaction([limit, limit]).to_string();
        assert_eq!(replies, "[[1, 1, 60000], [1, 0, 60000]]");
    });
}
