//! Where `rename-command` has taken a command, xhash works without it or refuses, and says so at load.

use crate::support::{AOF, logging};
use xhash_testkit::{
    Builder, Server, Version, each_version, each_version_where, now_ms, wait_until,
};

fn without(builder: Builder, commands: &[&str]) -> Builder {
    let lines: Vec<_> = commands
        .iter()
        .map(|name| format!("rename-command {name} \"\""))
        .collect();
    builder.config(lines.join("\n"))
}

/// A primary with an AOF and its replica, both without these commands. The last must be logged.
fn pair(version: &'static Version, commands: &[&str]) -> (Server, Server) {
    let [primary, replica] =
        [(); 2].map(|()| without(version.server().config(AOF), commands).start());
    replica.follow(&primary);
    let warning = format!("xhash: {} is renamed", commands[commands.len() - 1]);
    assert!(primary.log().contains(&warning), "{warning}");
    (primary, replica)
}

#[track_caller]
fn assert_copies_agree(mut primary: Server, replica: &Server) {
    let digest = primary.client().ok("DEBUG DIGEST");
    assert_eq!(primary.client().info_int("xhash_failed_calls"), 0);
    replica.catch_up_with(&primary);
    assert_eq!(
        replica.client().ok("DEBUG DIGEST"),
        digest,
        "on the replica"
    );
    primary.restart();
    assert_eq!(
        primary.client().ok("DEBUG DIGEST"),
        digest,
        "after a restart"
    );
}

#[test]
fn nothing_is_logged_where_nothing_is_renamed() {
    each_version(|version| assert!(!version.start().log().contains("xhash: ")));
}

#[test]
fn a_conversion_uses_another_command_where_there_is_one() {
    each_version(|version| {
        for (renamed, set) in [("UNLINK", "HSET"), ("HSET", "HMSET")] {
            let (primary, replica) = pair(version, &[renamed]);
            let mut client = primary.client();
            client.load([&*format!("{set} h a 1"), "XHSET x a 1"]);
            client.check("XHCONVERT h FROMHASH", "1");
            client.check("XHCONVERT x TOHASH", "1");
            client.load(["XHSET h b 2", &*format!("{set} x b 2")]);
            assert_copies_agree(primary, &replica);
        }
    });
}

#[test]
fn a_conversion_that_could_not_be_replicated_is_refused() {
    each_version(|version| {
        for (renamed, directions) in [
            (&["UNLINK", "DEL"][..], &["h FROMHASH", "x TOHASH"][..]),
            (&["HSET", "HMSET"], &["x TOHASH"]),
            (&["HSCAN"], &["h FROMHASH"]),
        ] {
            let (primary, replica) = pair(version, renamed);
            let mut client = primary.client();
            client.load(["HSETNX h a 1", "XHSET x a 1"]);
            let digest = client.ok("DEBUG DIGEST");
            for direction in directions {
                let error = client.error(format!("XHCONVERT {direction}"));
                assert!(error.contains(renamed[0]), "{error}");
            }
            assert_eq!(client.ok("DEBUG DIGEST"), digest);
            assert_copies_agree(primary, &replica);
        }
    });
}

#[test]
fn without_pexpireat_only_a_key_with_no_ttl_is_converted() {
    each_version(|version| {
        let (primary, replica) = pair(version, &["PEXPIREAT"]);
        let mut client = primary.client();
        client.load(["HSET h a 1", "XHSET x a 1"]);
        for (key, direction) in [("h", "FROMHASH"), ("x", "TOHASH")] {
            let (payload, timed) = (client.ok(["DUMP", key]), format!("timed-{key}"));
            client.ok(xhash_testkit::args![
                "RESTORE",
                timed,
                9_000_000_000_000_i64,
                payload.bytes(),
                "ABSTTL"
            ]);
            assert!(
                client
                    .error(["XHCONVERT", &timed, direction])
                    .contains("PEXPIREAT")
            );
            client.check(["XHCONVERT", key, direction], "1");
        }
        assert_copies_agree(primary, &replica);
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

#[test]
fn native_deadlines_that_cannot_be_read_or_set_are_not_dropped() {
    each_version_where(Version::has_field_expiry, |version| {
        let (primary, replica) = pair(version, &["HTTL", "HPEXPIRETIME"]);
        primary
            .client()
            .load(["HSET h a 1", "HEXPIRE h 9000 FIELDS 1 a"]);
        assert!(
            primary
                .client()
                .error("XHCONVERT h FROMHASH")
                .contains("HPEXPIRETIME")
        );
        assert_copies_agree(primary, &replica);

        let (primary, replica) = pair(version, &["HPEXPIREAT"]);
        primary.client().ok("XHSETEX x EX 9000 FIELDS 1 a 1");
        assert!(
            primary
                .client()
                .error("XHCONVERT x TOHASH")
                .contains("HPEXPIREAT")
        );
        assert_copies_agree(primary, &replica);
    });
}

#[test]
fn the_stream_needs_only_xadd() {
    each_version(|version| {
        for renamed in [&["EXISTS"][..], &["EXISTS", "XTRIM", "XLEN"]] {
            let cluster =
                without(logging(version, "expiry-stream-maxlen 100"), renamed).start_cluster(1, 0);
            let mut client = cluster.nodes[0].client();
            client.fill("user:1", "f", 1000, "PX 1");
            client.wait_for_info("xhash_stream_entries", 1000);
            let stream = client.ok("KEYS *").texts().concat();
            assert!((100..=200).contains(&client.ok(["XRANGE", &stream, "-", "+"]).items().len()));
        }
    });
}

#[test]
fn without_xadd_fields_bound_for_the_stream_are_kept() {
    each_version(|version| {
        let server = without(logging(version, ""), &["XADD"]).start();
        assert!(server.log().contains("xhash: XADD is renamed"));
        let mut client = server.client();
        client.fill_dead("user:1", "f", 3);
        client.wait_for_info("xhash_expire_waiting_keys", 1);
        assert!(client.error("XHSET user:1 f0 new").contains("XADD"));
        assert_eq!(client.info_int("xhash_expired_fields"), 0);
    });
}
