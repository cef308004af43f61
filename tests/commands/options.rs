//! The options that native hashes lack (`MAXFIELDS`, `EVICT`, conditions and `WITHPTTL`), and how
//! writes with them reach replicas and the AOF.

use xhash_testkit::{AOF, HASH_SIZES, Reply, Server, each_version, now_ms, sorted};

/// In Unix milliseconds, the year 2100.
const FAR: i64 = 4_102_444_800_000;

#[test]
fn maxfields_counts_only_live_fields_and_lets_a_refresh_pass() {
    each_version(|version| {
        for size in HASH_SIZES {
            let server = version.server().module_args("active-expire no").start();
            let mut client = server.client();
            client.fill("h", "f", size, "EX 1000");
            client.fill_expired("h", "expired", size);
            let cap = format!("XHSETEX h MAXFIELDS {}", size + 1);
            let replies = client.transaction([
                format!("{cap} FIELDS 2 a 1 b 1"),
                format!("{cap} FIELDS 2 a 1 a 2"),
                format!("{cap} FIELDS 1 expired0 1"),
                format!("{cap} FIELDS 2 f0 new b 1"),
                "XHSETEX h MAXFIELDS 1 FIELDS 1 f1 new".into(),
                "XHSETEX h MAXFIELDS 1 FIELDS 2 f1 x f2 x".into(),
            ]);
            assert_eq!(replies.ints(), [0, 1, 0, 0, 1, 0]);
            client.check("XHMGET h a b f0 f1", r#"["2", nil, "v0", "new"]"#);
            assert_eq!(client.int("XHLEN h"), size as i64 + 1);
        }
    });
}

#[test]
fn evict_takes_the_other_fields_that_expire_soonest_and_those_with_no_deadline_last() {
    each_version(|version| {
        let server = version.start();
        let (mut client, mut events) = (server.client(), server.key_events());
        for size in HASH_SIZES {
            client.ok("DEL h");
            client.ok("XHSET h lasting v");
            client.load(
                (0..size).map(|n| format!("XHSETEX h PXAT {} FIELDS 1 f{n} v", FAR + n as i64)),
            );
            events.drain();

            let cap = format!("XHSETEX h MAXFIELDS {} EVICT", size + 1);
            client.check(format!("{cap} EX 1000 FIELDS 2 f0 v a v"), r#"[1, ["f1"]]"#);
            assert_eq!(events.events(), ["hset h", "hexpire h", "hdel h"]);
            client.check(format!("{cap} KEEPTTL FIELDS 1 a w"), "[1, []]");
            client.check(format!("{cap} FNX FIELDS 2 a v b v"), "[0, []]");
            client.check("XHSETEX h MAXFIELDS 1 EVICT FIELDS 2 b v c v", "[0, []]");

            let reply = client.ok("XHSETEX h MAXFIELDS 2 EVICT EX 1000 FIELDS 1 b v");
            assert_eq!(reply.items()[1].items().len(), size);
            assert_eq!(sorted(client.ok("XHKEYS h").texts()), ["b", "lasting"]);
            client.check(
                "XHSETEX h MAXFIELDS 1 EVICT FIELDS 1 c v",
                r#"[1, ["b", "lasting"]]"#,
            );
        }
    });
}

#[test]
fn xhgetex_moves_a_deadline_only_under_its_condition_and_returns_values_either_way() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        let (early, new, late) = (FAR - 1, FAR, FAR + 1);
        for (options, deadlines) in [
            (format!("PXAT {new} NX"), [early, late, new]),
            (format!("XX PXAT {new}"), [new, new, -1]),
            (format!("PXAT {new} gt"), [new, late, -1]),
            (format!("PXAT {new} LT"), [early, new, new]),
            ("PXAT 1 GT".into(), [early, late, -1]),
            ("PXAT 1 XX".into(), [-2, -2, -1]),
        ] {
            client.ok(format!("XHSETEX h PXAT {early} FIELDS 1 a 1"));
            client.ok(format!("XHSETEX h PXAT {late} FIELDS 1 b 2"));
            client.ok("XHSET h c 3");
            client.check(
                format!("XHGETEX h {options} FIELDS 4 a b c d"),
                r#"["1", "2", "3", nil]"#,
            );
            assert_eq!(
                client.ints("XHPEXPIRETIME h FIELDS 3 a b c"),
                deadlines,
                "{options}"
            );
        }
    });
}

