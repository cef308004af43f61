//! What a conversion keeps, what it refuses, and what replicas and the AOF get of it.

use std::collections::BTreeMap;
use xhash_testkit::{
    Client, Command, Field, HASH_SIZES, Server, Version, args, each_version, each_version_where,
    now_ms, wait_past, wait_until,
};

const FAR: i64 = 4_000_000_000_123;

/// The type of `h`, and each live field's value and deadline.
fn contents(server: &Server) -> (String, BTreeMap<Vec<u8>, Field>) {
    let mut client = server.client();
    let kind = client.text("TYPE h");
    let x = if kind == "hash" { "" } else { "X" };
    let all = client.ok(format!("{x}HGETALL h"));
    let pairs = all.pairs();
    let times = if kind == "hash" && !server.version().has_field_expiry() {
        vec![-1; pairs.len()]
    } else {
        let ask = |name: &[u8]| args![format!("{x}HPEXPIRETIME"), "h", "FIELDS", 1, name];
        let replies = client.pipeline(pairs.iter().map(|(name, _)| ask(name.bytes())));
        replies.iter().map(|reply| reply.ints()[0]).collect()
    };
    let fields = (pairs.iter().zip(times)).map(|((name, value), deadline)| {
        (
            name.bytes().to_vec(),
            Field {
                value: value.bytes().to_vec(),
                deadline,
            },
        )
    });
    (kind, fields.collect())
}

/// Odd bytes, a long value and, where the server can hold them, shared and distinct deadlines.
fn fill_native(server: &Server, count: usize) {
    let mut client = server.client();
    client.ok(args!["HSET", "h", b"\0\xff\r\n", "", "", "x".repeat(500)]);
    client.load((0..count).map(|n| args!["HSET", "h", format!("f{n}"), n]));
    if server.version().has_field_expiry() {
        let expire = |n| format!("HPEXPIREAT h {} FIELDS 1 f{n}", FAR + n as i64 % 7);
        client.load((1..count).map(expire));
    }
}

#[track_caller]
fn assert_key_expires_at(client: &mut Client, time: i64) {
    let (before, left, after) = (now_ms(), client.int("PTTL h"), now_ms());
    assert!((time - after..=time - before).contains(&left), "{left}");
}

#[test]
fn both_ways_keep_fields_deadlines_and_the_keys_ttl_on_replicas_and_in_the_aof() {
    each_version(|version| {
        let server = version.server().config("appendonly yes").start();
        let replica = server.start_replica();
        for count in [HASH_SIZES[0], 1500] {
            server.client().ok("FLUSHALL");
            fill_native(&server, count);
            server.client().check(args!["PEXPIREAT", "h", FAR], "1");
            let (_, fields) = contents(&server);
            assert_eq!(fields.len(), count + 2);
            for (direction, kind) in [("fromhash", "xhash-ttl"), ("TOHASH", "hash")] {
                let expected = (kind.to_owned(), fields.clone());
                let mut client = server.client();
                client.check(args!["XHCONVERT", "h", direction], "1");
                client.check(args!["XHCONVERT", "h", direction], "0");
                let indexed = kind != "hash" && version.has_field_expiry();
                client.wait_for_info("xhash_indexed_keys", u8::from(indexed));
                assert_eq!(contents(&server), expected);
                assert_key_expires_at(&mut client, FAR);
                replica.catch_up_with(&server);
                client.ok("DEBUG LOADAOF");
                for node in [&server, &replica] {
                    assert_eq!(contents(node), expected);
                    assert_key_expires_at(&mut node.client(), FAR);
                }
            }
        }
    });
}

#[test]
fn bad_calls_change_nothing() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        client.load(["SET s v", "HSET h f v"]);
        for direction in ["FROMHASH", "TOHASH", "FROMSET", "TOSET"] {
            client.check(args!["XHCONVERT", "missing", direction], "0");
            let error = client.error(args!["XHCONVERT", "s", direction]);
            assert!(error.starts_with("WRONGTYPE"), "{error}");
        }
        client.check("XHCONVERT h SIDEWAYS", "-ERR syntax error");
        for call in ["XHCONVERT", "XHCONVERT h", "XHCONVERT h FROMHASH more"] {
            client.check(
                call,
                "-ERR wrong number of arguments for 'xhconvert' command",
            );
        }
        client.check("TYPE h", "hash");
        client.check("DBSIZE", "2");
    });
}

