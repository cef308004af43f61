//! A walk of the keyspace finishes, and takes no more than its share of the thread.

use std::time::Instant;
use xhash_testkit::{Version, each_version_where, wait_until};

#[test]
fn swapping_databases_does_not_set_a_walk_back() {
    each_version_where(Version::is_valkey, |version| {
        let server = version.server().module_args("active-expire no").start();
        let mut client = server.client();
        client.ok("DEBUG POPULATE 300000");
        client.fill_expired("h", "f", 3);
        client.load(["MOVE h 9", "XHCONFIG SET active-expire yes"]);
        wait_until("the moved hash is found", || {
            client.load(["SWAPDB 8 9", "SWAPDB 0 15"]);
            client.info_int("xhash_expired_fields") == 3
        });
        client.wait_for_info("xhash_expire_waiting_keys", 0);
    });
}

#[test]
fn the_walk_after_a_resync_does_not_take_an_overdue_key_for_lag() {
    each_version_where(
        |version| version.name.contains("7.2"),
        |version| {
            let primary = version.server().module_args("active-expire no").start();
            primary.client().fill_expired("h", "f", 1);
            primary.client().load(["SELECT 1", "DEBUG POPULATE 500000"]);
            let replica = version.start();
            let mut client = replica.client();
            client.ok(format!("REPLICAOF 127.0.0.1 {}", primary.port()));
            let mut reading = |ticks| {
                wait_until("the walk goes on", || {
                    client.info_int("xhash_expire_ticks") >= ticks
                });
                client.info_int("xhash_expire_time_us")
            };
            replica.catch_up_with(&primary);
            let (start, before) = (Instant::now(), reading(0));
            let (spent, elapsed) = (reading(40) - before, start.elapsed().as_micros() as i64);
            // A busy machine can only lower this share, since each rest is a multiple of its tick.
            assert!(spent < elapsed / 2, "{spent} of {elapsed} µs");
        },
    );
}
