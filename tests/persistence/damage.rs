//! A damaged value gets an error: never a crash, a huge allocation or an inconsistent hash.

use crate::payload::{length, payload, rdb, restore, start_trusting, strings};
use std::collections::BTreeSet;
use xhash_testkit::Family::{self, Hash, Set};
use xhash_testkit::{Client, HASH_SIZES, Restate, args, each_version};

const GOOD: &[u8] = b"\x00\x01f\x01v\x00";
/// The bytes before and after the chunks of a `DUMP` payload.
const HEADER: usize = 10;
const FOOTER: usize = 10;

/// Values, each with the reason that the log must give.
fn damaged() -> Vec<(Vec<u8>, &'static str)> {
    let (short, bad_chunk) = ("it ends too early", "a chunk has a bad header or no fields");
    let (bad_time, repeated) = ("a deadline is out of range", "a field name is repeated");
    let chunks: [(&[&[u8]], &str); 14] = [
        (&[], short),
        (&[b"\x01\x01f\x01v\x00"], short),
        (&[b"\x00\x01f\x01v"], short),
        (&[b"\x00\x01f\x01v\x80"], short),
        (&[b"\x00\xff\xff\xff\xff\x03f\x01v\x00"], short),
        (&[b"\x00\x01f\xff\xff\xff\xff\xff\xff\xff\x7fv\x00"], short),
        (&[b""], bad_chunk),
        (&[b"\x00"], bad_chunk),
        (&[b"\x02\x01f\x01v\x00"], bad_chunk),
        (&[b"\x00\x80\x80\x80\x80\x80\x80\x80\x80\x00"], "too long"),
        (&[b"\x00\x01f\x01v\x02"], bad_time),
        (&[b"\x00\x01f\x01v\x81\x80\x80\x80\x80\x80\x20"], bad_time),
        (&[b"\x00\x01f\x01v\x00\x01f\x01w\x00"], repeated),
        (&[b"\x01\x01f\x01v\x03", GOOD], repeated),
    ];
    let mut values = Vec::from(chunks.map(|(chunks, reason)| (strings(chunks), reason)));
    // In the server's own framing: a number for a string, then a plain and a compressed string
    // that claim more than any machine has.
    let framings = [
        vec![2, 1, 0],
        [&[5][..], &length(1 << 60), GOOD, &[0]].concat(),
        [&[5, 0xc3, 6][..], &length(1 << 60), GOOD, &[0]].concat(),
    ];
    values.extend(framings.map(|body| (body, short)));
    values
}

