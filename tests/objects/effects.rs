//! What the object commands send to replicas, the AOF, subscribers and watchers.

use std::collections::BTreeSet;
use std::fs;

use fastrand::Rng;
use xhash_testkit::{each_version, now_ms, wait_past};

fn random_write(rng: &mut Rng) -> String {
    let key = rng.u8(..4);
    let mut pick = |choices: &[&'static str]| choices[rng.usize(..choices.len())];
    let path = pick(&[
        "$",
        "a",
        "a",
        "a[0]",
        "a[0]",
        "a[2]",
        "a[-1]",
        "a[1].b",
        "b.c",
        r#"["b.c"]"#,
    ]);
    let json = pick(&[
        "1",
        r#""1""#,
        "{}",
        "[]",
        r#"[1,{"b":2,"c":[3]},4]"#,
        r#"{"a":[5,6],"b":{"c":7}}"#,
    ]);
    let mode = pick(&["", "", "NX", "XX", "INSERT"]);
    let time = pick(&["EX 3600", "PX 7200000", "PX 2", "PXAT 1"]);
    match pick(&[
        "set", "set", "keep", "timed", "timed", "del", "expire", "persist",
    ]) {
        "set" => format!("XHOBJSET {key} '{path}' '{json}' {mode}"),
        "keep" => format!("XHOBJSET {key} '{path}' '{json}' {mode} KEEPTTL"),
        "timed" => format!("XHOBJSET {key} '{path}' '{json}' {mode} {time}"),
        "del" => format!("XHOBJDEL {key} '{path}'"),
        "expire" => format!("XHOBJEXPIRE {key} '{path}' {time}"),
        _ => format!("XHOBJEXPIRE {key} '{path}' PERSIST"),
    }
}

#[test]
fn replicas_and_the_aof_get_plain_field_effects() {
    each_version(|version| {
        let mut primary = version.server().config("appendonly yes").start();
        let replica = primary.start_replica();
        let mut client = primary.client();
        let rng = &mut Rng::with_seed(6);
        let long_array = format!("[{}0]", "0,".repeat(2000));
        client.ok(["XHOBJSET", "long", "$", &long_array, "EX", "3600"]);
        client.ok("XHOBJSET long [1] 1 INSERT");
        client.ok("XHOBJDEL long [0]");

        for _ in 0..20 {
            // The replica applies each batch late, after its short deadlines have passed.
            replica.suspend();
            let replies = client.pipeline((0..100).map(|_| random_write(rng)));
            assert!(replies.iter().filter(|reply| reply.is_error()).count() < 90);
            wait_past(now_ms() + 2);
            replica.resume();
            replica.catch_up_with(&primary);
            replica.snapshot().assert_same(&primary.snapshot());
        }

        let mut reader = replica.client();
        for key in ["0", "1", "2", "3", "long"] {
            reader.check(["XHOBJGET", key], client.ok(["XHOBJGET", key]).to_string());
        }
        assert!(reader.error("XHOBJDEL long $").starts_with("READONLY"));

        let before = primary.snapshot();
        primary.restart();
        primary.snapshot().assert_same(&before);
        let aof = fs::read_to_string(primary.first_aof()).unwrap();
        let commands: BTreeSet<_> = aof
            .lines()
            .filter(|line| line.to_uppercase().starts_with("XH"))
            .collect();
        assert_eq!(
            commands,
            ["XHDEL", "XHPERSIST", "XHPEXPIREAT", "XHSET", "XHSETEX"].into()
        );
    });
}

#[test]
fn replacing_every_field_keeps_the_key_and_its_ttl() {
    each_version(|version| {
        let primary = version.start();
        let replica = primary.start_replica();
        let mut client = primary.client();
        client.ok("XHOBJSET k a 1");
        client.ok("EXPIRE k 3600");
        for write in [
            "XHOBJSET k $ [1]",
            "XHOBJDEL k [0]",
            "XHOBJSET k [0] 1 INSERT EX 3600",
        ] {
            client.check(write, "1");
            replica.catch_up_with(&primary);
            assert!(client.int("TTL k") > 0, "{write}");
            assert!(replica.client().int("TTL k") > 0, "{write}");
        }
    });
}

#[test]
fn only_a_change_is_announced_and_breaks_a_watch() {
    let steps: &[(&str, &[&str])] = &[
        ("XHOBJSET k a [1,2,3]", &["hset"]),
        ("XHOBJSET k a 1 NX", &[]),
        ("XHOBJSET k b 1 XX", &[]),
        ("XHOBJGET k", &[]),
        ("XHOBJDEL k b", &[]),
        ("XHOBJEXPIRE k b EX 3600", &[]),
        ("XHOBJEXPIRE k a PERSIST", &[]),
        ("XHOBJEXPIRE k a EX 3600", &["hexpire"]),
        ("XHOBJSET k a [4,5,6] KEEPTTL", &["hset"]),
        ("XHOBJEXPIRE k a PERSIST", &["hpersist"]),
        ("XHOBJDEL k a[2]", &["hdel"]),
        ("XHOBJDEL k a[0]", &["hset", "hdel"]),
        ("XHOBJSET k b [1,2] EX 3600", &["hset", "hexpire"]),
        ("XHOBJSET k b 1", &["hset", "hdel"]),
        ("XHOBJEXPIRE k b PXAT 1", &["hdel"]),
        ("XHOBJDEL k $", &["hdel", "del"]),
    ];
    each_version(|version| {
        let server = version.start();
        let (mut client, mut watcher) = (server.client(), server.client());
        let mut subscriber = server.key_events();
        for (command, events) in steps {
            watcher.ok("WATCH k");
            client.ok(*command);
            let expected: Vec<_> = events.iter().map(|event| format!("{event} k")).collect();
            assert_eq!(subscriber.events(), expected, "{command}");
            assert_eq!(
                watcher.transaction(["PING"]).is_nil(),
                !events.is_empty(),
                "{command}"
            );
        }
    });
}

#[test]
fn out_of_memory_only_setting_is_refused() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        client.ok("XHOBJSET k $ [1,2]");
        client.ok("CONFIG SET maxmemory 1");
        assert!(client.error("XHOBJSET k [0] 0").starts_with("OOM"));
        client.check("XHOBJEXPIRE k $ EX 3600", "2");
        client.check("XHOBJDEL k [0]", "1");
        client.check("XHOBJGET k", r#""[2]""#);
    });
}

#[test]
fn a_shift_over_an_expired_element_logs_it_or_is_refused_whole() {
    each_version(|version| {
        let settings = "active-expire no expiry-stream k=log";
        let server = version.server().module_args(settings).start();
        let mut client = server.client();
        client.ok("SET log not-a-stream");
        client.ok("XHOBJSET k $ [0,1,2]");
        client.ok("XHOBJEXPIRE k [1] PX 20");
        wait_past(now_ms() + 20);

        assert!(client.error("XHOBJSET k [0] 9 INSERT").contains("stream"));
        assert_eq!(client.text("XHOBJGET k"), "[0,null,2]");

        let replies = client.transaction(["DEL log", "XHOBJSET k [0] 9 INSERT"]);
        assert_eq!(replies.ints(), [1, 1]);
        assert_eq!(client.text("XHOBJGET k"), "[9,0,null,2]");
        let entries = client.ok("XRANGE log - +");
        assert_eq!(entries.items().len(), 1);
        let entry = entries.items()[0].items()[1].texts();
        assert_eq!(entry[..6], ["key", "k", "field", "[1]", "value", "1"]);
    });
}
