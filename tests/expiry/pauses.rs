//! When the timer must reclaim nothing: in a write pause, during a script, on a replica and in
//! import mode.

use xhash_testkit::calls::both;
use xhash_testkit::{
    Client, Copies, HASH_SIZES, Server, Version, cases, commands, each_version, each_version_where,
    let_fields_expire, now_ms, plant, start_without_timer, wait_past, wait_until,
};

/// Gives a timer that should not run every chance to: it is armed by the cron at the latest.
fn let_the_cron_run(client: &mut Client) {
    client.ok("CONFIG SET hz 500");
    let start = client.info_int("xhash_expire_ticks");
    wait_past(now_ms() + 150);
    let ticks = client.info_int("xhash_expire_ticks") - start;
    assert!(ticks < 10, "the timer spins with nothing it may do");
}

/// Replicating during a pause aborts the server. `pause` starts one, and `resume` ends it.
fn assert_pause_holds(mut copies: Copies, pause: impl FnOnce(&Copies), resume: &str) {
    let cases = cases(&both::reads());
    plant(&mut copies.client, &cases, "PX 1");
    copies.client.ok("CONFIG SET repl-ping-replica-period 9000");
    let_fields_expire();
    copies.replica.suspend();
    pause(&copies);

    let client = &mut copies.client;
    let offset = client.info("master_repl_offset");
    client.ok("XHCONFIG SET active-expire yes");
    client.load(commands(&cases));
    for case in &cases {
        client.check(case.call("XHEXISTS <key> n"), "0");
        client.check(case.call("XHLEN <key>"), case.others.to_string());
    }
    let_the_cron_run(client);
    assert_eq!(client.info("master_repl_offset"), offset);
    assert_eq!(client.info_int("xhash_expired_fields"), 0);

    client.ok(resume);
    client.wait_for(
        "DBSIZE",
        (both::reads().len() * HASH_SIZES.len()).to_string(),
    );
    client.wait_for_info("xhash_expired_fields", cases.len());
    copies.replica.resume();
    copies.assert_same();
}

#[test]
fn a_write_pause_hides_expired_fields_and_reclaims_them_afterwards() {
    each_version(|version| {
        let pause = |copies: &Copies| _ = copies.primary.client().ok("CLIENT PAUSE 9000000 WRITE");
        assert_pause_holds(Copies::start(version), pause, "CLIENT UNPAUSE");
    });
}

#[test]
fn a_failover_that_waits_for_its_replica_is_a_write_pause() {
    each_version(|version| {
        let pause = |copies: &Copies| {
            let mut client = copies.primary.client();
            client.load(["SET unseen-by-the-replica v", "DEL unseen-by-the-replica"]);
            client.ok("FAILOVER");
        };
        assert_pause_holds(start_online(version), pause, "FAILOVER ABORT");
    });
}

/// A primary waits only for a replica that it has heard from.
fn start_online(version: &'static Version) -> Copies {
    let mut copies = Copies::start(version);
    copies.client.ok("SET seen-by-the-replica v");
    copies.client.check("WAIT 1 0", "1");
    copies.client.ok("DEL seen-by-the-replica");
    copies
}

#[test]
fn a_shutdown_that_waits_for_its_replica_is_a_write_pause() {
    each_version_where(
        |version| version.at_least(7, 0),
        |version| {
            let copies = start_online(version);
            let mut stopper = copies.primary.client();
            let pause = |copies: &Copies| {
                let mut client = copies.primary.client();
                client.ok("CONFIG SET shutdown-timeout 9000");
                client.load(["SET unseen-by-the-replica v", "DEL unseen-by-the-replica"]);
                stopper.send("SHUTDOWN");
                wait_until("the shutdown waits", || {
                    client.try_info("shutdown_in_milliseconds").is_some()
                });
                client.ok("CONFIG SET shutdown-timeout 0");
            };
            assert_pause_holds(copies, pause, "SHUTDOWN ABORT");
        },
    );
}

/// A server that answers BUSY runs part of its event loop inside the script.
#[test]
fn nothing_is_reclaimed_inside_a_busy_script() {
    each_version(|version| {
        let server = version.server().config("lua-time-limit 1\nhz 500").start();
        let mut client = server.client();
        let script = "redis.call('XHSETEX', KEYS[1], 'PX', 1, 'FIELDS', 1, 'f', 'v')
                      for i = 1, 20000000 do end
                      return redis.call('EXISTS', KEYS[1])";
        client.check(["EVAL", script, "1", "h"], "1");
        assert!(server.log().contains("script detected"));
        client.wait_for("DBSIZE", "0");
    });
}

fn plant_expired_hashes(server: &Server) {
    for size in HASH_SIZES {
        server.client().fill_expired(&format!("h{size}"), "d", size);
    }
}

#[test]
fn a_promoted_replica_starts_reclaiming() {
    each_version(|version| {
        let primary = start_without_timer(version);
        let replica = primary.start_replica();
        plant_expired_hashes(&primary);
        replica.catch_up_with(&primary);
        let mut client = replica.client();
        let_the_cron_run(&mut client);
        client.check("DBSIZE", "2");

        client.ok("REPLICAOF NO ONE");
        client.wait_for("DBSIZE", "0");
    });
}

#[test]
fn a_demoted_primary_stops_reclaiming() {
    each_version(|version| {
        let old = start_without_timer(version);
        let new = start_without_timer(version);
        new.follow(&old);
        plant_expired_hashes(&old);
        new.catch_up_with(&old);
        new.client().ok("REPLICAOF NO ONE");

        // The read queues a key and the setting arms the timer, both just before the demotion.
        let mut client = old.client();
        let demote = format!("REPLICAOF 127.0.0.1 {}", new.port());
        client.transaction(["XHLEN h3", "XHCONFIG SET active-expire yes", &demote]);
        old.catch_up_with(&new);
        let_the_cron_run(&mut client);
        client.check("DBSIZE", "2");

        new.client().ok("XHCONFIG SET active-expire yes");
        client.wait_for("DBSIZE", "0");
        assert_eq!(client.info_int("xhash_expired_fields"), 0);
    });
}

#[test]
fn nothing_is_removed_in_import_mode() {
    each_version_where(Version::is_valkey, |version| {
        for config in ["import-mode yes", ""] {
            let server = version.server().config(config).start();
            let mut client = server.client();
            if config.is_empty() {
                client.fill("earlier", "f", 1, "PX 1");
                client.wait_for("DBSIZE", "0");
                client.ok("CONFIG SET import-mode yes");
            }
            client.fill_expired("h", "f", 3);
            client.check("XHGET h f0", "nil");
            wait_until("the key is long overdue", || {
                client.info_int("xhash_expire_lag_ms") > 300
            });
            client.check("EXISTS h", "1");
            client.ok("CONFIG SET import-mode no");
            client.wait_for("EXISTS h", "0");
        }
    });
}
