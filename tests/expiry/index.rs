//! The index follows keys wherever they go, and keeps nothing of those that are gone.

use xhash_testkit::load::assert_in_step;
use xhash_testkit::{
    Client, HASH_SIZES, Version, args, calls, cases, commands, each_version, each_version_where,
    let_fields_expire, now_ms, run_timer, start_without_timer, wait_until,
};

const KEYS: usize = 200;

/// Makes `k0`, `k1`, … with fields `f0`, `f1`, …. One hash in ten has many pages.
fn plant(client: &mut Client, time: &str) {
    client.load((0..KEYS).map(|key| {
        let size = HASH_SIZES[usize::from(key % 10 == 0)];
        let pairs: String = (0..size).map(|number| format!(" f{number} v")).collect();
        format!("XHSETEX k{key} {time} FIELDS {size}{pairs}")
    }));
}

/// Runs a command once for each key, which stands as `<key>`, or just once if it names none.
fn for_each_key(client: &mut Client, command: &str) {
    let times = if command.contains("<key>") { KEYS } else { 1 };
    client.load((0..times).map(|key| command.replace("<key>", &format!("k{key}"))));
}

#[track_caller]
fn assert_index_empties(client: &mut Client) {
    client.wait_for_info("xhash_indexed_keys", 0);
    assert_eq!(client.info_int("xhash_index_bytes"), 0);
}

const REMOVALS: &[&[&str]] = &[
    &["DEL <key>"],
    &["UNLINK <key>"],
    &["SET <key> v"],
    &["PEXPIRE <key> 1"],
    &["SET source v", "COPY source <key> REPLACE"],
    &["SET source-of-<key> v", "RENAME source-of-<key> <key>"],
    &["SADD source v", "SUNIONSTORE <key> source"],
    &["RENAME <key> gone", "DEL gone"],
    &["MOVE <key> 1", "FLUSHALL ASYNC"],
    &["SWAPDB 0 1", "FLUSHALL SYNC"],
    &["FLUSHDB SYNC"],
    &["FLUSHDB ASYNC"],
    &["DEBUG RELOAD", "FLUSHALL ASYNC"],
    &["XHOBJDEL <key> $"],
    &[
        "CONFIG SET maxmemory-policy allkeys-random",
        "CONFIG SET maxmemory 1",
    ],
];

#[test]
fn nothing_is_left_of_a_key_however_it_goes() {
    each_version(|version| {
        for lazy in ["no", "yes"] {
            let settings = ["eviction", "expire", "server-del", "user-del"];
            let config = settings.map(|setting| format!("lazyfree-lazy-{setting} {lazy}"));
            let server = version.server().config(config.join("\n")).config("hz 100");
            let server = server.start();
            let mut client = server.client();
            for commands in REMOVALS {
                client.load(["CONFIG SET maxmemory 0", "FLUSHALL SYNC"]);
                plant(&mut client, "EX 9000");
                assert_eq!(client.info_int("xhash_indexed_keys"), KEYS as i64);
                assert!(client.info_int("xhash_shared_names") > 0);
                for command in *commands {
                    for_each_key(&mut client, command);
                }
                assert_index_empties(&mut client);
                client.wait_for_info("xhash_shared_names", 0);
            }
        }
    });
}

#[test]
fn a_hash_that_loses_its_last_deadline_leaves_the_index() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        for command in [
            "XHPERSIST <key> FIELDS 1 n",
            "XHGETEX <key> PERSIST FIELDS 1 n",
            "XHINCREX <key> n PERSIST",
            "XHOBJEXPIRE <key> n PERSIST",
            "XHSET <key> n 1",
            "XHSETEX <key> FIELDS 1 n 1",
            "XHDEL <key> n",
            "XHGETDEL <key> FIELDS 1 n",
            "XHPEXPIRE <key> 1 FIELDS 1 n",
        ] {
            plant(&mut client, "");
            for_each_key(&mut client, "XHSETEX <key> EX 9000 FIELDS 1 n 1");
            assert_eq!(client.info_int("xhash_indexed_keys"), KEYS as i64);
            for_each_key(&mut client, command);
            assert_index_empties(&mut client);
        }
    });
}

#[test]
fn keys_that_come_and_go_cost_no_memory_in_the_end() {
    each_version(|version| {
        let server = version.server().config("hz 100").start();
        let mut client = server.client();
        let round = |client: &mut Client, number: usize| {
            let name = |key| format!("{number:0width$}:{key}", width = number % 40);
            let time = ["PX 1", "EX 9000"];
            client.load(
                (0..2000).map(|k| format!("XHSETEX {} {} FIELDS 1 f v", name(k), time[k % 2])),
            );
            client.load((1..1000).step_by(2).map(|k| args!["RENAME", name(k), k]));
            client.ok("FLUSHALL ASYNC");
            assert_index_empties(client);
        };
        round(&mut client, 0);
        let before = client.info_int("used_memory");
        (1..=10).for_each(|number| round(&mut client, number));
        // Ten bytes kept for each key would be twice this.
        wait_until("the memory is back", || {
            client.info_int("used_memory") < before + 100_000
        });
    });
}

