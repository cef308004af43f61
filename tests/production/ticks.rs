//! A tick is bounded in what it hands the server, and the backlog is bounded under any writes.
//!
//! These tests count what each tick put in the AOF, which does not depend on the machine's speed.

use crate::support::{AOF, expired_hashes, logging, transactions};
use xhash_testkit::{
    Reply, Server, Version, args, each_version, each_version_where, now_ms, wait_past, wait_until,
};

/// The timer charges 1.5 µs for each command that it replicates.
const COMMANDS_IN_A_MILLISECOND: usize = 667;

fn is_xhdel(command: &Reply) -> bool {
    command.items()[0].text() == "XHDEL"
}

/// The transactions of the timer. Stops the server.
fn ticks(server: &mut Server) -> Vec<Vec<Reply>> {
    server.stop();
    let ticks: Vec<_> = transactions(server)
        .into_iter()
        .filter(|tick| tick.iter().any(is_xhdel))
        .collect();
    assert!(!ticks.is_empty());
    ticks
}

fn most_commands(server: &mut Server) -> usize {
    ticks(server).iter().map(Vec::len).max().unwrap()
}

#[test]
fn time_that_clients_spend_without_writing_buys_no_longer_tick() {
    each_version(|version| {
        for prefix in ["plain:", "user:"] {
            let mut server = logging(version, "active-expire no").config(AOF).start();
            let mut client = server.client();
            expired_hashes(&mut client, prefix, 20_000);
            wait_past(now_ms() + 100);
            client.ok("XHCONFIG SET active-expire yes");
            for _ in 0..6 {
                client.load(["DEBUG SLEEP 0.03", "XHINCRBY other n 1"]);
            }
            client.wait_for_info("xhash_expired_fields", 20_000);
            let most = most_commands(&mut server);
            assert!(
                most <= 3 * COMMANDS_IN_A_MILLISECOND + 4,
                "{most} commands in a tick"
            );
        }
    });
}

#[test]
fn keys_that_reads_have_queued_get_one_slice_at_a_time() {
    each_version(|version| {
        let mut server = version
            .server()
            .module_args("active-expire no")
            .config(AOF)
            .start();
        let mut client = server.client();
        expired_hashes(&mut client, "", 10_000);
        client.transaction((0..10_000).map(|key| args!["XHGET", key, "f"]));
        client.load(["DEBUG SLEEP 0.03"]);
        client.wait_for("DBSIZE", "0");
        let most = most_commands(&mut server);
        assert!(
            most <= COMMANDS_IN_A_MILLISECOND + 2,
            "{most} commands in a tick"
        );
    });
}

#[test]
fn a_tick_stops_after_one_large_value() {
    each_version(|version| {
        let mut server = logging(version, "active-expire no").config(AOF).start();
        let mut client = server.client();
        client.load((0..12).map(|field| {
            args![
                "XHSETEX",
                "user:1",
                "PX",
                1,
                "FIELDS",
                1,
                field,
                vec![b'v'; 1 << 20]
            ]
        }));
        wait_past(now_ms() + 1);
        client.ok("XHCONFIG SET active-expire yes");
        client.wait_for("XLEN expired", "12");
        assert_eq!(ticks(&mut server).len(), 12);
    });
}

/// Each turn of the clients is one long transaction, so slices alone would fall ever further behind.
#[test]
fn the_backlog_levels_off_under_writes_that_never_pause() {
    const KEYS_IN_A_TURN: usize = 2000;
    let script = "for key = 1, ARGV[2] do
        redis.call('XHSETEX', 'user:' .. ARGV[1] .. ':' .. key, 'PX', 1, 'FIELDS', 3, 'a', 1, 'b', 2, 'c', 3) end";
    for settings in ["", "active-expire-share 10"] {
        let server = logging(
            Version::any(),
            &format!("expiry-stream-maxlen 1000 {settings}"),
        )
        .config(AOF)
        .start();
        let (mut client, mut writers) = (server.client(), [server.client(), server.client()]);
        let mut turns = 0..;
        let mut write = |writer: &mut xhash_testkit::Client| {
            writer.send(args![
                "EVAL",
                script,
                0,
                turns.next().unwrap(),
                KEYS_IN_A_TURN
            ])
        };
        writers.iter_mut().for_each(&mut write);
        let (mut peak, mut turns_since_peak) = (0, 0);
        wait_until("the backlog stops growing", || {
            for writer in &mut writers {
                write(writer);
                assert!(writer.read().is_nil());
            }
            let backlog = client.int("DBSIZE") as usize;
            turns_since_peak += 1;
            if backlog > peak + 4 * KEYS_IN_A_TURN {
                (peak, turns_since_peak) = (backlog, 0);
            }
            turns_since_peak == 20
        });
    }
}

#[test]
fn one_write_over_many_expired_fields_leaves_the_stream_trimmed() {
    each_version(|version| {
        let primary = logging(version, "active-expire no expiry-stream-maxlen 100").start();
        let replica = primary.start_replica();
        let mut client = primary.client();
        client.fill_dead("user:1", "f", 25_000);
        client.fill("user:1", "f", 25_000, "");
        assert!((100..=200).contains(&client.int("XLEN expired")));
        replica.catch_up_with(&primary);
        assert_eq!(
            replica.client().ok("DEBUG DIGEST"),
            client.ok("DEBUG DIGEST")
        );
    });
}

/// With `hz 1` a reader that has to wait for the server's cron waits nearly a second each time.
#[test]
fn a_blocked_reader_is_woken_without_the_servers_cron() {
    each_version(|version| {
        let server = logging(version, "").config("hz 1").start();
        let mut reader = server.client();
        let mut lateness = || {
            // A timer that is left with nothing to do happens to turn the event loop once more.
            reader.ok("XHSETEX later PX 1900 FIELDS 1 f v");
            let deadline = now_ms() + 20;
            reader.load([
                "DEL expired",
                &*format!("XHSETEX user:1 PXAT {deadline} FIELDS 1 f v"),
            ]);
            reader.ok("XREAD BLOCK 2000 STREAMS expired 0");
            now_ms() - deadline
        };
        lateness();
        assert!((0..5).any(|_| lateness() < 500));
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
            client.fill_dead("h", "f", 3);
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
