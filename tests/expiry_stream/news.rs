//! `XHSTREAMS` on a lone server.

use crate::worker::Worker;
use xhash_testkit::{each_profile, each_version, now_ms, with_expiry_stream};

const EXPIRE_A_FIELD: &str = "XHSETEX user:1 PX 1 FIELDS 1 f v";
const NONE: [&str; 0] = [];

#[test]
fn every_worker_hears_once_of_each_append() {
    each_profile(|version| {
        let server = with_expiry_stream(version, "active-expire no").start();
        let mut client = server.client();
        client.ok("XGROUP CREATE expired workers 0 MKSTREAM");
        let mut workers = [Worker::on(&server), Worker::on(&server)];
        workers[1].client = server.client3();
        for (key, reclaim) in [
            ("user:read", "XHGET user:read f0"),
            ("user:write", "XHDEL user:write f0"),
            (
                "user:script",
                "EVAL \"redis.call('XHGET', KEYS[1], 'f0')\" 1 user:script",
            ),
            ("user:timer", "XHCONFIG SET active-expire yes"),
        ] {
            client.fill_expired(key, "f", 1);
            for worker in &mut workers {
                assert_eq!(worker.ask(""), NONE);
                worker.send("BLOCK 0");
                worker.client.send("PING");
            }
            client.wait_for_info("blocked_clients", 2);
            client.ok(reclaim);
            for worker in &mut workers {
                assert_eq!(worker.read(), ["expired"], "{reclaim}");
                assert_eq!(worker.client.read().text(), "PONG");
            }
        }
        for cursor in ["0", "1-1", "18446744073709551615-18446744073709551615"] {
            workers[0].cursor = cursor.into();
            assert_eq!(workers[0].ask("BLOCK 0"), ["expired"], "{cursor}");
        }
    });
}

#[test]
fn a_wait_can_end_without_news() {
    each_version(|version| {
        let server = with_expiry_stream(version, "").start();
        let (mut client, mut worker) = (server.client(), Worker::on(&server));
        let id = worker.client.int("CLIENT ID");

        let start = now_ms();
        assert_eq!(worker.ask("block 150"), NONE);
        assert!(now_ms() - start >= 150);

        worker.send("BLOCK 9223372036854775807");
        client.wait_for(format!("CLIENT UNBLOCK {id}"), "1");
        assert_eq!(worker.read(), NONE);
        worker.block(&server);
        client.check(format!("CLIENT UNBLOCK {id} ERROR"), "1");
        assert!(worker.client.read().to_string().starts_with("-UNBLOCKED"));

        // A later wait can get the address of one that has ended, and must not inherit its time limit.
        for _ in 0..20 {
            let mut leaver = Worker::on(&server);
            leaver.send("BLOCK 1");
            leaver.send("BLOCK 0");
        }
        client.wait_for_info("blocked_clients", 0);
        let mut killed = Worker::on(&server);
        let id = killed.client.int("CLIENT ID");
        killed.block(&server);
        client.check(format!("CLIENT KILL ID {id}"), "1");

        worker.block(&server);
        assert_eq!(Worker::on(&server).ask("BLOCK 1"), NONE);
        client.ok(EXPIRE_A_FIELD);
        assert_eq!(worker.read(), ["expired"]);

        // The server must also be able to stop with a worker waiting.
        worker.block(&server);
        let mut server = server;
        server.stop();
    });
}

#[test]
fn looking_at_a_stream_is_no_use_of_it() {
    each_version(|version| {
        let server = with_expiry_stream(version, "").start();
        let (mut client, mut worker) = (server.client(), Worker::on(&server));
        client.ok("XADD expired * f v");
        client.ok("WATCH expired");
        let counters = [
            "keyspace_hits",
            "keyspace_misses",
            "rdb_changes_since_last_save",
        ];
        let before = counters.map(|name| client.info_int(name));
        assert_eq!(worker.ask(""), ["expired"]);
        assert_eq!(worker.ask("BLOCK 1"), NONE);
        assert_eq!(counters.map(|name| client.info_int(name)), before);
        assert_eq!(client.transaction(["PING"]).to_string(), "[PONG]");
    });
}

