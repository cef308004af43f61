//! On the servers of the platform that `XHASH_PLATFORM` names.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use xhash_testkit::{AOF, Server, Version, args, each_version, platform_prefix, repo_root};

use crate::files::output_of;

const KEYS: [&str; 3] = ["small", "large", "members"];

fn platform_of(version: &Version) -> &str {
    version.platform.as_deref().expect("XHASH_PLATFORM is set")
}

/// Every byte is in a name and in a value, since C's `char` has a sign on only one architecture.
fn fill(server: &Server) {
    let mut client = server.client();
    client.ok("XHSETEX small PXAT 9000000000000 FIELDS 1 n -1");
    client.ok("XHINCRBYFLOAT small sum 123456789.123456789");
    for byte in 0..=u8::MAX {
        let bytes = vec![byte; usize::from(byte) + 1];
        let at = 9_000_000_000_000 - i64::from(byte).pow(5);
        client.ok(args![
            "XHSETEX", "large", "PXAT", at, "FIELDS", 1, bytes, bytes
        ]);
        client.ok(args!["XSADDEX", "members", "PXAT", at, "MEMBERS", 1, bytes]);
    }
}

/// Only a server that is no older reads another's files, so the two directions have different partners.
fn each_direction(test: impl Fn(&'static Version, &'static Version)) {
    let [v6, v7] = ["redis-6.2", "redis-7.0"].map(|it| Version::named(it).expect("a server"));
    each_version(|foreign| {
        platform_of(foreign);
        let local = if foreign.at_least(7, 0) { v7 } else { v6 };
        test(foreign, local);
        test(local, foreign);
    });
}

#[test]
#[ignore = "make platforms"]
fn data_that_is_saved_on_one_platform_loads_on_the_other() {
    each_direction(|writer, reader| {
        let source = writer.server().config(AOF).start();
        fill(&source);
        let (expected, mut client) = (source.snapshot(), source.client());
        assert_eq!(expected.len(), 514);
        client.ok("SAVE");
        for (path, name, config) in [
            (source.dir().join("dump.rdb"), "dump.rdb", ""),
            (source.first_aof(), "appendonly.aof", AOF),
        ] {
            let file = fs::read(path).expect("a saved file");
            let copy = reader.server().config(config).file(name, file).start();
            copy.snapshot().assert_same(&expected);
        }
        let copy = reader.start();
        let restore = |key| args!["RESTORE", key, 0, client.ok(["DUMP", key]).bytes()];
        copy.client().load(KEYS.map(restore));
        copy.snapshot().assert_same(&expected);
    });
}

/// The sums have other digits on the replica's architecture, and the range covers other bytes, so it
/// must not work them out itself.
#[test]
#[ignore = "make platforms"]
fn a_replica_on_the_other_platform_has_the_same_data_and_digest() {
    each_direction(|writer, reader| {
        let (primary, replica) = (writer.start(), reader.start());
        fill(&primary);
        replica.follow(&primary);
        let mut client = primary.client();
        client.ok("XHINCRBYFLOAT small sum 987654321.987654321");
        client.ok("XHINCREX small sum BYFLOAT 0.1");
        // It covers `0` on x86-64 and `z` on aarch64. Only a large change is replicated as a pattern.
        let range = &b"[a-\xc3]*"[..];
        for key in ["retimed", "deleted"] {
            for prefix in ["0", "a", "z"] {
                client.fill(key, prefix, 2000, "");
            }
        }
        client.ok(args!["XHEXPIREALL", "retimed", "EX", 9000, "MATCH", range]);
        client.ok(args!["XHDELALL", "deleted", "MATCH", range]);
        replica.catch_up_with(&primary);
        replica.snapshot().assert_same(&primary.snapshot());
        assert_eq!(
            replica.client().ok("DEBUG DIGEST"),
            client.ok("DEBUG DIGEST")
        );
    });
}

#[test]
#[ignore = "make platforms"]
fn float_sums_have_the_digits_of_the_servers_own() {
    #[rustfmt::skip]
    let numbers = [
        "0", "0.1", "0.2", "-0.3", "-0.0", "5.", "3e3", "1e-20", "1e18", "1e30", "123456789.123456789",
        "0x1p4", "18446744073709551617", "1e4932", "-1e4932", "1e5000", "1e-4940", "1e-4960", "1e-5000",
        "inf", "nan", "1e",
    ];
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        for (value, step) in numbers.iter().flat_map(|a| numbers.map(|b| (a, b))) {
            let [native, ours] = ["H", "XH"].map(|prefix| {
                let replies = client.pipeline([
                    format!("{prefix}SET {prefix} f {value}"),
                    format!("{prefix}INCRBYFLOAT {prefix} f {step}"),
                    format!("{prefix}GET {prefix} f"),
                ]);
                // An older server words its errors differently.
                let sum = (!replies[1].is_error()).then(|| replies[1].clone());
                (sum, replies[2].clone())
            });
            assert_eq!(ours, native, "{value} + {step}");
        }
    });
}

#[test]
#[ignore = "make platforms"]
fn a_range_in_a_pattern_matches_the_same_bytes_as_in_the_servers_own() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        for pattern in [b"[a-\xc3]", b"[\xc3-a]", b"[\x80-\xc3]"] {
            let [native, ours] = ["H", "XH"].map(|prefix| {
                let set = |byte| args![format!("{prefix}SET"), prefix, vec![byte], "v"];
                client.load((0..=u8::MAX).map(set));
                let scan = format!("{prefix}SCAN");
                let reply = client.ok(args![scan, prefix, 0, "COUNT", 9000, "MATCH", &pattern[..]]);
                let found = reply.items()[1].items().iter();
                BTreeSet::from_iter(found.map(|it| it.bytes().to_vec()))
            });
            assert!(native.len() > 60);
            assert_eq!(ours, native, "{}", pattern.escape_ascii());
        }
    });
}

#[test]
#[ignore = "make platforms"]
fn the_tool_inspects_a_key() {
    each_version(|version| {
        let server = version.start();
        server.client().ok("XHSETEX h EX 9000 FIELDS 1 token v");
        let tool = platform_prefix(platform_of(version)).join("bin/xhash");
        let mut command = Command::new(&tool);
        if platform_of(version) == "aarch64" {
            let libraries = repo_root().join(".cache/platforms/bookworm-arm64");
            command = Command::new("qemu-aarch64");
            command.arg("-L").args([libraries, tool]);
        }
        let table = output_of(command.args(["-p", &server.port().to_string(), "inspect", "h"]));
        assert!(table.contains("token"), "{table}");
    });
}
