//! Files that xhash 0.1.0 wrote on Redis 6.2, which every later version must load on every server.
//! Never change them, or what `expected` says they hold: a new format gets a new directory.

use crate::payload::{payload, restore, start_trusting, strings};
use std::fs;
use xhash_testkit::{
    Field, Server, Snapshot, Version, args, each_version, now_ms, repo_root, wait_past,
};

const DIRECTORY: &str = "tests/persistence/format-1";
/// In the year 2255.
const FAR: i64 = 9_000_000_000_000;
const LAST: i64 = (1 << 46) - 1;
const NONE: i64 = -1;
/// The keys of database 0. Each also has a `DUMP` payload. Two are named for their expired field.
const KEYS: [&str; 6] = ["session", "odd", "large", "edited", "half-dead", "dead"];

fn fixture(name: &str) -> Vec<u8> {
    fs::read(repo_root().join(DIRECTORY).join(name)).expect("a fixture")
}

/// The live fields.
fn expected() -> Snapshot {
    let mut fields = Snapshot::default();
    let mut add = |db, key: &[u8], name: &[u8], value: &[u8], deadline| {
        let value = value.to_vec();
        let field_id = (db, key.to_vec(), name.to_vec());
        fields.0.insert(field_id, Field { value, deadline });
    };
    add(0, b"session", b"otp", b"456789", FAR + 60_000);
    add(0, b"session", b"token", b"abc123", FAR + 1);
    add(0, b"session", b"name", b"Ada", NONE);
    add(0, b"odd", b"", b"", LAST);
    add(0, b"odd", b"\0\r\n\xff", b"\xfe\0", FAR);
    add(0, b"odd", &[b'n'; 200], &[b'v'; 300], NONE);
    // Two chunks, with deadlines that step both ways.
    for n in 0..200 {
        let deadline = [NONE, FAR + n * n, FAR - 1000 * n][n as usize % 3];
        let (name, value) = (format!("field:{n}"), format!("{n:090}"));
        add(0, b"large", name.as_bytes(), value.as_bytes(), deadline);
    }
    add(0, b"edited", b"retimed", b"v", FAR + 7);
    add(0, b"edited", b"persisted", b"v", NONE);
    add(0, b"half-dead", b"live", b"v", NONE);
    add(5, b"\0other\xff", b"f", b"v", FAR);
    fields
}

/// Also checks that the load kept the two expired fields, and indexed them.
#[track_caller]
fn assert_holds(server: &Server, fields: &Snapshot) {
    let mut client = server.client();
    client.check("DBSIZE", KEYS.len().to_string());
    client.ok("XHCONFIG SET active-expire yes");
    client.wait_for_info("xhash_expired_by_timer", 2);
    client.check("EXISTS dead", "0");
    server.snapshot().assert_same(fields);
}

#[test]
fn the_rdb_and_each_kind_of_aof_load() {
    each_version(|version| {
        for (name, installed_as, has_aof) in [
            ("dump.rdb", "dump.rdb", "no"),
            ("appended.aof", "appendonly.aof", "yes"),
            ("rewritten.aof", "appendonly.aof", "yes"),
            ("preamble.aof", "appendonly.aof", "yes"),
        ] {
            let server = version
                .server()
                .module_args("active-expire no")
                .config(format!("appendonly {has_aof}"))
                .file(installed_as, fixture(name))
                .start();
            assert_holds(&server, &expected());
            assert!(server.client().int("PTTL session") > 0, "{name}");
        }
    });
}

#[test]
fn the_dump_payloads_restore() {
    let mut fields = expected();
    fields.0.retain(|(db, ..), _| *db == 0);
    each_version(|version| {
        let server = version.server().module_args("active-expire no").start();
        let restore = |key| args!["RESTORE", key, 0, fixture(&format!("{key}.dump"))];
        server.client().load(KEYS.map(restore));
        assert_holds(&server, &fields);
    });
}

#[test]
fn the_example_in_the_manual_is_what_is_read_and_written() {
    let manual = include_str!("../../docs/format.md");
    let (_, example) = manual.split_once("```text\n").expect("an example");
    let rows = example.lines().take_while(|row| *row != "```");
    let hex = rows.flat_map(|row| row.split("  ").next().expect("a column").split(' '));
    let chunk: Vec<_> = (hex.map(|byte| u8::from_str_radix(byte, 16).expect("hex"))).collect();
    each_version(|version| {
        let (_server, mut client) = start_trusting(version);
        assert!(!restore(&mut client, &payload(1, &strings(&[&chunk]))).is_error());
        client.check("XHMGET h otp id name", r#"["42", "7", "Ada"]"#);
        let deadlines = client.ints("XHPEXPIRETIME h FIELDS 3 otp id name");
        assert_eq!(deadlines, [FAR, FAR - 1, NONE]);
        client.ok("CONFIG SET rdbcompression no");
        let dump = client.ok("DUMP h");
        assert!(dump.bytes().windows(chunk.len()).any(|part| part == chunk));
    });
}

#[test]
#[ignore = "writes the fixtures of a new format version"]
fn write_fixtures() {
    let directory = repo_root().join(DIRECTORY);
    assert!(
        !directory.join("dump.rdb").exists(),
        "fixtures are for ever"
    );
    let keep = |name: &str, bytes: &[u8]| fs::write(directory.join(name), bytes).expect("write");
    let oldest = Version::named("redis-6.2").expect("every server reads its files");
    let server = oldest.server().module_args("active-expire no");
    let server = server.config("appendonly yes\nappendfsync always").start();
    let copy = |from, to| keep(to, &fs::read(server.dir().join(from)).expect("read"));

    let mut client = server.client();
    for ((db, key, name), Field { value, deadline }) in expected().0 {
        client.ok(args!["SELECT", db]);
        client.ok(match deadline {
            NONE => args!["XHSET", key, name, value],
            _ => args!["XHSETEX", key, "PXAT", deadline, "FIELDS", 1, name, value],
        });
    }
    // With these, the appended file has each command that is ever replicated.
    client.load([
        "SELECT 0",
        "XHSETEX edited PXAT 8000000000000 FIELDS 3 retimed v persisted v deleted v",
        &format!("XHPEXPIREAT edited {} FIELDS 1 retimed", FAR + 7),
        "XHPERSIST edited FIELDS 1 persisted",
        "XHDEL edited deleted",
        &format!("PEXPIREAT session {FAR}"),
        "XHSETEX half-dead PX 1 FIELDS 1 gone v",
        "XHSETEX dead PX 1 FIELDS 1 gone v",
        "SAVE",
    ]);
    wait_past(now_ms() + 1);
    copy("dump.rdb", "dump.rdb");
    copy("appendonly.aof", "appended.aof");
    for (preamble, name) in [("no", "rewritten.aof"), ("yes", "preamble.aof")] {
        client.ok(["CONFIG", "SET", "aof-use-rdb-preamble", preamble]);
        client.rewrite_aof();
        copy("appendonly.aof", name);
    }
    for key in KEYS {
        keep(&format!("{key}.dump"), client.ok(["DUMP", key]).bytes());
    }
}
