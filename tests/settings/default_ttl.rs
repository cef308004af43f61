//! `default-ttl`: the deadline of a field that a client writes with no time.

use xhash_testkit::{AOF, Builder, Client, Version, each_version};

const RULES: &str = "default-ttl user:=1000,user:guest:=500";

fn with_defaults(version: &'static Version, settings: &str) -> Builder {
    version.server().module_args(format!("{RULES} {settings}"))
}

/// Runs a call, and returns the seconds that the field then has, to the nearest hundred.
#[track_caller]
fn ttl_after(client: &mut Client, call: &str, key: &str, field: &str) -> i64 {
    client.ok(call.replace("<key>", key));
    match client.ints(["XHTTL", key, "FIELDS", "1", field])[0] {
        code @ ..0 => code,
        seconds => (seconds + 50) / 100 * 100,
    }
}

/// A call, and the TTL of `n` afterwards: if it was missing, had none, and had 5000 seconds.
#[rustfmt::skip]
const CALLS: &[(&str, [i64; 3])] = &[
    ("XHSET <key> n 7", [1000, 1000, 1000]),
    ("XHMSET <key> n 7", [1000, 1000, 1000]),
    ("XHSETNX <key> n 7", [1000, -1, 5000]),
    ("XHSETEX <key> FIELDS 1 n 7", [1000, 1000, 1000]),
    ("XHSETEX <key> FXX FIELDS 1 n 7", [-2, 1000, 1000]),
    ("XHSETEX <key> KEEPTTL FIELDS 1 n 7", [1000, -1, 5000]),
    ("XHSETEX <key> EX 9000 FIELDS 1 n 7", [9000, 9000, 9000]),
    ("XHINCRBY <key> n 1", [1000, -1, 5000]),
    ("XHINCRBYFLOAT <key> n 0.5", [1000, -1, 5000]),
    ("XHINCREX <key> n", [1000, -1, 5000]),
    ("XHINCREX <key> n EX 9000 ENX", [9000, 9000, 5000]),
    ("XHINCREX <key> n PERSIST", [-1, -1, -1]),
    ("XHPERSIST <key> FIELDS 1 n", [-2, -1, -1]),
    ("XHGETEX <key> FIELDS 1 n", [-2, -1, 5000]),
    ("XHSPEND <key> old wrong TRIES n 99", [-1, -1, -1]),
    ("XHOBJSET <key> n 7", [1000, 1000, 1000]),
    ("XHOBJSET <key> n 7 KEEPTTL", [1000, -1, 5000]),
    ("XHOBJSET <key> n 7 EX 9000", [9000, 9000, 9000]),
];

#[test]
fn a_field_written_with_no_time_gets_it_under_every_name_and_on_every_copy() {
    each_version(|version| {
        let modes = "drop-in user:drop: native-names user:named:";
        let mut server = with_defaults(version, modes).config(AOF).start();
        // Its own setting must not change what its primary sends.
        let replica = version
            .server()
            .module_args("default-ttl *=70 drop-in *")
            .start();
        replica.follow(&server);
        let mut client = server.client();
        let mut number = 0;
        for &(call, expected) in CALLS {
            let has_twin = !xhash_testkit::calls::under_native_names(&[call]).is_empty();
            let mut ways = vec![("user:", "XHSET", call), ("user:drop:", "HSET", call)];
            for prefix in ["user:drop:", "user:named:"]
                .into_iter()
                .filter(|_| has_twin)
            {
                ways.extend(["XHSET", "HSET"].map(|set| (prefix, set, &call[1..])));
            }
            for (prefix, set, call) in ways {
                for (state, expected) in expected.into_iter().enumerate() {
                    number += 1;
                    let key = &format!("{prefix}{number}");
                    let n = if state == 0 { "" } else { "n 1" };
                    client.load([format!("{set} h old v {n}"), format!("RENAME h {key}")]);
                    if state == 2 {
                        let expire = if prefix == "user:" {
                            "XHEXPIRE"
                        } else {
                            "HEXPIRE"
                        };
                        client.ok([expire, key, "5000", "FIELDS", "1", "n"]);
                    }
                    let context = format!("{call} on {key}, made by {set}, in state {state}");
                    assert_eq!(
                        ttl_after(&mut client, call, key, "n"),
                        expected,
                        "{context}"
                    );
                    assert_eq!(ttl_after(&mut client, "PING", key, "old"), -1, "{context}");
                }
            }
        }
        replica.catch_up_with(&server);
        let fields = server.snapshot();
        fields.assert_same(&replica.snapshot());
        let digest = client.ok("DEBUG DIGEST");
        assert_eq!(replica.client().ok("DEBUG DIGEST"), digest);
        server.restart_with(|same| same.module_args("default-ttl *=70 drop-in *"));
        fields.assert_same(&server.snapshot());
        assert_eq!(server.client().ok("DEBUG DIGEST"), digest);
    });
}

