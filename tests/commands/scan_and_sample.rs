//! XHSCAN and XHRANDFIELD, whose replies cannot be compared with native ones item by item.

use std::collections::{BTreeMap, BTreeSet};

use xhash_testkit::{Client, HASH_SIZES, args, each_version};

/// The names from a whole scan of `h`, with `between` run after each call.
fn scan(client: &mut Client, mut between: impl FnMut(&mut Client)) -> Vec<String> {
    let (mut names, mut cursor) = (Vec::new(), "0".to_owned());
    loop {
        let reply = client.ok(["XHSCAN", "h", &cursor, "COUNT", "20", "NOVALUES"]);
        let batch = reply.items()[1].texts();
        assert!(
            batch.len() < 200,
            "COUNT 20 returned {} fields",
            batch.len()
        );
        names.extend(batch);
        cursor = reply.items()[0].text();
        if cursor == "0" {
            return names;
        }
        between(client);
    }
}

#[test]
fn a_scan_of_a_quiet_hash_returns_each_field_once() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        for size in [1, 32, 33, 5000] {
            client.fill("h", "f", size, "EX 9000");
            let mut names = scan(&mut client, |_| ());
            let mut expected: Vec<_> = (0..size).map(|n| format!("f{n}")).collect();
            names.sort();
            expected.sort();
            assert_eq!(names, expected);
        }
    });
}

#[test]
fn a_scan_misses_no_lasting_field_while_pages_split_and_merge() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        client.fill("h", "f", 300, "");
        let mut calls = 0;
        let names = scan(&mut client, |client| {
            calls += 1;
            match calls % 10 {
                1 => client.fill("h", "passing", 3000, ""),
                6 => client.fill("h", "passing", 3000, "PX 0"),
                _ => (),
            }
        });
        let lasting: BTreeSet<_> = names.iter().filter(|name| name.starts_with('f')).collect();
        assert!(calls > 10);
        assert_eq!(lasting.len(), 300);
    });
}

#[test]
fn a_positive_count_samples_distinct_fields_with_their_values() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        for size in HASH_SIZES {
            client.fill("h", "f", size, "");
            for count in [1, size / 3, size / 2, size - 1, size, size + 1] {
                let reply = client.ok(args!["XHRANDFIELD", "h", count, "WITHVALUES"]);
                let pairs = reply.pairs();
                assert!(
                    pairs
                        .iter()
                        .all(|(name, value)| name.bytes()[1..] == value.bytes()[1..])
                );
                assert_eq!(pairs.len(), count.min(size));
                assert_eq!(pairs.iter().collect::<BTreeSet<_>>().len(), pairs.len());
            }
        }
    });
}

#[test]
fn sampling_is_uniform() {
    const DRAWS_A_FIELD: usize = 400;
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        for size in [10, 100] {
            client.fill("h", "f", size, "");
            for count in [-5_i64, 2, size as i64 / 2] {
                let calls = size * DRAWS_A_FIELD / count.unsigned_abs() as usize;
                let mut draws = BTreeMap::new();
                for reply in client.pipeline((0..calls).map(|_| args!["XHRANDFIELD", "h", count])) {
                    for name in reply.texts() {
                        *draws.entry(name).or_insert(0) += 1_usize;
                    }
                }
                // Seven standard deviations: chance alone fails less than one run in ten million.
                let is_fair = |drawn: &usize| drawn.abs_diff(DRAWS_A_FIELD) < 140;
                assert!(
                    draws.len() == size && draws.values().all(is_fair),
                    "{count}: {draws:?}"
                );
            }
        }
    });
}

#[test]
fn a_negative_count_past_the_limit_is_refused() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        client.ok("XHSET h f v");
        for count in ["-10000001", "-10000001 WITHVALUES", "-9223372036854775807"] {
            let refusal = client.error(format!("XHRANDFIELD h {count}"));
            assert!(
                refusal.starts_with("ERR value is out of range"),
                "{refusal}"
            );
        }
    });
}
