//! The memory that a hash or set reports, and that it gives back.

use xhash_testkit::{
    Client, Family, Restate, args, each_version, run_timer, start_without_timer, wait_until,
};

#[test]
fn memory_usage_agrees_with_used_memory() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        for (family, keys, fields, value_length) in [
            (Family::Hash, 1, 30_000, 10),
            (Family::Hash, 1, 3000, 1000),
            (Family::Hash, 5000, 5, 50),
            (Family::Set, 1, 30_000, 1),
        ] {
            client.ok("FLUSHALL SYNC");
            let before = client.info_int("used_memory");
            let value = "v".repeat(value_length);
            client.load((0..keys * fields).map(|n| {
                let key = n % keys;
                family.restate(format!("XHSETEX {key} EX 9000 FIELDS 1 field:{n} {value}"))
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

fn totals(client: &mut Client) -> [i64; 3] {
    ["hashes", "fields", "bytes"].map(|name| client.info_int(&format!("xhash_{name}")))
}

#[test]
fn info_counts_hashes_fields_and_bytes_however_they_come_and_go() {
    each_version(|version| {
        let mut server = start_without_timer(version);
        let mut client = server.client();
        assert_eq!(totals(&mut client), [0; 3]);
        client.fill("small", "f", 3, "");
        client.fill("large", "f", 1000, "EX 9000");
        client.fill_expired("expired", "f", 5);
        client.ok("XHDEL missing f");
        client.ok("HSET native a 1 b 2");
        let [hashes, fields, bytes] = totals(&mut client);
        assert_eq!([hashes, fields], [3, 1008]);
        let usage = |key| client.int(format!("MEMORY USAGE {key} SAMPLES 1000"));
        let used: i64 = ["small", "large", "expired"].map(usage).iter().sum();
        // MEMORY USAGE adds what the server spends on each key.
        assert!((0..3 * 150).contains(&(used - bytes)), "{bytes} of {used}");

        let payload = client.ok("DUMP large");
        client.ok(args!["RESTORE", "restored", 0, payload.bytes()]);
        client.ok("COPY small copy DB 1");
        client.ok("XHCONVERT native FROMHASH");
        assert_eq!(totals(&mut client)[..2], [6, 2013]);
        client.ok("XHCONVERT small TOHASH");
        client.ok("RENAME restored large");
        client.wait_for_info("xhash_hashes", 4);
        client.wait_for_info("xhash_fields", 1010);

        client.ok("SAVE");
        server.restart();
        let mut client = server.client();
        assert_eq!(totals(&mut client)[..2], [4, 1010]);
        run_timer(&mut client);
        assert_eq!(totals(&mut client)[..2], [3, 1005]);
        client.ok("FLUSHALL ASYNC");
        wait_until("nothing is left", || totals(&mut client) == [0; 3]);
    });
}

#[test]
fn info_counts_sets_apart_and_their_members_among_the_fields() {
    each_version(|version| {
        let server = start_without_timer(version);
        let mut client = server.client();
        let counts = |client: &mut Client| {
            ["hashes", "sets", "fields"].map(|name| client.info_int(&format!("xhash_{name}")))
        };
        client.load(["XHSET h f v", "XSADD s a b c", "SADD native a b"]);
        client.fill_expired_as(Family::Set, "expired", "m", 5);
        assert_eq!(counts(&mut client), [1, 2, 9]);
        client.load([
            "COPY s copy",
            "XSMOVE s moved a",
            "XSUNIONSTORE h s",
            "XHCONVERT native FROMSET",
            "XHCONVERT copy TOSET",
            "DEBUG RELOAD",
        ]);
        run_timer(&mut client);
        wait_until("the counts are right", || counts(&mut client) == [0, 4, 7]);
        assert_eq!(client.info_int("xhash_expired_fields"), 5);
        client.ok("FLUSHALL ASYNC");
        wait_until("nothing is left", || totals(&mut client) == [0; 3]);
        client.wait_for_info("xhash_sets", 0);
    });
}
