//! `kill -9` under load, with `appendfsync always`.

use xhash_testkit::load::{Ack, Load};
use xhash_testkit::{each_version, with_expiry_stream};

const SYNCED_AOF: &str = "appendonly yes\nappendfsync always";

#[test]
fn no_acknowledged_write_is_lost_and_no_expiry_logged_twice() {
    each_version(|version| {
        let mut server = with_expiry_stream(version, "").config(SYNCED_AOF).start();
        let load = Load::start([&server], Ack::Primary);
        for _ in 0..5 {
            server.kill();
            server.restart();
            load.advance_by(20);
        }
        load.finish().audit(&server, &[]);
    });
}

#[test]
fn a_kill_during_a_save_or_rewrite_loses_nothing() {
    each_version(|version| {
        let mut server = with_expiry_stream(version, "").config(SYNCED_AOF).start();
        let load = Load::start([&server], Ack::Primary);
        for (command, running) in [
            ("BGSAVE", "rdb_bgsave_in_progress"),
            ("BGREWRITEAOF", "aof_rewrite_in_progress"),
        ] {
            let mut client = server.client();
            client.ok("CONFIG SET rdb-key-save-delay 60000000");
            client.ok(command);
            load.advance_by(30);
            assert_eq!(client.info(running), "1");
            server.kill();
            server.restart();
            load.advance_by(10);
        }
        for preamble in ["yes", "no"] {
            let mut client = server.client();
            client.ok(["CONFIG", "SET", "aof-use-rdb-preamble", preamble]);
            client.rewrite_aof();
            server.kill();
            server.restart();
            load.advance_by(10);
        }
        load.finish().audit(&server, &[]);
    });
}
