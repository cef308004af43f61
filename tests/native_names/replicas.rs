//! The native names on replicas.

use xhash_testkit::{Builder, Version, args, each_profile, each_profile_where, now_ms, wait_past};

use crate::{FAR, drop_in, plant_native};

#[test]
fn a_replica_serves_reads_and_refuses_writes() {
    each_profile(|version| {
        let (server, replica) = (drop_in(version).start(), drop_in(version).start());
        let mut client = server.client();
        plant_native(&mut client, "user:old", "f v");
        client.ok(format!("HSETEX user:new EXAT {FAR} FIELDS 1 f v"));
        replica.follow(&server);
        let mut client = replica.client();
        for (key, time) in [("user:old", "-1"), ("user:new", FAR)] {
            client.check(args!["HGETALL", key], r#"["f", "v"]"#);
            client.check(
                args!["HEXPIRETIME", key, "FIELDS", 1, "f"],
                format!("[{time}]"),
            );
            for write in [
                args!["HSET", key, "f", 1],
                args!["HEXPIRE", key, 9, "FIELDS", 1, "f"],
            ] {
                assert!(client.error(write).starts_with("READONLY"));
            }
        }
    });
}

#[test]
fn a_replicas_own_setting_does_not_reinterpret_its_primary() {
    each_profile(|version| {
        let server = version.start();
        let replica = drop_in(version).config("appendonly yes").start();
        replica.follow(&server);
        let second = drop_in(version).start();
        second.follow(&replica);
        let mut client = server.client();
        client.load(["HSET user:1 a 1 b 2", "HINCRBY user:1 a 1", "HDEL user:1 b"]);
        client.transaction(["HMSET user:2 a 1", "HSETNX user:2 b 2", "XHSET user:3 a 1"]);
        client.ok([
            "EVAL",
            "return redis.call('HSET', KEYS[1], 'a', 1)",
            "1",
            "cart:1",
        ]);
        client.ok("XHCONVERT user:3 TOHASH");
        if version.has_field_expiry() {
            client.ok(format!("HEXPIREAT user:1 {FAR} FIELDS 1 a"));
        }
        let digest = client.ok("DEBUG DIGEST");
        for node in [&replica, &second] {
            node.catch_up_with(&server);
            assert_eq!(node.client().ok("DEBUG DIGEST"), digest);
        }
        let mut client = replica.client();
        client.wait_for_info("aof_rewrite_in_progress", 0);
        client.load(["REPLICAOF NO ONE", "DEBUG LOADAOF"]);
        assert_eq!(client.ok("DEBUG DIGEST"), digest);
    });
}

#[test]
fn a_lagging_replica_ends_the_same_with_or_without_the_setting() {
    each_profile_where(Version::has_field_expiry, |version| {
        // No digests are compared: Redis loses this native field when it replays its AOF, with or
        // without the module.
        let server = version.server().start_alone();
        let replicas = [version.server(), drop_in(version)].map(Builder::start_alone);
        for replica in &replicas {
            replica.follow(&server);
            replica.suspend();
        }
        server.client().transaction([
            "HSET user:1 f 1 g 1",
            "PEXPIRE user:1 50",
            "HPEXPIRE user:1 50 FIELDS 1 f",
            "HINCRBY user:1 g 1",
            "HPERSIST user:1 FIELDS 1 f",
            "PERSIST user:1",
        ]);
        wait_past(now_ms() + 50);
        let [plain, with_setting] = replicas.map(|replica| {
            replica.resume();
            replica.catch_up_with(&server);
            replica.client().ok("HMGET user:1 f g")
        });
        assert_eq!(with_setting, plain);
    });
}

#[test]
fn a_read_on_a_writable_replica_leaves_an_expired_key_to_the_primary() {
    each_profile(|version| {
        let server = drop_in(version).start();
        let replica = drop_in(version).config("replica-read-only no").start();
        replica.follow(&server);
        let mut client = server.client();
        client.ok("DEBUG SET-ACTIVE-EXPIRE 0");
        client.transaction(["HSET user:1 f v", "PEXPIRE user:1 50"]);
        replica.catch_up_with(&server);
        wait_past(now_ms() + 50);
        let mut reader = replica.client();
        reader.check("HGET user:1 f", "nil");
        reader.check("DBSIZE", "1");
    });
}