/// A background free can come after the name has a new hash. The transaction makes sure that the
/// new one is indexed before the old one's index entry is released.
#[test]
fn a_late_free_spares_the_successor_of_the_same_name() {
    each_version(|version| {
        let server = start_without_timer(version);
        let mut client = server.client();
        for removal in ["UNLINK h", "FLUSHALL ASYNC", "FLUSHDB ASYNC"] {
            for old_time in ["PX 1", "EX 9000"] {
                client.ok("XHCONFIG SET active-expire no");
                client.fill("h", "f", HASH_SIZES[1], old_time);
                client.transaction([
                    removal,
                    "XHSET h f0 lasting",
                    "XHSETEX h PX 1 FIELDS 1 f1 brief",
                ]);
                client.wait_for_info("lazyfree_pending_objects", 0);
                client.wait_for_info("xhash_indexed_keys", 1);
                client.ok("XHCONFIG SET active-expire yes");
                assert_index_empties(&mut client);
                client.check("XHGETALL h", r#"["f0", "lasting"]"#);
            }
        }
        assert_eq!(client.info_int("xhash_expired_by_timer"), 6);
    });
}

#[test]
fn a_value_of_another_type_under_a_due_name_is_untouched() {
    each_version(|version| {
        let server = start_without_timer(version);
        let mut client = server.client();
        for removal in ["UNLINK <key>", "RENAME <key> new-<key>", "MOVE <key> 1"] {
            client.load(["XHCONFIG SET active-expire no", "FLUSHALL"]);
            plant(&mut client, "PX 1");
            for_each_key(&mut client, removal);
            for_each_key(&mut client, "HSET <key> f0 native");
            client.ok("XHCONFIG SET active-expire yes");
            assert_index_empties(&mut client);
            assert_eq!(client.info("db0").split(',').next(), Some("keys=200"));
            assert_eq!(client.try_info("db1"), None);
            let values = client.pipeline((0..KEYS).map(|key| format!("HGET k{key} f0")));
            assert!(values.iter().all(|value| value.bytes() == b"native"));
        }
    });
}

/// On Valkey this takes a search of the keyspace, since no event tells of a rename or a move.
#[test]
fn hashes_that_moved_are_found_among_many_keys_on_primary_and_promoted_replica() {
    each_version(|version| {
        let primary = start_without_timer(version);
        let replica = primary.start_replica();
        let mut client = primary.client();
        plant(&mut client, "PX 1");
        for command in [
            "RENAME <key> new-<key>",
            "MOVE new-<key> 15",
            "SWAPDB 15 3",
            "XHSET <key> f0 lasting",
        ] {
            for_each_key(&mut client, command);
        }
        let_fields_expire();
        replica.catch_up_with(&primary);
        replica.client().ok("REPLICAOF NO ONE");
        client.ok("DEBUG POPULATE 50000");
        run_timer(&mut client);
        for server in [&primary, &replica] {
            let mut client = server.client();
            client.ok("SELECT 3");
            client.wait_for("DBSIZE", "0");
            assert_index_empties(&mut client);
            assert_eq!(server.snapshot().len(), KEYS);
        }
    });
}

#[test]
fn a_restore_that_makes_no_key_leaves_no_index_entry() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        for size in HASH_SIZES {
            client.fill("h", "f", size, "EX 9000");
            let dump = client.ok("DUMP h");
            let taken = client.error(args!["RESTORE", "h", 0, dump.bytes()]);
            assert!(taken.starts_with("BUSYKEY"), "{taken}");
            let past = now_ms() - 1000;
            client.ok(args![
                "RESTORE",
                "h",
                past,
                dump.bytes(),
                "ABSTTL",
                "REPLACE"
            ]);
            client.check("DBSIZE", "0");
            assert_index_empties(&mut client);
        }
    });
}

#[test]
fn a_load_keeps_hashes_of_expired_fields_and_skips_expired_keys() {
    each_version(|version| {
        let mut server = start_without_timer(version);
        let mut client = server.client();
        plant(&mut client, "PX 1");
        client.load(["DEBUG SET-ACTIVE-EXPIRE 0", "PEXPIRE k0 1", "PEXPIRE k1 1"]);
        client.ok("SAVE");
        let_fields_expire();
        server.restart();
        let mut client = server.client();
        client.check("DBSIZE", (KEYS - 2).to_string());
        client.wait_for_info("xhash_indexed_keys", KEYS - 2);
        client.check("XHGETALL k2", "[]");
        client.check("XHGETALL k10", "[]");
        client.ok("XHCONFIG SET active-expire yes");
        client.wait_for("DBSIZE", "0");
        assert_index_empties(&mut client);
    });
}

/// The keys are so many, and the ticks so few, that the index entry of some renamed key is always due.
#[test]
fn retries_of_renamed_keys_do_not_starve_the_search_for_them() {
    each_version_where(Version::is_valkey, |version| {
        let settings = "active-expire no active-expire-slice-us 50 active-expire-share 0";
        let server = version.server().module_args(settings).start();
        let mut client = server.client();
        client.load((0..60_000).map(|key| format!("XHSETEX {key} PX 1 FIELDS 1 f v")));
        client.load((0..60_000).map(|key| format!("RENAME {key} new-{key}")));
        client.ok("XHCONFIG SET active-expire yes");
        wait_until("the search finds one", || {
            client.pipeline(["DEBUG SLEEP 0.1", "DBSIZE"])[1].int() < 60_000
        });
    });
}

#[test]
fn every_write_that_sets_a_deadline_indexes_the_key() {
    each_version(|version| {
        let (server, cases) = (version.start(), cases(&calls::both::writes()));
        let mut client = server.client();
        xhash_testkit::plant(&mut client, &cases, "");
        client.load(commands(&cases));
        assert!(client.info_int("xhash_indexed_keys") > 0);
        // With no replica, this compares the index with the keys that have a deadline.
        assert_in_step(&server, &[]);
    });
}