#[test]
fn withpttl_gives_each_live_field_as_a_triple_in_both_protocols() {
    each_version(|version| {
        for (connect, size) in [Server::client, Server::client3]
            .into_iter()
            .zip(HASH_SIZES)
        {
            let server = version.server().module_args("active-expire no").start();
            let mut client = connect(&server);
            client.check("XHGETALL h WITHPTTL", "[]");
            client.fill("h", "f", size, &format!("PXAT {FAR}"));
            client.ok("XHPERSIST h FIELDS 1 f0");
            client.fill_expired("h", "expired", 2);

            let started = now_ms();
            let replies =
                client.transaction(["XHGETALL h withpttl", "XHSCAN h 0 COUNT 1000 WITHPTTL"]);
            let left = FAR - now_ms()..=FAR - started;
            for list in [&replies.items()[0], &replies.items()[1].items()[1]] {
                let describe = |triple: &Reply| {
                    let [name, value, pttl] = triple.items() else {
                        panic!("{triple} is no triple")
                    };
                    let is_right = if name.text() == "f0" {
                        pttl.int() == -1
                    } else {
                        left.contains(&pttl.int())
                    };
                    assert!(is_right, "{triple}");
                    format!("{} {}", name.text(), value.text())
                };
                let expected = sorted((0..size).map(|n| format!("f{n} v{n}")));
                assert_eq!(sorted(list.items().iter().map(describe)), expected);
            }
        }
    });
}

