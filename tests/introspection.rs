//! What the server can say about an xhash: its type, memory and digest, and `INFO xhash`.

use xhash_testkit::{Client, HASH_SIZES, args, each_version};

#[test]
fn an_xhash_is_a_type_of_its_own() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        client.load(["XHSET x f v", "HSET native f v"]);
        client.check("TYPE x", "xhash-ttl");
        client.check("SCAN 0 TYPE xhash-ttl", r#"["0", ["x"]]"#);
        for command in [
            "HGET x f",
            "HSET x f v",
            "GET x",
            "XHGET native f",
            "XHSET native f v",
        ] {
            assert!(client.error(command).starts_with("WRONGTYPE "), "{command}");
        }
    });
}

#[test]
fn memory_usage_agrees_with_used_memory() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        for (keys, fields, value_length) in [(1, 30_000, 10), (1, 3000, 1000), (5000, 5, 50)] {
            client.ok("FLUSHALL SYNC");
            let before = client.info_int("used_memory");
            let value = "v".repeat(value_length);
            client.load((0..keys * fields).map(|n| {
                args![
                    "XHSETEX",
                    n % keys,
                    "EX",
                    9000,
                    "FIELDS",
                    1,
                    format!("field:{n}"),
                    value
                ]
            }));
            let usages = client.pipeline((0..keys).map(|key| args!["MEMORY", "USAGE", key]));
            let reported: i64 = usages.iter().map(|usage| usage.int()).sum();
            let grown = client.info_int("used_memory") - before;
            let ratio = reported as f64 / grown as f64;
            assert!(
                (0.7..1.2).contains(&ratio),
                "{keys} keys: {reported} reported, {grown} used"
            );
        }
    });
}

#[test]
fn unlink_gives_the_memory_back() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        client.load((0..50_000).map(|n| format!("XHSETEX h EX 9000 FIELDS 1 field:{n} {n}")));
        let (usage, full) = (client.int("MEMORY USAGE h"), client.info_int("used_memory"));
        client.check("UNLINK h", "1");
        client.check("XHLEN h", "0");
        client.wait_for_info("lazyfreed_objects", 1);
        assert!(full - client.info_int("used_memory") > usage * 8 / 10);
        client.wait_for_info("xhash_indexed_keys", 0);
    });
}

fn digest_after(client: &mut Client, size: usize, commands: &[&str]) -> String {
    client.ok("DEL h");
    client.fill("h", "f", size, "");
    client.load(commands.iter().copied());
    client.ok("DEBUG DIGEST-VALUE h").to_string()
}

#[test]
fn the_digest_covers_names_values_and_deadlines_but_not_order() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        for size in HASH_SIZES {
            let mut digests = [
                "XHSET h a 1 b 2",
                "XHSET h a 2 b 1",
                "XHSET h a 1 c 2",
                "XHSET h a 1",
                "XHSET h a1 ''",
                "XHSETEX h PXAT 9000000000000 FIELDS 2 a 1 b 2",
                "XHSETEX h PXAT 9000000000001 FIELDS 2 a 1 b 2",
            ]
            .map(|command| digest_after(&mut client, size, &[command]));
            let reordered = ["XHSET h b 2 gone v a 1", "XHDEL h gone f0", "XHSET h f0 v0"];
            assert_eq!(digest_after(&mut client, size, &reordered), digests[0]);
            digests.sort();
            assert!(
                digests.windows(2).all(|pair| pair[0] != pair[1]),
                "{digests:?}"
            );
        }
    });
}

#[test]
fn info_counts_indexed_keys_and_expired_fields() {
    each_version(|version| {
        let server = version.server().module_args("active-expire no").start();
        let mut client = server.client();
        let section = client.text("INFO xhash");
        for name in [
            "xhash_expired_fields",
            "xhash_indexed_keys",
            "xhash_expire_lag_ms",
        ] {
            assert!(
                section.lines().any(|line| line == format!("{name}:0")),
                "{section}"
            );
        }

        client.fill("plain", "f", 3, "");
        client.fill("lasting", "f", 300, "EX 9000");
        client.fill_dead("dead", "d", 5);
        assert_eq!(client.info_int("xhash_indexed_keys"), 2);

        client.ok("XHCONFIG SET active-expire yes");
        client.wait_for_info("xhash_expired_fields", 5);
        assert_eq!(client.info_int("xhash_indexed_keys"), 1);
        assert_eq!(client.info_int("xhash_expire_lag_ms"), 0);
    });
}