#[test]
fn a_damaged_payload_is_refused_with_its_reason_and_changes_nothing() {
    each_version(|version| {
        let (server, mut client) = start_trusting(version);
        assert!(!restore(&mut client, &payload(Hash, 1, &strings(&[GOOD]))).is_error());
        let peak = client.info_int("used_memory_peak");
        for (body, reason) in damaged() {
            let logged = server.log().len();
            let reply = restore(&mut client, &payload(Hash, 1, &body));
            assert!(reply.is_error(), "{}", body.escape_ascii());
            let log = server.log().split_off(logged);
            assert!(log.contains(reason), "{}: {log}", body.escape_ascii());
        }
        client.check("XHGETALL h", r#"["f", "v"]"#);
        assert_eq!(client.info_int("xhash_indexed_keys"), 0);
        assert!(client.info_int("used_memory_peak") < peak + 1_000_000);
    });
}

#[test]
fn a_damaged_set_is_refused_with_its_reason_and_changes_nothing() {
    let good = b"\x00\x01m\x00";
    let damaged: [(u64, &[&[u8]], &str); 8] = [
        (1, &[b"\x00\x01m"], "it ends too early"),
        (1, &[b"\x01\x01m\x00"], "it ends too early"),
        (1, &[b"\x00\xff\xff\xff\xff\x03m\x00"], "it ends too early"),
        // The chunk of a hash.
        (1, &[GOOD], "it ends too early"),
        (1, &[b"\x00"], "a chunk has a bad header"),
        (1, &[b"\x00\x01m\x02"], "a deadline is out of range"),
        (1, &[b"\x01\x01m\x03", good], "name is repeated"),
        (2, &[good], "format version 2 is newer"),
    ];
    each_version(|version| {
        let (server, mut client) = start_trusting(version);
        assert!(!restore(&mut client, &payload(Set, 1, &strings(&[good]))).is_error());
        for (format, chunks, reason) in damaged {
            let logged = server.log().len();
            let reply = restore(&mut client, &payload(Set, format, &strings(chunks)));
            let log = server.log().split_off(logged);
            assert!(
                reply.is_error() && log.contains(reason),
                "{chunks:?}: {log}"
            );
        }
        client.check("XSMEMBERS h", r#"["m"]"#);
        assert_eq!(client.info_int("xhash_indexed_keys"), 0);
        assert_eq!(client.info_int("xhash_sets"), 1);
    });
}

/// The module accepts and indexes the hash before the server finds more after it.
#[test]
fn a_chunk_after_the_last_is_refused_and_leaves_no_index_entry() {
    each_version(|version| {
        let (_server, mut client) = start_trusting(version);
        let body = strings(&[b"\x00\x01f\x01v\x03", GOOD]);
        assert!(restore(&mut client, &payload(Hash, 1, &body)).is_error());
        client.check("DBSIZE", "0");
        assert_eq!(client.info_int("xhash_indexed_keys"), 0);
    });
}

#[test]
fn a_damaged_rdb_value_stops_the_start_with_its_key_and_reason() {
    // A key is text in the log, and no format string.
    let key = b"user:%s%n\n\xff";
    each_version(|version| {
        let with = |body: &[u8]| version.server().file("dump.rdb", rdb(key, 1, body));
        let intact = with(&strings(&[GOOD])).start();
        intact.client().check(args!["XHGET", key, "f"], r#""v""#);
        for (body, reason) in damaged() {
            let log = with(&body).start_fails();
            let named = r#"cannot load key "user:%s%n\n\xff": it is damaged"#;
            assert!(log.contains(named) && log.contains(reason), "{log}");
        }
    });
}

/// After the module has refused, the server runs its file checker. Except on Redis 8.8, that loops
/// for ever on a file that ends between a module's strings, so there a CPU limit ends it.
#[test]
fn a_truncated_rdb_is_never_served_and_the_log_names_the_key() {
    let file = rdb(b"h", 1, &strings(&[b"\x01\x01a\x01v\x03", GOOD]));
    each_version(|version| {
        for (missing, is_between_chunks) in [(11, false), (20, false), (26, true), (30, false)] {
            let exits = !is_between_chunks || version.at_least(8, 8);
            let log = version
                .server()
                .file("dump.rdb", &file[..file.len() - missing])
                .under(&["prlimit", "--cpu=1"])
                .start_fails();
            let reason = r#"cannot load key "h": it is damaged: it ends too early"#;
            assert!(log.contains(reason), "{log}");
            assert_eq!(log.contains("Terminating server"), exits, "{log}");
        }
    });
}

#[test]
fn another_format_version_is_refused_and_the_log_says_so() {
    let body = strings(&[GOOD]);
    each_version(|version| {
        let (server, mut client) = start_trusting(version);
        for (format, reason) in [
            (2, "format version 2 is newer than this module's 1"),
            (1023, "format version 1023 is newer"),
            (0, "format version 0 is unknown"),
        ] {
            assert!(restore(&mut client, &payload(Hash, format, &body)).is_error());
            assert!(server.log().contains(reason), "{reason}");
            let file = rdb(b"h", format, &body);
            let log = version.server().file("dump.rdb", file).start_fails();
            assert!(log.contains(reason), "{log}");
        }
        client.check("DBSIZE", "0");
    });
}

/// A real payload. Without compression, altered bytes land in the module's own form.
fn dump(client: &mut Client, family: Family, size: usize, compression: &str) -> Vec<u8> {
    client.ok(["CONFIG", "SET", "rdbcompression", compression]);
    client.ok("DEL h");
    client.fill_as(family, "h", "timed", size, "PXAT 9000000000000");
    client.fill_as(family, "h", "lasting", 2, "");
    let (name, value) = ("n".repeat(130), "v".repeat(130));
    client.ok(family.restate(format!(
        "XHSETEX h PXAT 8000000000000 FIELDS 1 {name} {value}"
    )));
    client.ok("DUMP h").bytes().to_vec()
}

#[test]
fn every_truncation_of_a_payload_is_refused() {
    each_version(|version| {
        let (_server, mut client) = start_trusting(version);
        // The largest have two chunks.
        for (family, size, step) in [
            (Hash, 3, 1),
            (Hash, 300, 23),
            (Hash, 1500, 211),
            (Set, 3, 1),
            (Set, 2000, 211),
        ] {
            let dump = dump(&mut client, family, size, "no");
            let digest = client.ok("DEBUG DIGEST");
            let (value, footer) = dump.split_at(dump.len() - FOOTER);
            // The server reads on into the footer, so a cut close to the end can still parse.
            let cuts = (HEADER..value.len() - FOOTER).step_by(step);
            let cut = |kept| {
                args![
                    "RESTORE",
                    "h",
                    0,
                    [&value[..kept], footer].concat(),
                    "REPLACE"
                ]
            };
            assert!(client.pipeline(cuts.map(cut)).iter().all(|r| r.is_error()));
            assert_eq!(client.ok("DEBUG DIGEST"), digest);
            // Valkey frees the last round's hash on another thread.
            client.wait_for_info("xhash_indexed_keys", 1);
        }
    });
}

/// Every view of the hash agrees, and it saves and loads unchanged.
fn assert_consistent(client: &mut Client) {
    let replies = client.transaction(["XHGETALL h", "XHLEN h", "DUMP h", "DEBUG DIGEST-VALUE h"]);
    let [all, count, dump, digest] = replies.items() else {
        panic!("{replies}");
    };
    let names: BTreeSet<_> = all.pairs().into_iter().map(|(name, _)| name).collect();
    assert_eq!([names.len(), all.pairs().len()], [count.int() as usize; 2]);
    if !names.is_empty() {
        let mut lookup = args!["XHMGET", "h"];
        all.pairs()
            .iter()
            .for_each(|(name, _)| lookup.push(name.bytes()));
        let values = all.pairs().into_iter().map(|(_, value)| value);
        assert!(client.ok(lookup).items().iter().eq(values));
    }
    if !dump.is_nil() {
        let replies = client.transaction([
            args!["RESTORE", "h", 0, dump.bytes(), "REPLACE"],
            args!["DEBUG", "DIGEST-VALUE", "h"],
        ]);
        assert_eq!(replies.items()[1], *digest);
    }
}

#[test]
fn an_altered_payload_is_refused_or_loads_as_a_consistent_hash() {
    each_version(|version| {
        let (_server, mut client) = start_trusting(version);
        let mut random = fastrand::Rng::with_seed(3);
        let mut outcomes = [0, 0];
        for (size, compression) in HASH_SIZES.map(|s| [(s, "no"), (s, "yes")]).concat() {
            let dump = dump(&mut client, Hash, size, compression);
            for _ in 0..50 {
                let mut altered = dump.clone();
                for _ in 0..random.usize(1..=3) {
                    altered[random.usize(HEADER..dump.len() - FOOTER)] ^= random.u8(1..);
                }
                let refused = restore(&mut client, &altered).is_error();
                outcomes[usize::from(refused)] += 1;
                if !refused {
                    assert_consistent(&mut client);
                }
            }
        }
        assert!(outcomes.iter().all(|&count| count > 10), "{outcomes:?}");
        client.ok("DEL h");
        client.wait_for_info("xhash_indexed_keys", 0);
        client.wait_for_info("xhash_shared_names", 0);
    });
}
