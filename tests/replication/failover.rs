//! A replica becomes the primary.

use xhash_testkit::load::{Ack, Load, assert_in_step, entries};
use xhash_testkit::{
    Server, Version, each_version, each_version_where, wait_until, with_expiry_stream,
};

fn pair(version: &'static Version) -> (Server, Server) {
    let (primary, replica) = (
        with_expiry_stream(version, "").start(),
        with_expiry_stream(version, "").start(),
    );
    replica.follow(&primary);
    (primary, replica)
}

/// Leaves three expired fields in `user:1`, with the primary's timer off.
fn write_expired_fields(primary: &Server) {
    let mut client = primary.client();
    client.ok("XHCONFIG SET active-expire no");
    client.fill_expired("user:1", "f", 3);
}

/// Gives a node every reason to reclaim the fields of `user:1`, and checks that it does not.
fn assert_reclaims_nothing(node: &Server) {
    let mut client = node.client();
    client.ok("XHCONFIG SET active-expire yes");
    client.check("XHGETALL user:1", "[]");
    // The server's cron is what arms the timer. It also samples the command rate, once in 100 ms.
    for _ in 0..3 {
        let rate = client.info("instantaneous_output_kbps");
        wait_until("the cron runs", || {
            client.info("instantaneous_output_kbps") != rate
        });
    }
    client.check("EXISTS user:1", "1");
    assert_eq!(client.info_int("xhash_expired_fields"), 0);
}

#[test]
fn promotion_starts_reclaim_and_demotion_stops_it() {
    each_version(|version| {
        let (old, new) = pair(version);
        write_expired_fields(&old);
        new.catch_up_with(&old);
        assert_reclaims_nothing(&new);

        let mut client = new.client();
        client.ok("XHCONFIG SET active-expire no");
        client.ok("REPLICAOF NO ONE");
        old.follow(&new);
        assert_reclaims_nothing(&old);

        client.ok("XHCONFIG SET active-expire yes");
        client.wait_for("EXISTS user:1", "0");
        assert_eq!(entries(&new).len(), 3);
        assert_in_step(&new, &[&old]);
    });
}

#[test]
fn nothing_is_reclaimed_while_failover_waits_for_the_replica() {
    each_version(|version| {
        let (old, new) = pair(version);
        let mut client = old.client();
        wait_until("the replica is online", || {
            client.info("slave0").contains("online")
        });
        new.suspend();
        write_expired_fields(&old);
        client.ok("FAILOVER");
        assert_reclaims_nothing(&old);
        assert_eq!(client.info("master_failover_state"), "waiting-for-sync");

        new.resume();
        new.client().wait_for("XLEN expired", "3");
        assert_in_step(&new, &[&old]);
        assert_eq!(client.info_int("xhash_stream_entries"), 0);
    });
}

#[test]
fn nothing_is_reclaimed_while_a_shutdown_waits_for_the_replica() {
    each_version_where(
        |version| version.at_least(7, 0),
        |version| {
            let (mut old, new) = pair(version);
            new.suspend();
            write_expired_fields(&old);
            let mut client = old.client();
            client.ok("CONFIG SET shutdown-timeout 600");
            client.send("SHUTDOWN");
            wait_until("the shutdown waits", || {
                old.client().try_info("shutdown_in_milliseconds").is_some()
            });
            assert_reclaims_nothing(&old);

            new.resume();
            assert!(old.wait_for_exit().success());
            new.client().ok("REPLICAOF NO ONE");
            new.client().wait_for("XLEN expired", "3");
        },
    );
}

#[test]
fn failover_under_load_loses_nothing() {
    each_version(|version| {
        let (first, second) = pair(version);
        let load = Load::start([&first, &second], Ack::Primary);
        for (from, to) in [(&first, &second), (&second, &first), (&first, &second)] {
            // Refused until the replica is online.
            from.client().wait_for("FAILOVER", "OK");
            to.client().wait_for_info("role", "master");
            from.catch_up_with(to);
            load.advance_by(30);
        }
        load.finish().audit(&second, &[&first]);
    });
}

#[test]
fn sentinel_replaces_a_primary_that_dies_under_load() {
    each_version(|version| {
        let (mut old, new) = pair(version);
        let sentinel = version.server().sentinel().config(format!(
            "sentinel monitor main 127.0.0.1 {} 1\nsentinel failover-timeout main 5000",
            old.port()
        ));
        let sentinel = sentinel.start();
        let mut watcher = sentinel.client();
        let load = Load::start([&old, &new], Ack::Replica);
        wait_until("Sentinel knows the replica", || {
            let replicas = watcher.ok("SENTINEL REPLICAS main");
            (replicas.items().iter())
                .any(|replica| replica.get("master-link-status").unwrap().text() == "ok")
        });

        old.kill();
        // Only now, so that a slow machine cannot cause a failover of its own.
        watcher.ok("SENTINEL SET main down-after-milliseconds 1000");
        let address = format!(r#"["127.0.0.1", "{}"]"#, new.port());
        watcher.wait_for("SENTINEL GET-MASTER-ADDR-BY-NAME main", address);
        drop(sentinel);
        old.restart_with(|config| config.config(format!("replicaof 127.0.0.1 {}", new.port())));
        load.finish().audit(&new, &[&old]);
    });
}