#[test]
fn the_longest_prefix_wins_and_conversions_and_ledgers_are_exempt() {
    each_version(|version| {
        let settings = "default-ttl user:guest:=500,*=200,user:=1000 drop-in user:,xhash:";
        let server = version.server().module_args(settings).start();
        let client = &mut server.client();
        for (key, ttl) in [
            ("user:1", 1000),
            ("user:guest:1", 500),
            ("other", 200),
            ("xhash:migrate-ledger:{7}", -1),
        ] {
            assert_eq!(ttl_after(client, "XHSET <key> f v", key, "f"), ttl, "{key}");
        }
        let mut events = server.key_events();
        assert_eq!(ttl_after(client, "HSET <key> f v", "user:new", "f"), 1000);
        assert_eq!(events.events(), ["hset user:new", "hexpire user:new"]);
        let kind = if version.has_field_expiry() {
            "hash"
        } else {
            "xhash-ttl"
        };
        client.check("XHTYPE user:new", kind);
        assert_eq!(
            ttl_after(client, "HSET <key> f v", "xhash:migrate-ledger", "f"),
            -1
        );

        // Without drop-in, the module never sees a native command.
        client.load(["HSET native f v", "RENAME native user:old"]);
        for direction in ["FROMHASH", "TOHASH"] {
            client.check(["XHCONVERT", "user:old", direction], "1");
            client.check("XHTTL user:old FIELDS 1 f", "[-1]");
        }
        client.ok("XHSET user:copy f v");
        client.ok("XHPERSIST user:copy FIELDS 1 f");
        let payload = client.ok("DUMP user:copy");
        client.ok(xhash_testkit::args![
            "RESTORE",
            "user:restored",
            0,
            payload.bytes()
        ]);
        client.check("XHTTL user:restored FIELDS 1 f", "[-1]");
    });
}

#[test]
fn it_works_with_caps_objects_followed_ttls_and_the_expiry_stream() {
    each_version(|version| {
        let settings =
            "default-ttl user:=1000,user:brief=1 key-ttl-follows user: expiry-stream user:=expired";
        let server = version.server().module_args(settings).start();
        let client = &mut server.client();
        client.ok("XHSET user:brief f v");

        client.load([
            "XHSET user:1 default v",
            "XHSETEX user:1 EX 5000 FIELDS 1 late v",
        ]);
        client.check("XHTTLFOLLOWS user:1", "1");
        client.check("XHSETEX user:1 MAXFIELDS 2 FIELDS 1 new v", "0");
        client.check(
            "XHSETEX user:1 MAXFIELDS 2 EVICT FIELDS 1 new v",
            r#"[1, ["default"]]"#,
        );
        assert_eq!(ttl_after(client, "PING", "user:1", "new"), 1000);

        // An element that only moves keeps having no deadline.
        client.load(["XHOBJSET user:2 a [1]", "XHOBJEXPIRE user:2 a PERSIST"]);
        for (call, field, ttl) in [
            ("XHOBJSET <key> a[0] 0 INSERT KEEPTTL", "a[0]", 1000),
            ("XHOBJSET <key> a 2 APPEND", "a[2]", 1000),
            ("PING", "a[1]", -1),
            ("XHOBJDEL <key> a[0]", "a[0]", -1),
            ("XHOBJDEL <key> a", "$", 1000),
        ] {
            assert_eq!(ttl_after(client, call, "user:2", field), ttl, "{call}");
        }

        client.wait_for("XLEN expired", "1");
        let entry = client.ok("XRANGE expired - +").to_string();
        assert!(
            entry.contains(r#""user:brief", "field", "f", "value", "v""#),
            "{entry}"
        );
        client.check("EXISTS user:brief", "0");
    });
}

#[test]
fn it_is_guarded_and_checked_and_can_be_changed_with_config() {
    each_version(|version| {
        let log = version
            .server()
            .module_args("default-ttl user:")
            .start_fails();
        assert!(log.contains("PREFIX=SECONDS"), "{log}");
        let mut server = with_defaults(version, "").start();
        let client = &mut server.client();
        let refusal = client.error("XHCONFIG SET default-ttl *=1");
        assert_eq!(
            refusal,
            client
                .error("XHCONFIG SET native-names *")
                .replace("native-names", "default-ttl")
        );
        if !version.has_module_api_7() {
            return;
        }
        for bad in [
            "user:",
            "user:=0",
            "user:=-1",
            "user:=1.5",
            "user:=4294967296",
            "user:*=5",
            "a=1,",
            "a=1,a=2",
            "*=1,=2",
            "a=1, b=2",
        ] {
            client.error(["CONFIG", "SET", "xhash.default-ttl", bad]);
        }
        assert_eq!(ttl_after(client, "XHSET <key> f v", "user:1", "f"), 1000);
        client.ok("CONFIG SET xhash.default-ttl ''");
        assert_eq!(ttl_after(client, "XHSET <key> g v", "user:1", "g"), -1);
        client.ok("CONFIG SET xhash.default-ttl user:=300");
        assert_eq!(ttl_after(client, "PING", "user:1", "f"), 1000);
        client.ok("CONFIG REWRITE");
        server.restart_from_its_file();
        assert_eq!(
            ttl_after(&mut server.client(), "XHSET <key> f v", "user:2", "f"),
            300
        );
    });
}

#[test]
fn a_member_of_a_set_takes_no_default() {
    each_version(|version| {
        let server = version.server().module_args("default-ttl *=1000").start();
        let mut client = server.client();
        client.load([
            "XSADD s a b",
            "XSADDEX s MEMBERS 1 c",
            "XSADDEX s KEEPTTL MEMBERS 1 d",
            "XSMOVE s moved a",
            "XSUNIONSTORE stored s",
        ]);
        assert_eq!(client.info_int("xhash_indexed_keys"), 0);
        client.ok("XHSET h f v");
        assert_eq!(client.info_int("xhash_indexed_keys"), 1);
    });
}
