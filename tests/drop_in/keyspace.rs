//! `TYPE` and `SCAN ... TYPE hash` take an xhash for a hash, and the truth is still to be had.

use crate::{drop_in, plant_xhash};
use std::collections::BTreeSet;
use xhash_testkit::{
    Client, Reply, each_profile, each_version, each_version_where, let_fields_expire,
};

fn scan_all(mut page_at: impl FnMut(&str) -> Reply) -> Vec<String> {
    let (mut keys, mut cursor) = (BTreeSet::new(), "0".to_owned());
    loop {
        let page = page_at(&cursor);
        keys.extend(page.items()[1].texts());
        cursor = page.items()[0].text();
        if cursor == "0" {
            return keys.into_iter().collect();
        }
    }
}

fn scan(client: &mut Client, options: &str) -> Vec<String> {
    scan_all(|cursor| client.ok(format!("SCAN {cursor} {options}")))
}

fn plant_each_kind(client: &mut Client) {
    client.load([
        "HSET user:native f v",
        "SET user:string v",
        "HSET other:native f v",
    ]);
    plant_xhash(client, "user:xhash");
    plant_xhash(client, "other:xhash");
}

const HASHES: [&str; 3] = ["other:native", "user:native", "user:xhash"];

#[test]
fn only_the_covered_xhashes_pass_for_hashes() {
    each_profile(|version| {
        let server = drop_in(version).start();
        for mut client in [server.client(), server.client3()] {
            plant_each_kind(&mut client);
            for (key, apparent, real) in [
                ("user:xhash", "hash", "xhash-ttl"),
                ("other:xhash", "xhash-ttl", "xhash-ttl"),
                ("user:native", "hash", "hash"),
                ("user:string", "string", "string"),
                ("user:missing", "none", "none"),
            ] {
                client.check(["type", key], apparent);
                client.check(["XHTYPE", key], real);
            }
            assert_eq!(scan(&mut client, "type HASH COUNT 1"), HASHES);
            assert_eq!(
                scan(&mut client, "TYPE string TYPE hash MATCH u*"),
                HASHES[1..]
            );
            assert_eq!(scan(&mut client, "TYPE hash MATCH *:xhash"), HASHES[2..]);
            assert_eq!(scan(&mut client, "TYPE hash TYPE string"), ["user:string"]);
            assert_eq!(
                scan(&mut client, "TYPE xhash-ttl"),
                ["other:xhash", "user:xhash"]
            );
        }
    });
}

#[test]
fn they_do_so_in_scripts_and_transactions_of_a_cluster() {
    each_version(|version| {
        let cluster = drop_in(version).start_cluster(1, 0);
        let mut client = cluster.nodes[0].client();
        plant_each_kind(&mut client);
        client.check(
            [
                "EVAL",
                "return redis.call('TYPE', KEYS[1])",
                "1",
                "user:xhash",
            ],
            "hash",
        );
        // Beside a key, the SCAN of Redis 7.4 itself finds the type of keys in that slot only.
        let keys = &["user:xhash"][usize::from(version.name.contains("7.4"))..];
        let script = "return redis.call('SCAN', ARGV[1], 'TYPE', 'hash')";
        let in_script = |cursor: &str| {
            client.ok([&["EVAL", script, &keys.len().to_string()], keys, &[cursor]].concat())
        };
        assert_eq!(scan_all(in_script), HASHES);
        assert_eq!(client.transaction(["TYPE user:xhash"]).texts(), ["hash"]);
        let in_transaction = |cursor: &str| {
            let calls = keys.iter().map(|key| format!("TYPE {key}"));
            let replies = client.transaction(calls.chain([format!("SCAN {cursor} TYPE hash")]));
            replies.items()[keys.len()].clone()
        };
        assert_eq!(scan_all(in_transaction), HASHES);
    });
}

#[test]
fn a_scan_misses_no_hash_among_keys_that_expire_as_it_meets_them() {
    each_version(|version| {
        let server = drop_in(version).start();
        let mut client = server.client();
        client.ok("DEBUG SET-ACTIVE-EXPIRE 0");
        client.load((0..5000).map(|key| format!("SET user:s{key} v PX 1")));
        client.load((0..300).flat_map(|key| {
            [
                format!("HSET user:h{key} f v"),
                format!("XHSET user:x{key} f v"),
            ]
        }));
        let_fields_expire();
        assert_eq!(scan(&mut client, "TYPE hash").len(), 600);
    });
}

#[test]
fn a_call_that_cannot_meet_an_xhash_is_not_rewritten() {
    each_version(|version| {
        let server = drop_in(version).start();
        let mut client = server.client();
        client.load([
            "CONFIG RESETSTAT",
            "TYPE other",
            "SCAN 0",
            "SCAN 0 TYPE zset",
            "SUNION other another",
            "SET user:1 v",
            "SCAN 0 MATCH other* TYPE hash",
            "HGET other f",
        ]);
        assert!(!client.text("INFO commandstats").contains("cmdstat_xhash"));
    });
}

#[test]
fn a_renamed_command_stays_out_of_reach() {
    each_version(|version| {
        let server = drop_in(version)
            .without_commands(&["TYPE", "SCAN", "HGETALL"])
            .start();
        let mut client = server.client();
        plant_each_kind(&mut client);
        for call in [
            "TYPE user:xhash",
            "SCAN 0 TYPE hash",
            "HGETALL user:native",
            "HGETALL user:xhash",
        ] {
            assert!(
                client.error(call).starts_with("ERR unknown command"),
                "{call}"
            );
        }
        for call in [
            "XHASH.SCAN 0 TYPE hash",
            "XHASH.HGETALL user:native",
            "XHGETALL user:native",
        ] {
            client.error(call);
        }
    });
}

#[test]
fn type_hides_an_xhash_past_its_ttl_while_writes_are_paused() {
    each_version_where(
        |version| version.at_least(6, 2),
        |version| {
            let server = drop_in(version).start();
            let mut client = server.client();
            plant_xhash(&mut client, "user:1");
            client.transaction(["PEXPIRE user:1 50", "CLIENT PAUSE 60000 WRITE"]);
            client.wait_for("EXISTS user:1", "0");
            client.check("TYPE user:1", "none");
            client.ok("CLIENT UNPAUSE");
        },
    );
}
