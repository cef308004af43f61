//! Expired fields are reclaimed by the timer and on access. The tests watch this only through
//! commands that reclaim nothing themselves.

use xhash_testkit::{HASH_SIZES, args, each_version, now_ms, wait_past, wait_until};

#[test]
fn the_timer_removes_a_hash_whose_last_field_expires() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        let mut subscriber = server.key_events();
        client.ok("XHSETEX h PX 20 FIELDS 2 a 1 b 2");
        client.wait_for("DBSIZE", "0");
        assert_eq!(
            subscriber.events(),
            ["hset h", "hexpire h", "hexpired h", "del h"]
        );
        assert_eq!(client.info_int("xhash_expired_by_timer"), 2);
        assert_eq!(client.info_int("xhash_expired_by_access"), 0);
        client.wait_for_info("xhash_indexed_keys", 0);
    });
}

#[test]
fn a_new_or_earlier_deadline_arms_the_timer() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        let mut expired = 0;
        // Each key starts with no deadline, or with a distant one that has to be refiled.
        for first in ["", "EX 100000"] {
            for size in HASH_SIZES {
                for command in [
                    "XHSETEX h PX 5 FIELDS 1 f0 new",
                    "XHGETEX h PX 5 FIELDS 1 f0",
                    "XHPEXPIRE h 5 FIELDS 1 f0",
                ] {
                    client.fill("h", "f", size, first);
                    client.ok(command);
                    expired += 1;
                    client.wait_for_info("xhash_expired_by_timer", expired);
                    assert_eq!(client.int("XHLEN h"), size as i64 - 1);
                    client.ok("DEL h");
                }
            }
        }
    });
}

#[test]
fn no_field_is_reclaimed_before_its_deadline_or_left_after_it() {
    each_version(|version| {
        let server = version.server().module_args("active-expire no").start();
        let mut client = server.client();
        let mut rng = fastrand::Rng::with_seed(1);
        let mut deadlines = Vec::new();
        for db in [0, 9] {
            client.ok(args!["SELECT", db]);
            // A transaction has one clock, so each deadline can be read back before it passes.
            let replies = client.transaction((0..2000).flat_map(|field| {
                let key = if rng.bool() { 0 } else { rng.u32(1..300) };
                [
                    args![
                        "XHSETEX",
                        key,
                        "PX",
                        rng.u32(1..700),
                        "FIELDS",
                        1,
                        field,
                        "v"
                    ],
                    args!["XHPEXPIRETIME", key, "FIELDS", 1, field],
                ]
            }));
            deadlines.extend(replies.items().chunks(2).map(|pair| pair[1].ints()[0]));
        }
        client.ok("XHSET 0 lasting v");
        client.ok("XHCONFIG SET active-expire yes");
        wait_until("all fields are reclaimed", || {
            let reclaimed = client.info_int("xhash_expired_fields") as usize;
            let now = now_ms();
            assert!(reclaimed <= deadlines.iter().filter(|&&deadline| deadline < now).count());
            reclaimed == deadlines.len()
        });
        client.check("KEYS *", r#"["0"]"#);
        client.check("XHGETALL 0", r#"["lasting", "v"]"#);
        server.client().check("DBSIZE", "0");
    });
}

#[test]
fn a_deadline_that_was_moved_or_cleared_does_not_fire() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        for size in HASH_SIZES {
            client.ok("FLUSHALL");
            client.fill("h", "f", size, "");
            let expired = client.info_int("xhash_expired_fields");
            client.transaction([
                "XHSETEX h PX 10 FIELDS 5 slid 1 persisted 1 replaced 1 recreated 1 later 1",
                "XHGETEX h EX 1000 FIELDS 1 slid",
                "XHPERSIST h FIELDS 1 persisted",
                "XHSET h replaced 2",
                "XHDEL h recreated",
                "XHSETEX h KEEPTTL FIELDS 1 recreated 2",
                "XHPEXPIRE h 60 FIELDS 1 later",
            ]);
            client.wait_for_info("xhash_expired_fields", expired + 1);
            let read = "XHMGET h slid persisted replaced recreated later";
            client.check(read, r#"["1", "1", "2", "2", nil]"#);
        }
    });
}

#[test]
fn without_the_timer_only_access_reclaims() {
    each_version(|version| {
        let server = version.server().module_args("active-expire no").start();
        let mut client = server.client();
        for key in ["untouched", "read", "written", "deleted"] {
            client.fill_expired(key, "d", 1);
        }
        let mut subscriber = server.key_events();

        client.check("XHGET read d0", "nil");
        client.wait_for("EXISTS read", "0");
        assert_eq!(subscriber.events(), ["hexpired read", "del read"]);

        client.check("XHSET written d0 new", "1");
        assert_eq!(subscriber.events(), ["hexpired written", "hset written"]);

        client.check("XHDEL deleted d0", "0");
        assert_eq!(subscriber.events(), ["hexpired deleted", "del deleted"]);

        client.check("EXISTS untouched", "1");
        assert_eq!(client.info_int("xhash_expired_by_access"), 3);
        assert_eq!(client.info_int("xhash_expired_by_timer"), 0);

        client.ok("XHCONFIG SET active-expire yes");
        client.wait_for("EXISTS untouched", "0");
    });
}

#[test]
fn an_error_leaves_even_an_expired_field_alone() {
    each_version(|version| {
        let server = version.server().module_args("active-expire no").start();
        let mut client = server.client();
        client.ok("XHSET h live v");
        client.fill_expired("h", "d", 1);
        let digest = client.ok("DEBUG DIGEST");
        for command in [
            "XHINCRBY h d0 x",
            "XHINCRBYFLOAT h d0 inf",
            "XHSETEX h EX -1 FIELDS 1 d0 v",
            "XHEXPIRE h 10 FIELDS 2 d0",
        ] {
            client.error(command);
            assert_eq!(client.ok("DEBUG DIGEST"), digest, "after {command}");
        }
    });
}

#[test]
fn a_key_ttl_and_field_deadlines_are_independent() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        client.load(["XHSET h lasting v", "EXPIRE h 100000"]);
        client.fill("h", "d", 300, "PX 5");
        client.wait_for_info("xhash_expired_fields", 300);
        assert!(client.int("TTL h") > 90_000);
        client.check("XHTTL h FIELDS 1 lasting", "[-1]");

        client.load(["XHEXPIRE h 100000 FIELDS 1 lasting", "PEXPIRE h 5"]);
        wait_past(now_ms() + 5);
        client.check("XHGET h lasting", "nil");
        client.wait_for_info("xhash_indexed_keys", 0);
    });
}

#[test]
fn an_idle_server_does_not_tick_for_distant_deadlines() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        client.fill("h", "f", 3, "EX 100000");
        let (start, ticks) = (now_ms(), client.info_int("xhash_expire_ticks"));
        wait_past(start + 300);
        let ticks = client.info_int("xhash_expire_ticks") - ticks;
        // A slow heartbeat is allowed, to notice that the clock was set.
        assert!(ticks <= 2 + (now_ms() - start) / 100, "{ticks} ticks");
    });
}