#[test]
fn a_stream_is_found_however_it_came() {
    each_version(|version| {
        let mut server = with_expiry_stream(version, "").start();
        let (mut client, mut worker) = (server.client(), Worker::on(&server));
        worker.block(&server);
        client.ok("XADD expired 5-0 f v");
        assert_eq!(worker.read(), ["expired"]);

        worker.block(&server);
        client.transaction(["XADD older 1-0 f v", "RENAME older expired"]);
        assert_eq!(worker.read(), ["expired"]);

        worker.block(&server);
        client.ok("FLUSHALL");
        client.ok(EXPIRE_A_FIELD);
        assert_eq!(worker.read(), ["expired"]);

        let mut neighbour = Worker::on(&server);
        neighbour.client.ok("SELECT 1");
        neighbour.block(&server);
        client.ok("SWAPDB 0 1");
        assert_eq!(neighbour.read(), NONE);
        assert_eq!(neighbour.ask(""), ["expired"]);
        assert_eq!(worker.ask(""), NONE);

        worker.block(&server);
        neighbour.client.ok(EXPIRE_A_FIELD);
        assert_eq!(neighbour.ask("BLOCK 0"), ["expired"]);
        client.wait_for_info("blocked_clients", 1);
        client.ok(EXPIRE_A_FIELD);
        assert_eq!(worker.read(), ["expired"]);

        worker.block(&server);
        client.ok("DEBUG RELOAD");
        assert_eq!(worker.read(), NONE);
        assert_eq!(worker.ask(""), ["expired"]);

        server.restart();
        worker.client = server.client();
        assert_eq!(worker.ask(""), ["expired"]);

        server.client().ok("SET expired text");
        worker.client.wait_for(
            "XHSTREAMS expired 0",
            format!(r#"["{}0", []]"#, worker.cursor.trim_end_matches('1')),
        );
    });
}

#[test]
fn workers_follow_the_primary() {
    each_version(|version| {
        let [old, new] = [(); 2].map(|()| with_expiry_stream(version, "").start());
        new.follow(&old);
        let refusal = new.client().error("XHSTREAMS expired 0");
        assert!(refusal.starts_with("READONLY"), "{refusal}");
        let mut worker = Worker::on(&old);
        old.client().ok(EXPIRE_A_FIELD);
        assert_eq!(worker.ask("BLOCK 0"), ["expired"]);
        new.catch_up_with(&old);

        worker.block(&old);
        new.client().ok("REPLICAOF NO ONE");
        old.follow(&new);
        assert!(worker.client.read().is_error());
        worker.client = new.client();
        assert_eq!(worker.ask("BLOCK 0"), ["expired"]);
    });
}

#[test]
fn bad_calls_are_refused() {
    each_version(|version| {
        let server = with_expiry_stream(version, "").start();
        let mut client = server.client();
        for (arguments, cause) in [
            ("", "wrong number of arguments"),
            ("expired", "wrong number of arguments"),
            ("expired ''", "invalid cursor"),
            ("expired $", "invalid cursor"),
            ("expired 1", "invalid cursor"),
            ("expired 1-", "invalid cursor"),
            ("expired 1-18446744073709551616", "invalid cursor"),
            ("expired 0 BLOCK", "syntax error"),
            ("expired 0 COUNT 1", "syntax error"),
            ("expired 0 BLOCK 1 BLOCK 1", "syntax error"),
            ("expired 0 BLOCK -1", "timeout is negative"),
            ("expired 0 BLOCK 0.5", "timeout is not an integer"),
            ("'a\r\nb' 0", r"'a\r\nb' is not a stream"),
            ("user: 0", "'user:' is not a stream"),
        ] {
            let error = client.error(format!("XHSTREAMS {arguments}"));
            assert!(error.contains(cause), "{arguments}: {error}");
        }
        let reply = client.transaction(["XHSTREAMS expired 0 BLOCK 0"]);
        assert!(reply.to_string().contains("not allowed in a transaction"));
        let error = client.error("EVAL \"return redis.call('XHSTREAMS', 'expired', 0)\" 0");
        assert!(error.contains("not allowed"), "{error}");
        client.check("DBSIZE", "0");

        if version.has_module_api_7() {
            let mut worker = Worker::on(&server);
            worker.block(&server);
            client.ok("CONFIG SET xhash.expiry-stream user:=other");
            assert!(worker.client.read().to_string().contains("is not a stream"));
        }
    });
}

#[test]
fn a_worker_needs_the_right_to_read_the_stream() {
    each_profile(|version| {
        let server = with_expiry_stream(version, "").start();
        let (mut client, mut worker) = (server.client(), Worker::on(&server));
        client.ok("ACL SETUSER w on >secret +xhstreams +client ~user:*");
        worker.client.ok("AUTH w secret");
        worker.client.ok("CLIENT SETNAME user=default");
        let denial = "-NOPERM User w has no permissions to read every stream of this name";
        worker.client.check("XHSTREAMS expired 0 BLOCK 0", denial);
        if version.has_module_api_7() {
            client.ok("ACL SETUSER w %W~expired");
            worker.client.check("XHSTREAMS expired 0", denial);
            assert!(client.ok("ACL LOG").to_string().contains(r#""expired""#));
        }

        client.ok("ACL SETUSER w ~exp*");
        worker.block(&server);
        client.ok(EXPIRE_A_FIELD);
        assert_eq!(worker.read(), ["expired"]);

        worker.block(&server);
        client.ok("ACL SETUSER w resetkeys");
        client.ok(EXPIRE_A_FIELD);
        assert_eq!(worker.client.read().to_string(), denial);
    });
}
