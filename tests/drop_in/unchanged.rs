//! An application that uses no field expiry sees no change.

use crate::drop_in;
use xhash_testkit::{AOF, calls, each_profile, each_version};

/// Calls that give no field a deadline, and whose replies do not depend on chance.
const CALLS: &[&str] = &[
    "HSET user:1 z 1 a 2 m 3 z 4",
    "hset user:1 odd",
    "HSET user:1 odd number of",
    "HSET user:1 long 0123456789012345678901234567890123456789012345678901234567890123456789",
    "HMSET user:1 g 2",
    "HSETNX user:1 f 1",
    "HGET user:1 n",
    "HGET user:1 missing",
    "HMGET user:1 n missing n",
    "HMGET user:1 n n n n n n n n n n n missing",
    "HDEL user:1 n missing",
    "HEXISTS user:1 n",
    "HLEN user:1",
    "HSTRLEN user:1 n",
    "HKEYS user:1",
    "HVALS user:1",
    "HGETALL user:1",
    "HINCRBY user:1 n 5",
    "HINCRBY user:1 n x",
    "HINCRBYFLOAT user:1 n 0.1",
    "HRANDFIELD user:1",
    "HRANDFIELD user:1 -2 WITHVALUES",
    "HRANDFIELD user:1 -20 WITHVALUES",
    "HRANDFIELD user:1 x",
    "HSCAN user:1 0",
    "HSCAN user:1 x",
    "SADD user:1 z a n z",
    "SREM user:1 n missing",
    "SISMEMBER user:1 n",
    "SMISMEMBER user:1 n missing",
    "SCARD user:1",
    "SMEMBERS user:1",
    "SPOP user:1",
    "SPOP user:1 2",
    "SRANDMEMBER user:1 -3",
    "SSCAN user:1 0",
    "SMOVE user:1 other n",
    "SINTER user:1 user:1",
    "SUNION other user:1",
    "SDIFFSTORE user:2 user:1 other",
    "SCAN 0 TYPE set COUNT 1000",
    "TYPE user:1",
    "TYPE user:1 more",
    "SCAN 0 TYPE hash COUNT 1000",
    "SCAN 0 TYPE hash COUNT 0",
    "EVAL 'return redis.call(\"HSET\", KEYS[1], \"a\", 1)' 1 user:1",
    "EVAL 'redis.setresp(3); return redis.call(\"HGETALL\", KEYS[1])' 1 user:1",
];

#[test]
fn replies_events_encodings_and_statistics_are_the_servers_own() {
    each_version(|version| {
        let servers = [
            drop_in(version).start(),
            version.server().without_module().start(),
        ];
        for protocol in ["HELLO 2", "HELLO 3"] {
            let mut sides = servers
                .each_ref()
                .map(|server| (server.client(), server.key_events()));
            for (state, call) in ["PING", "HSET user:1 n 10", "SADD user:1 n", "SET user:1 v"]
                .iter()
                .flat_map(|state| CALLS.iter().map(move |call| (state, call)))
            {
                let [ours, theirs] = sides.each_mut().map(|(client, events)| {
                    client.load([
                        protocol,
                        "FLUSHALL",
                        state,
                        "CONFIG RESETSTAT",
                        "WATCH user:1",
                    ]);
                    events.drain();
                    let replies = client.pipeline([call, "MULTI", "EXEC"]);
                    let misses = client.info_int("keyspace_misses");
                    let hits = client.info_int("keyspace_hits");
                    let after = client.pipeline(["OBJECT ENCODING user:1", "DEBUG DIGEST"]);
                    (replies, after, events.events(), hits, misses)
                });
                assert_eq!(ours, theirs, "{protocol}, {state}, {call}");
            }
        }
    });
}

#[test]
fn a_hash_keeps_its_order_and_its_files_load_without_the_module() {
    each_version(|version| {
        let mut server = drop_in(version).config(AOF).start();
        let replica = version.server().without_module().start();
        replica.follow(&server);
        let mut client = server.client();
        client.load([
            "HSET user:1 z 1 a 2",
            "HSETEX user:1 FIELDS 2 m 3 gone 4",
            "HGETDEL user:1 FIELDS 1 gone",
        ]);
        client.transaction([
            "HSET user:1 b 4",
            "XHINCREX user:1 c",
            "HSETEX user:2 KEEPTTL FIELDS 1 f v",
        ]);
        client.check("HKEYS user:1", r#"["z", "a", "m", "b", "c"]"#);
        let digest = client.ok("DEBUG DIGEST");
        replica.catch_up_with(&server);
        assert_eq!(replica.client().ok("DEBUG DIGEST"), digest);
        client.wait_for("SAVE", "OK");
        for config in ["appendonly yes", "appendonly no"] {
            server.restart_with(|builder| builder.without_module().config(config));
            assert_eq!(server.client().ok("DEBUG DIGEST"), digest, "{config}");
        }
    });
}

#[test]
fn the_xh_names_answer_for_a_native_hash_as_for_an_xhash() {
    each_profile(|version| {
        for setting in ["drop-in user:", "native-names user:"] {
            let server = version.server().module_args(setting).start();
            let more = [
                "XHGETALL <key> WITHPTTL",
                "XHSCAN <key> 0 WITHPTTL",
                "XHSCAN <key> 0 NOVALUES",
                "XHOBJGET <key>",
                "XHMGET <key> missing",
            ];
            for mut client in [server.client(), server.client3()] {
                for call in calls::all().into_iter().chain(more) {
                    client.load([
                        "DEL user:native user:xhash",
                        "HSET h n 10 other 1",
                        "RENAME h user:native",
                        "XHSET user:xhash n 10 other 1",
                    ]);
                    let [native, xhash] = ["user:native", "user:xhash"].map(|key| {
                        let reply = client.run(call.replace("<key>", key));
                        let timed = client
                            .ints(format!("XHTTL {key} FIELDS 2 n other"))
                            .iter()
                            .map(|&ttl| ttl.min(0))
                            .collect::<Vec<_>>();
                        let reply = reply.sorted();
                        (reply, client.ok(["XHVALS", key]).sorted(), timed)
                    });
                    assert_eq!(native, xhash, "{setting}: {call}");
                }
                client.ok("HSET outside n 10");
                assert!(client.error("XHGET outside n").starts_with("WRONGTYPE"));
            }
        }
    });
}