#[test]
fn a_refused_or_malformed_write_changes_announces_and_replicates_nothing() {
    each_version(|version| {
        let primary = version
            .server()
            .config("repl-ping-replica-period 3600")
            .start();
        let _replica = primary.start_replica();
        let mut client = primary.client();
        client.ok("XHSETEX h EX 1000 FIELDS 2 f 5 g x");
        let (mut events, mut watcher) = (primary.key_events(), primary.client());
        let mut observer = primary.client();
        let mut state = || {
            let counters = ["master_repl_offset", "rdb_changes_since_last_save"];
            (
                observer.ok("DEBUG DIGEST"),
                counters.map(|name| observer.info(name)),
            )
        };
        let before = state();
        watcher.ok("WATCH h missing");
        #[rustfmt::skip]
        let refusals = [
            ("XHSETEX h IFEQ 6 FIELDS 1 f 7", "0"),
            ("XHSETEX h IFNE 5 EX 5 FIELDS 1 f 7", "0"),
            ("XHSETEX missing IFEQ '' FIELDS 1 f 7", "0"),
            ("XHDELEX h f IFEQ 6", "0"),
            ("XHDELEX h f IFNE 5", "0"),
            ("XHDELEX missing f IFNE 5", "0"),
            ("XHINCREX h f UBOUND 5 EX 5", "[5, 0]"),
            ("XHINCREX missing f LBOUND 2", "[0, 0]"),
            ("XHSETEX h MAXFIELDS 2 FIELDS 2 f 6 new 1", "0"),
            ("XHSETEX h MAXFIELDS 1 EVICT IFEQ 1 FIELDS 1 new 1", "[0, []]"),
            ("XHSETEX missing MAXFIELDS 1 EVICT FIELDS 2 a 1 b 2", "[0, []]"),
            ("XHGETEX h EX 5 GT FIELDS 1 f", r#"["5"]"#),
            ("XHSETEX h IFEQ 5 FXX FIELDS 1 f 7", "-ERR IFEQ and IFNE cannot be used with FNX or FXX"),
            ("XHSETEX h IFEQ 5 FIELDS 2 f 7 g 7", "-ERR IFEQ and IFNE take exactly one field"),
            ("XHSETEX h IFEQ 5 IFNE 6 FIELDS 1 f 7", "-ERR syntax error"),
            ("XHSETEX h EVICT FIELDS 1 f 7", "-ERR EVICT requires MAXFIELDS"),
            ("XHSETEX h MAXFIELDS 0 FIELDS 1 f 7", "-ERR MAXFIELDS must be a positive integer"),
            ("XHSETEX h FIELDS 1 f 7 MAXFIELDS", "-ERR MAXFIELDS must be a positive integer"),
            ("XHGETEX h PERSIST XX FIELDS 1 f", "-ERR NX, XX, GT and LT require EX, PX, EXAT or PXAT"),
            ("XHGETEX h EX 5 XX LT FIELDS 1 f", "-ERR Multiple condition flags specified"),
            ("XHINCREX h g EX 5", "-ERR value is not an integer or out of range"),
            ("XHSCAN h 0 WITHPTTL NOVALUES", "-ERR NOVALUES and WITHPTTL cannot be used together"),
        ];
        for (command, reply) in refusals {
            client.check(command, reply);
            assert_eq!(state(), before, "{command}");
        }
        assert_eq!(events.events(), [""; 0]);
        assert_eq!(watcher.transaction(["PING"]).to_string(), "[PONG]");

        client.check("XHDELEX h f IFEQ 5", "1");
        assert_ne!(state().1[0], before.1[0]);
    });
}

#[test]
fn conditional_and_capped_writes_give_a_replica_and_the_aof_the_same_fields_and_key_ttl() {
    each_version(|version| {
        let mut primary = version.server().config(AOF).start();
        let replica = primary.start_replica();
        let mut client = primary.client();
        let writes = [
            ("XHSETEX $ IFEQ v0 EX 2000 FIELDS 1 f0 rotated", "1"),
            ("XHSETEX $ IFNE v0 PX 2000000 FIELDS 1 new v", "1"),
            ("XHDELEX $ f0 IFEQ v0", "1"),
            ("XHDELEX $ f0 IFNE other", "1"),
            (
                "XHINCREX $ n BYINT 9 UBOUND 5 SATURATE EX 2000 ENX",
                "[5, 5]",
            ),
            ("XHINCREX $ n BYFLOAT 0.1 PERSIST", r#"["0.1", "0.1"]"#),
            ("XHGETEX $ EX 2000 GT FIELDS 1 f0", r#"["v0"]"#),
            ("XHSETEX $ MAXFIELDS 301 EX 2000 FIELDS 1 new v", "1"),
            (
                "XHSETEX $ MAXFIELDS 1 EVICT EX 2000 FIELDS 1 new v",
                "[1, [",
            ),
        ];
        let mut questions = vec!["DEBUG DIGEST".to_owned()];
        for (number, (write, reply)) in writes.into_iter().enumerate() {
            for size in HASH_SIZES {
                let key = format!("h{number}:{size}");
                client.fill(&key, "f", size, "EX 1000");
                client.ok(format!("EXPIRE {key} 5000"));
                let before = client.ok("DEBUG DIGEST");
                let found = client.ok(write.replace('$', &key)).to_string();
                assert!(found.starts_with(reply), "{write} replied {found}");
                assert_ne!(client.ok("DEBUG DIGEST"), before, "{write}");
                questions.push(format!("XHPEXPIRETIME {key} FIELDS 3 f0 n new"));
                questions.push(format!(
                    "EVAL 'return redis.call(\"TTL\", KEYS[1]) > 0' 1 {key}"
                ));
            }
        }
        let questions: Vec<_> = questions.iter().map(String::as_str).collect();
        primary.assert_copies_answer_alike(&replica, &questions);
    });
}