#[test]
fn deadlines_are_not_dropped_on_a_server_that_cannot_hold_them() {
    each_version_where(
        |version| !version.has_field_expiry(),
        |version| {
            let server = version.server().module_args("active-expire no").start();
            let mut client = server.client();
            client.fill("h", "timed", 1, "EX 1000");
            client.fill_expired("h", "expired", 1);
            assert!(client.error("XHCONVERT h TOHASH").contains("cannot hold"));
            assert_eq!(client.info_int("xhash_expired_fields"), 0);
            client.check("XHPERSIST h FIELDS 1 timed0", "[1]");
            client.check("XHCONVERT h TOHASH", "1");
            client.check("HGETALL h", r#"["timed0", "v0"]"#);
        },
    );
}

#[test]
fn expired_fields_are_announced_and_logged_before_they_are_left_behind() {
    each_version(|version| {
        let settings = "active-expire no expiry-stream =expired";
        let server = version.server().module_args(settings).start();
        let replica = server.start_replica();
        let (mut client, mut events) = (server.client(), server.key_events());
        for count in HASH_SIZES {
            client.load(["FLUSHALL", "SET expired in-the-way", "XHSET h live v"]);
            client.fill_expired("h", "expired", count);
            client.fill_expired("gone", "expired", count);
            assert!(
                client
                    .error("XHCONVERT h TOHASH")
                    .contains("cannot be logged")
            );
            client.check("TYPE h", "xhash-ttl");
            client.ok("DEL expired");
            events.drain();

            client.check("XHCONVERT h TOHASH", "1");
            client.check("XHCONVERT gone TOHASH", "0");
            let mut seen = events.events();
            seen.retain(|event| !event.ends_with(" expired") && !event.starts_with("new "));
            assert_eq!(
                seen,
                ["hexpired h", "xhconvert h", "hexpired gone", "del gone"]
            );
            replica.catch_up_with(&server);
            for mut node in [server.client(), replica.client()] {
                node.check("HGETALL h", r#"["live", "v"]"#);
                node.check("EXISTS gone", "0");
                assert_eq!(node.int("XLEN expired"), 2 * count as i64);
            }
        }
        assert_eq!(client.info_int("xhash_stream_lost_fields"), 0);
    });
}

#[test]
fn expired_native_fields_stay_expired_and_live_ones_go_on_to_expire() {
    each_version_where(Version::has_field_expiry, |version| {
        let server = version.start();
        let replica = server.start_replica();
        let mut client = server.client();
        client.load([
            "DEBUG SET-ACTIVE-EXPIRE 0",
            "HSET h expired 1 live 2",
            "HSET gone expired 1",
        ]);
        client.load([
            "HPEXPIRE h 1 FIELDS 1 expired",
            "HPEXPIRE gone 1 FIELDS 1 expired",
        ]);
        wait_past(now_ms() + 1);
        client.check("XHCONVERT h FROMHASH", "1");
        client.check("XHCONVERT gone FROMHASH", "0");
        let brief = [
            "HSET brief f v",
            "HPEXPIRE brief 20 FIELDS 1 f",
            "XHCONVERT brief FROMHASH",
        ];
        assert_eq!(client.transaction(brief).to_string(), "[1, [1], 1]");
        client.wait_for("DBSIZE", "1");
        replica.catch_up_with(&server);
        for mut node in [client, replica.client()] {
            node.check("XHGETALL h", r#"["live", "2"]"#);
            node.check("DBSIZE", "1");
        }
    });
}

#[test]
fn a_lagging_replica_does_not_look_at_its_clock() {
    each_version(|version| {
        let server = version.start();
        let replica = server.start_replica();
        let mut commands = vec!["HSET h f v", "PEXPIRE h 200"];
        if version.has_field_expiry() {
            commands.push("HPEXPIRE h 200 FIELDS 1 f");
        }
        commands.extend([
            "XHCONVERT h FROMHASH",
            "XHCONVERT h TOHASH",
            "XHCONVERT h FROMHASH",
        ]);
        commands.extend(["XHPERSIST h FIELDS 1 f", "PERSIST h"]);
        replica.suspend();
        server.client().transaction(commands);
        wait_past(now_ms() + 200);
        replica.resume();
        replica.catch_up_with(&server);
        assert_eq!(contents(&replica), contents(&server));
        replica.client().check("XHGET h f", r#""v""#);
        replica.client().check("TTL h", "-1");
    });
}

#[test]
fn a_newer_replica_follows_and_no_command_grows_with_the_hash() {
    let (Some(old), Some(new)) = (Version::named("redis-6.2"), Version::native()) else {
        return;
    };
    let (server, replica) = (old.start(), new.start());
    replica.follow(&server);
    let mut client = server.client();
    client.load((0..40).map(|n| args!["HSET", "h", n, "x".repeat(200_000)]));
    replica.catch_up_with(&server);
    for (direction, writer) in [("FROMHASH", "XHSET"), ("TOHASH", "HSET")] {
        client.check(args!["XHCONVERT", "h", direction], "1");
        replica.catch_up_with(&server);
        assert!(contents(&replica) == contents(&server));
        let field = format!("cmdstat_{}", writer.to_lowercase());
        let calls = if writer == "HSET" { 40 + 7 } else { 7 };
        let stats = replica.client().info(&field);
        assert!(stats.starts_with(&format!("calls={calls},")), "{stats}");
    }
}

#[test]
fn only_a_conversion_disturbs_watch() {
    each_version(|version| {
        let server = version.start();
        let (mut client, mut watcher) = (server.client(), server.client());
        client.ok("HSET h f v");
        for (direction, aborts) in [("TOHASH", false), ("FROMHASH", true), ("TOHASH", true)] {
            watcher.ok("WATCH h");
            client.check(
                args!["XHCONVERT", "h", direction],
                u8::from(aborts).to_string(),
            );
            let reply = watcher.transaction([Command::from("PING")]);
            assert_eq!(reply.to_string() == "nil-array", aborts);
        }
    });
}

#[test]
fn a_key_converts_while_its_slot_migrates() {
    each_version(|version| {
        let cluster = version.server().start_cluster(2, 0);
        let (owner, slot) = (cluster.owner("h"), cluster.slot("h"));
        let server = &cluster.nodes[owner];
        fill_native(server, 3);
        let before = contents(server);
        let mut client = server.client();
        cluster.open_slot(slot, owner, 1 - owner);
        client.check("XHCONVERT h FROMHASH", "1");
        client.check("XHCONVERT h TOHASH", "1");
        assert_eq!(contents(server), before);
    });
}

#[test]
fn a_deadline_that_cannot_be_read_or_held_stops_the_conversion() {
    each_version_where(Version::has_field_expiry, |version| {
        let server = version.server().config("rename-command HPEXPIRETIME \"\"");
        let server = server.start();
        let mut client = server.client();
        client.load(["HSET h f v", "HEXPIRE h 1000 FIELDS 1 f"]);
        assert!(
            client
                .error("XHCONVERT h FROMHASH")
                .contains("HPEXPIRETIME")
        );
        client.check("TYPE h", "hash");
    });
    // Redis has the same latest deadline as xhash.
    each_version_where(Version::is_valkey, |version| {
        let server = version.start();
        let mut client = server.client();
        client.load(["HSET h f v", "HPEXPIREAT h 99999999999999 FIELDS 1 f"]);
        assert!(client.error("XHCONVERT h FROMHASH").contains("later than"));
        client.check("TYPE h", "hash");
    });
}

#[test]
fn a_converted_key_keeps_its_ttl_to_the_millisecond() {
    each_version(|version| {
        let server = version.start();
        let (mut client, time) = (server.client(), now_ms() + 9_000_000);
        client.load(["HSET h a 1", &*format!("PEXPIREAT h {time}")]);
        client.load(["XHCONVERT h FROMHASH", "XHCONVERT h TOHASH"].repeat(10_000));
        // Redis 6 can only tell the time left, which is exact if no millisecond ended meanwhile.
        let mut found = 0;
        wait_until("a reading falls within one millisecond", || {
            let before = now_ms();
            found = before + client.int("PTTL h");
            before == now_ms()
        });
        assert_eq!(found, time);
    });
}
