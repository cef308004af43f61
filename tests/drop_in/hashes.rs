//! When a hash becomes an xhash, and what the native names answer.

use crate::{drop_in, plant_xhash};
use std::collections::BTreeSet;
use xhash_testkit::{
    Command, Reply, Version, calls, each_profile, each_version, each_version_where,
};

#[test]
fn a_hash_is_native_until_a_field_gets_a_deadline_that_the_server_cannot_hold() {
    each_profile(|version| {
        let server = drop_in(version).start();
        let mut client = server.client();
        let native_calls = calls::under_native_names(&calls::all());
        for call in native_calls.iter().chain(&calls::all()) {
            for state in ["HSET user:1 n 10 kept 1", "HSET user:1 kept 1", "PING"] {
                let is_xh_name = call.starts_with('X');
                if is_xh_name && state == "PING" {
                    continue;
                }
                client.load(["DEL user:1", state, "EXPIRE user:1 100000"]);
                client.ok(call.replace("<key>", "user:1"));
                let names = client.ok("HKEYS user:1").texts();
                let has_deadline = names
                    .iter()
                    .any(|name| client.ints(["HTTL", "user:1", "FIELDS", "1", name])[0] > 0);
                let expected = match has_deadline && (is_xh_name || !version.has_field_expiry()) {
                    true => "xhash-ttl",
                    false if names.is_empty() => "none",
                    false => "hash",
                };
                assert_eq!(client.text("XHTYPE user:1"), expected, "{state}, {call}");
                assert!(
                    state == "PING" || client.int("TTL user:1") > 90_000,
                    "{call}"
                );
            }
        }
        assert_eq!(client.info_int("xhash_failed_calls"), 0);
    });
}

#[test]
fn both_kinds_answer_as_redis_8_8_in_both_protocols() {
    let Some(reference) = Version::native() else {
        return;
    };
    let reference = reference.server().without_module().start();
    let mut all = calls::under_native_names(&calls::all());
    all.retain(|call| !calls::goes_beyond_native(&Command::from(*call).0));
    all.extend([
        "HRANDFIELD <key> 1 WITHVALUES",
        "HRANDFIELD <key> -20 WITHVALUES",
        "HMGET <key> missing",
        "HGETEX <key> FIELDS 1 missing",
    ]);
    each_version(|version| {
        let server = drop_in(version).start();
        for (mut ours, mut theirs) in [
            (server.client(), reference.client()),
            (server.client3(), reference.client3()),
        ] {
            for state in ["PING", "HSET user:1 n 10", "XHSET user:1 n 10"] {
                for call in &all {
                    let call = call.replace("<key>", "user:1");
                    let run = |client: &mut xhash_testkit::Client, state| {
                        client.load(["DEL user:1", state]);
                        client.transaction([&call, "HGETALL user:1", "TYPE user:1"])
                    };
                    assert_eq!(
                        run(&mut ours, state),
                        run(&mut theirs, state.trim_start_matches('X')),
                        "{state}, {call}"
                    );
                }
            }
        }
    });
}

