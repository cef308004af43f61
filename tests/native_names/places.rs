//! Transactions, scripts, replicas, the AOF and clusters.

use xhash_testkit::{
    Builder, Hardened, Server, Version, args, each_profile, each_profile_where, now_ms, wait_past,
};

use crate::{drop_in, plant_native};

const FAR: &str = "4000000000";

#[test]
fn a_key_may_change_type_between_queueing_and_exec() {
    each_profile(|version| {
        let server = drop_in(version).start();
        let (mut client, mut other) = (server.client(), server.client());
        client.ok("HSET user:1 n 1");
        client.load([
            "MULTI",
            "HINCRBY user:1 n 1",
            "HEXPIRE user:1 100 FIELDS 1 n",
        ]);
        client.load(["HINCRBY user:1 n 1", "TYPE user:1"]);
        other.check("XHCONVERT user:1 TOHASH", "1");
        client.check("EXEC", "[2, [1], 3, xhash-ttl]");

        let replies = client.pipeline(["MULTI", "HSET user:1 n 9", "HGET user:1", "EXEC"]);
        assert!(replies[3].to_string().starts_with("-EXECABORT"));
    });
}

#[test]
fn scripts_use_the_names_and_their_effects_reach_replicas_and_the_aof() {
    let script = "for i = 1, 3 do redis.call('HINCRBY', KEYS[1], 'n', 1) end
        redis.call('HEXPIREAT', KEYS[1], ARGV[1], 'FIELDS', 1, 'n')
        redis.call('HINCRBY', KEYS[1], 'n', 1)
        redis.call('HINCRBYFLOAT', KEYS[2], 'n', '0.5')
        return redis.call('HGET', KEYS[1], 'n')";
    each_profile(|version| {
        let server = drop_in(version).config("appendonly yes").start();
        let replicas = [version.start(), drop_in(version).start()];
        replicas.iter().for_each(|replica| replica.follow(&server));
        let mut client = server.client();
        for key in ["user:1", "user:2", "user:3"] {
            plant_native(&mut client, key, "n 1");
        }
        client.check(args!["EVAL", script, 2, "user:1", "user:2", FAR], r#""5""#);
        let expire = format!("HEXPIREAT user:3 {FAR} FIELDS 1 n");
        client.transaction([
            "HSET user:3 n 4",
            &expire,
            "HINCRBY user:3 n 1",
            "HSET user:2 m 2",
        ]);
        client.ok("HINCRBY user:2 m 1");

        let verify = |node: &Server| {
            let mut client = node.client();
            for key in ["user:1", "user:3"] {
                client.check(args!["XHGETALL", key], r#"["n", "5"]"#);
                client.check(
                    args!["XHEXPIRETIME", key, "FIELDS", 1, "n"],
                    format!("[{FAR}]"),
                );
            }
            client.check("TYPE user:2", "hash");
            client.check("HMGET user:2 n m", r#"["1.5", "3"]"#);
        };
        for replica in &replicas {
            replica.catch_up_with(&server);
            verify(replica);
        }
        client.ok("DEBUG LOADAOF");
        verify(&server);
    });
}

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
fn a_cluster_routes_the_names_also_while_a_slot_migrates() {
    each_profile(|version| {
        let mut cluster = drop_in(version).start_cluster(2, 1);
        let (owner, slot) = (cluster.owner("user:1"), cluster.slot("user:1"));
        let (source, target) = (&cluster.nodes[owner], &cluster.nodes[1 - owner]);
        let mut client = source.client();
        plant_native(&mut client, "user:1", "f v");
        let moved = target.client().error("HTTL user:1 FIELDS 1 f");
        assert_eq!(moved, format!("MOVED {slot} {}", source.address()));

        let replica = &cluster.nodes[2 + owner];
        replica.catch_up_with(source);
        let mut reader = replica.client();
        reader.ok("READONLY");
        reader.check("HGET user:1 f", r#""v""#);
        reader.check("HTTL user:1 FIELDS 1 f", "[-1]");

        cluster.open_slot(slot, owner, 1 - owner);
        let mut migrate = format!("MIGRATE 127.0.0.1 {} user:1 0 90000", target.port());
        if version.is_hardened() {
            migrate += &format!(" AUTH2 {} {}", Hardened::USER, Hardened::PASSWORD);
        }
        client.ok(migrate);
        assert!(client.error("HGET user:1 f").starts_with("ASK"));
        for (call, expected) in [
            ("HSET user:1 g w", "1"),
            ("HEXPIRE user:1 100 FIELDS 1 f", "[1]"),
            ("XHMGET user:1 f g", r#"["v", "w"]"#),
        ] {
            assert_eq!(cluster.run(call).to_string(), expected);
        }

        let digest = target.client().ok("DEBUG DIGEST");
        let replica = &cluster.nodes[3 - owner];
        replica.catch_up_with(target);
        assert_eq!(replica.client().ok("DEBUG DIGEST"), digest);
        if version.is_hardened() {
            let target = &mut cluster.nodes[1 - owner];
            target.restart();
            assert_eq!(target.client().ok("DEBUG DIGEST"), digest);
        }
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
