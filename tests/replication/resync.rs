//! Replicas that join, stall, reconnect and reload.

use xhash_testkit::load::{Ack, Load, assert_in_step};
use xhash_testkit::{
    Client, Server, Version, args, each_version, now_ms, wait_until, with_expiry_stream,
};

const SMALL_BACKLOG: &str = "repl-backlog-size 16384";

/// Cuts a frozen replica off, and writes more than the primary's backlog holds.
fn overflow_backlog(primary: &mut Client) {
    primary.ok("CLIENT KILL TYPE replica");
    primary.load((0..100).map(|_| args!["SET", "filler", "x".repeat(4000)]));
}

fn wait_for_syncs(primary: &Server, kind: &str, count: i64) {
    let mut client = primary.client();
    wait_until(kind, || client.info_int(kind) >= count);
}

#[test]
fn a_chain_of_replicas_survives_a_stall_and_partial_resyncs() {
    each_version(|version| {
        let node = || with_expiry_stream(version, "").config("repl-backlog-size 64mb");
        let (primary, middle) = (node().start(), node().start());
        let mut last = node().config("appendonly yes").start();
        let load = Load::start([&primary], Ack::Primary);
        middle.follow(&primary);
        last.follow(&middle);

        // Fields are written, changed and reclaimed before the replicas hear of them.
        middle.suspend();
        load.advance();
        load.advance();
        middle.resume();

        for upstream in [&primary, &middle] {
            upstream.client().check("CLIENT KILL TYPE replica", "1");
            wait_for_syncs(upstream, "sync_partial_ok", 1);
            assert_eq!(upstream.client().info_int("sync_full"), 1);
        }
        let promises = load.finish();
        promises.audit(&primary, &[&middle, &last]);
        for replica in [&middle, &last] {
            assert_eq!(replica.client().info_int("xhash_expired_fields"), 0);
        }

        // What a replica received is in its own AOF.
        last.client().wait_for_info("aof_rewrite_scheduled", 0);
        last.client().wait_for_info("aof_rewrite_in_progress", 0);
        last.restart();
        promises.audit(&last, &[]);
        last.snapshot().assert_same(&primary.snapshot());
    });
}

#[test]
fn every_way_of_loading_a_full_resync_fills_the_index() {
    each_version(|version| {
        for (diskless, mode) in [
            ("no", "disabled"),
            ("yes", "on-empty-db"),
            ("yes", "swapdb"),
        ] {
            let primary = with_expiry_stream(version, "").config(SMALL_BACKLOG);
            let primary = primary
                .config(format!("repl-diskless-sync {diskless}"))
                .start();
            let replica = with_expiry_stream(version, "")
                .config(format!("repl-diskless-load {mode}"))
                .start();
            let mut client = primary.client();
            let load = Load::start([&primary], Ack::Primary);
            replica.follow(&primary);

            // The second load replaces keys of the same names.
            replica.suspend();
            overflow_backlog(&mut client);
            replica.resume();
            wait_for_syncs(&primary, "sync_full", 2);
            client.ok("CONFIG SET repl-backlog-size 64mb");
            load.finish().audit(&primary, &[&replica]);

            // A third brings expired fields in another database, which only the index can find.
            client.ok("XHCONFIG SET active-expire no");
            client.ok("CONFIG SET repl-backlog-size 16384");
            replica.suspend();
            overflow_backlog(&mut client);
            client.ok("SELECT 5");
            client.fill_expired("small", "f", 3);
            client.fill_expired("large", "f", 300);
            replica.resume();
            replica.catch_up_with(&primary);
            assert_eq!(client.info_int("sync_full"), 3);
            let mut promoted = replica.client();
            promoted.ok("SELECT 5");
            promoted.check("DBSIZE", "2");
            promoted.ok("REPLICAOF NO ONE");
            promoted.wait_for("DBSIZE", "0");
        }
    });
}

#[test]
fn a_failed_swapdb_load_leaves_the_old_data_and_its_index() {
    each_version(|version| {
        let primary = version.server().module_args("active-expire no");
        let primary = primary.config("repl-diskless-sync yes\nrdbcompression no");
        let mut primary = primary.config(SMALL_BACKLOG).start();
        let replica = version.server().config("repl-diskless-load swapdb");
        let replica = replica.start();
        let (mut client, mut reader) = (primary.client(), replica.client());
        replica.follow(&primary);
        for number in 0..20 {
            client.fill_expired(&format!("h{number}"), "expired", 2);
        }
        let deadline = now_ms() + 3_600_000;
        client.fill("h0", "old", 1, &format!("PXAT {deadline}"));
        replica.catch_up_with(&primary);

        replica.suspend();
        overflow_backlog(&mut client);
        // A loading server answers once in 2 MB.
        let value = "x".repeat(250_000);
        let keys = (0..200).map(|number| format!("h{number}"));
        client.load(keys.map(|key| args!["XHSETEX", key, "EX", 3600, "FIELDS", 1, "new", value]));
        client.ok("CONFIG SET rdb-key-save-delay 150000");
        replica.resume();
        wait_until("some new keys are loaded", || {
            reader.info_int("xhash_indexed_keys") > 22
        });
        if version.at_least(7, 0) {
            assert_eq!(reader.info("async_loading"), "1");
            reader.check("XHGETALL h0", r#"["old0", "v0"]"#);
        }
        primary.kill();

        reader.wait_for_info("xhash_indexed_keys", 20);
        reader.wait_for("DBSIZE", "20");
        reader.wait_for("REPLICAOF NO ONE", "OK");
        reader.wait_for("DBSIZE", "1");
        reader.wait_for_info("xhash_expired_fields", 40);
        reader.check(
            "XHPEXPIRETIME h0 FIELDS 2 old0 new",
            format!("[{deadline}, -2]"),
        );
        assert_in_step(&replica, &[]);
    });
}

#[test]
fn an_upgrade_from_6_2_goes_through_a_newer_replica() {
    let Some(old) = Version::named("redis-6.2") else {
        return;
    };
    for new in ["redis-8.8", "valkey"]
        .into_iter()
        .filter_map(Version::named)
    {
        let (mut primary, replica) = (
            with_expiry_stream(old, "").start(),
            with_expiry_stream(new, "").start(),
        );
        let load = Load::start([&primary], Ack::Primary);
        replica.follow(&primary);
        let promises = load.finish();
        promises.audit(&primary, &[&replica]);

        replica.client().ok("REPLICAOF NO ONE");
        primary.restart_with(|config| config.version(new));
        primary.follow(&replica);
        promises.audit(&replica, &[&primary]);
    }
}