#[test]
fn a_resp3_client_gets_a_map_of_any_size_under_the_native_name() {
    each_version(|version| {
        for setting in ["drop-in user:", "native-names user:"] {
            let server = version.server().module_args(setting).start();
            let mut client = server.client3();
            for size in [1, 9, 10, 100, 1000, 40_000] {
                client.ok("FLUSHALL");
                client.load((0..size).map(|field| format!("HSET h {field} 01234567890123456789")));
                client.ok("RENAME h user:native");
                client.fill("user:xhash", "f", size, "");
                for key in ["user:native", "user:xhash"] {
                    assert!(
                        matches!(client.ok(["HGETALL", key]), Reply::Map(pairs) if pairs.len() == size),
                        "{key} {size}"
                    );
                    assert_eq!(
                        matches!(client.ok(["XHGETALL", key]), Reply::Map(_)),
                        version.has_module_api_7()
                    );
                    assert_eq!(server.client().ok(["HGETALL", key]).items().len(), 2 * size);
                }
            }
            let script = "redis.setresp(3); return redis.call('HGETALL', KEYS[1]).map.f7";
            client.check(["EVAL", script, "1", "user:xhash"], r#""v7""#);
        }
    });
}

#[test]
fn one_scan_returns_up_to_128_fields_whole() {
    each_version(|version| {
        let server = drop_in(version).start();
        let mut client = server.client();
        for size in [100, 128, 129] {
            client.fill("user:1", "f", size, "EX 9000");
            let page = client.ok("HSCAN user:1 0");
            assert_eq!(page.items()[0].text() == "0", size <= 128);
            assert_eq!(page.items()[1].items().len() == 2 * size, size <= 128);
        }
    });
}

#[test]
fn a_scan_misses_nothing_when_the_hash_is_converted_under_it() {
    each_version(|version| {
        let server = drop_in(version).start();
        let mut client = server.client();
        client.load((0..2000).map(|field| format!("HSET user:1 {field} v")));
        let (mut seen, mut cursor) = (BTreeSet::new(), "0".to_owned());
        while seen.is_empty() || cursor != "0" {
            let page = client.ok(["HSCAN", "user:1", &cursor, "NOVALUES"]);
            cursor = page.items()[0].text();
            seen.extend(page.items()[1].texts());
            if seen.len() > 1000 {
                client.ok("XHEXPIRE user:1 9000 FIELDS 1 0");
            }
        }
        client.check("XHTYPE user:1", "xhash-ttl");
        assert_eq!(seen.len(), 2000);
    });
}

/// There is no replica here, since Valkey's own refuses what Valkey makes of a repeated option.
#[test]
fn what_valkey_accepts_is_accepted_on_every_kind_of_key() {
    each_version_where(Version::is_valkey, |version| {
        for setting in ["drop-in user:", "native-names user:"] {
            let server = version.server().module_args(setting).start();
            let mut client = server.client();
            for call in [
                "HSETEX <key> NX EXAT 4000000001 FIELDS 1 f v",
                "HSETEX <key> XX XX FNX FNX EXAT 5 EXAT 4000000001 FIELDS 1 f v",
                "HGETEX <key> PERSIST PERSIST FIELDS 1 n",
                "HEXPIREAT <key> 4000000001 XX GT FIELDS 2 n plain",
                "HEXPIREAT <key> 3000000000 LT XX FIELDS 2 n plain",
                "HEXPIRETIME <key> anything 1 n",
            ] {
                client.load([
                    "FLUSHALL",
                    "HSET own plain 1",
                    "HSETEX own EXAT 4000000000 FIELDS 1 n 10",
                    "COPY own user:native",
                ]);
                client.ok("XHSET user:xhash plain 1");
                plant_xhash(&mut client, "user:xhash");
                let [own, native, xhash, own_missing, missing] = [
                    "own",
                    "user:native",
                    "user:xhash",
                    "missing",
                    "user:missing",
                ]
                .map(|key| {
                    let reply = client.ok(call.replace("<key>", key));
                    (
                        reply,
                        client.ok(format!("HEXPIRETIME {key} FIELDS 3 n plain f")),
                        client.ok(["HKEYS", key]).sorted(),
                    )
                });
                assert_eq!(
                    [native, xhash, missing],
                    [own.clone(), own, own_missing],
                    "{setting}: {call}"
                );
            }
            client.error("HSETEX user:xhash NX XX FIELDS 1 f v");
            client.error("HEXPIRE user:xhash 9 GT XX LT FIELDS 1 n");
            client.error("XHEXPIRE user:xhash 9 XX GT FIELDS 1 n");
        }
    });
}

#[test]
fn a_field_set_under_its_native_name_expires_on_every_copy() {
    each_profile(|version| {
        let primary = drop_in(version).start();
        let replica = primary.start_replica();
        let mut client = primary.client();
        client.load([
            "HSET user:1 name ada",
            "HSETEX user:1 PX 20 FIELDS 1 otp 1",
            "HSET user:2 otp 1",
            "HPEXPIRE user:2 20 FIELDS 1 otp",
        ]);
        client.wait_for("HGETALL user:1", r#"["name", "ada"]"#);
        client.wait_for("HLEN user:2", "0");
        replica.client().wait_for("DBSIZE", "1");
    });
}

#[test]
fn a_wrong_arity_aborts_a_transaction_wherever_the_server_can_tell() {
    each_version(|version| {
        let server = drop_in(version).start();
        let mut client = server.client();
        for name in calls::native_names() {
            let info = client.ok(["COMMAND", "INFO", name]);
            // Before 7.0 a placeholder has no arity.
            let arity = info.items()[0].items()[1].int();
            let words = match arity {
                -2 | 2 => name.into(),
                -1 if name == "hrandfield" => continue,
                _ => format!("{name} user:1"),
            };
            let replies = client.pipeline(["MULTI", &words, "EXEC"]);
            let error = match arity {
                -1 => &replies[2].items()[0],
                _ => &replies[1],
            };
            assert!(error.to_string().contains("wrong number"), "{name}");
            assert_eq!(replies[2].is_error(), arity != -1, "{name}");
            assert!(arity != -1 || !version.has_module_api_7(), "{name}");
        }
    });
}
