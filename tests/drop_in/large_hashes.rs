//! A small request does not copy a large native hash, nor a large value many times.

use crate::drop_in;
use xhash_testkit::{Client, each_version, each_version_where};

/// How often the server has run the command since the statistics were reset.
fn call_count(client: &mut Client, command: &str) -> usize {
    let statistics = client.text("INFO commandstats");
    let rest = statistics.split_once(&format!("cmdstat_{command}:calls="));
    rest.and_then(|(_, rest)| rest.split(',').next()?.parse().ok())
        .unwrap_or(0)
}

#[test]
fn a_small_request_does_not_scan_the_hash() {
    each_version(|version| {
        let server = drop_in(version).start();
        let mut client = server.client();
        client.load((0..3000).map(|field| format!("HSET user:1 {field} v")));
        let mut calls = vec![
            "HSETEX user:1 FIELDS 1 country XX",
            "HSETEX user:1 FIELDS 2 nx 1 maxfields 1",
            "XHSETEX user:1 IFEQ XX FIELDS 1 country NX",
            "XHDELEX user:1 nx IFEQ maxfields",
            "XHSETEX user:1 MAXFIELDS 4000 FIELDS 1 0 v",
            "XHOBJGET user:1 country",
            "XHOBJSET user:1 $.maxfields 2 KEEPTTL",
            "XHOBJEXPIRE user:1 country PERSIST",
        ];
        if version.at_least(6, 2) {
            calls.extend(["XHRANDFIELD user:1", "XHRANDFIELD user:1 -20 WITHVALUES"]);
        }
        for call in calls {
            client.load(["CONFIG RESETSTAT", call]);
            assert_eq!(call_count(&mut client, "hscan"), 0, "{call}");
        }
        if version.is_valkey() {
            client.ok("CONFIG RESETSTAT");
            client.check("HSETEX user:1 NX IFNE 1 FIELDS 1 new 1", "0");
            client.check("HSETEX user:1 XX IFNE 1 FIELDS 1 new 1", "1");
            assert!(call_count(&mut client, "hscan") < 10);
            client.check("HLEN user:1", "3004");
        }
        client.check("HGET user:1 country", r#""NX""#);
        client.check("HGET user:1 maxfields", r#""2""#);
        client.check("XHTYPE user:1", "hash");
    });
}

#[test]
fn what_depends_on_other_fields_still_sees_them() {
    each_version(|version| {
        let server = drop_in(version).start();
        let mut client = server.client();
        for call in [
            "XHSETEX <key> MAXFIELDS 3 FIELDS 1 new 1",
            "XHSETEX <key> MAXFIELDS 4 FIELDS 1 new 1",
            "XHSETEX <key> MAXFIELDS 4 FIELDS 2 new 1 newer 1",
            "XHSETEX <key> MAXFIELDS 4 FIELDS 2 n 7 new 1",
            "XHOBJGET <key> list",
            "XHOBJGET <key> list[-1]",
            "XHOBJSET <key> list 7",
            "XHOBJSET <key> list[0] 7 INSERT",
            "XHOBJSET <key> list[0] 7 PXAT 1",
            "XHOBJSET <key> n [7]",
            "XHOBJEXPIRE <key> n PXAT 1",
        ] {
            let [native, xhash] = ["HSET", "XHSET"].map(|set| {
                client.load([
                    "DEL user:1",
                    &format!("{set} user:1 n 1 list[0] 2 list[1] 3"),
                ]);
                let reply = client.ok(call.replace("<key>", "user:1"));
                (reply, client.ok("XHOBJGET user:1"))
            });
            assert_eq!(native, xhash, "{call}");
        }
    });
}

#[test]
fn an_object_after_a_byte_order_mark_is_not_taken_for_a_leaf() {
    each_version_where(
        |version| version.has_field_expiry(),
        |version| {
            let server = drop_in(version).start();
            let mut client = server.client();
            client.load(["HSET user:1 n 1 n.a 2", "HEXPIRE user:1 500 FIELDS 1 n.a"]);
            client.ok(["XHOBJSET", "user:1", "n", "\u{feff}{\"a\":1}", "KEEPTTL"]);
            client.check("HPERSIST user:1 FIELDS 1 n.a", "[1]");
        },
    );
}

#[test]
fn a_reply_that_repeats_a_large_value_is_not_buffered_by_the_server() {
    each_version(|version| {
        let server = drop_in(version).start();
        let (mut client, value) = (server.client(), "x".repeat(2 << 20));
        client.ok(["HSET", "user:1", "f", &value]);
        for (name, arguments) in [
            ("hmget", "f f"),
            ("hgetex", "FIELDS 2 f f"),
            ("hrandfield", "-2 WITHVALUES"),
        ] {
            client.ok("CONFIG RESETSTAT");
            let words = client.ok(format!("{name} user:1 {arguments}")).texts();
            assert_eq!(words.iter().filter(|&word| *word == value).count(), 2);
            assert_eq!(call_count(&mut client, name), 0, "{name}");
        }
    });
}
