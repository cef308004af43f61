//! The memory that a hash reports, and that it gives back.

use xhash_testkit::{args, each_version, start_without_timer, wait_until};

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

#[test]
fn memory_comes_back_when_all_but_one_field_expire() {
    each_version(|version| {
        let server = start_without_timer(version);
        let mut client = server.client();
        client.ok("XHSETEX h EX 9000 FIELDS 1 lasting v");
        client.info("used_memory");
        let (usage, used) = (client.int("MEMORY USAGE h"), client.info_int("used_memory"));
        server.client().fill_many_expired("h", 100_000);
        assert!(client.info_int("used_memory") > used + 2_000_000);

        client.ok("XHCONFIG SET active-expire yes");
        client.wait_for_info("xhash_expired_by_timer", 100_000);
        assert_eq!(client.int("MEMORY USAGE h"), usage);
        // The server keeps a latency histogram of about 25 KB for each command it has run.
        wait_until("the memory is back", || {
            client.info_int("used_memory") < used + 200_000
        });
    });
}
