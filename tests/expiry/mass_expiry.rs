//! Many fields or keys that fall due together.

use std::time::Instant;
use xhash_testkit::{
    Copies, HASH_SIZES, PATIENCE, args, each_version, let_fields_expire, now_ms,
    start_without_timer,
};

#[test]
fn keys_and_fields_that_fall_due_together_all_go() {
    each_version(|version| {
        let mut copies = Copies::start(version);
        let client = &mut copies.client;
        client.load(["XHCONFIG SET active-expire yes", "CONFIG SET hz 500"]);
        for key in 0..30 {
            client.fill(&key.to_string(), "f", HASH_SIZES[1], "PX 100");
            client.ok(args!["PEXPIRE", key, 98 + key % 5]);
        }
        let start = now_ms() + 100;
        client.load((30..4000).flat_map(|key| {
            let due = start + key / 20;
            [
                args!["XHSETEX", key, "PXAT", due, "FIELDS", 1, "a", "v"],
                args!["XHSETEX", key, "PXAT", due + key % 3, "FIELDS", 1, "b", "v"],
                args!["PEXPIREAT", key, due - 2 + key % 5],
            ]
        }));
        client.wait_for("DBSIZE", "0");
        client.wait_for_info("xhash_indexed_keys", 0);
        copies.assert_same();
    });
}

/// A sampler that retried until it met a live field would need 10^10 tries for the largest count.
#[test]
fn sampling_finds_the_one_live_field_among_the_expired() {
    each_version(|version| {
        let server = start_without_timer(version);
        let mut client = server.client();
        client.ok("XHSET many live v");
        client.fill_many_expired("many", 10_000);
        client.ok("XHSET few live v");
        client.fill_expired("few", "d", 31);
        // The pause keeps the expired fields from being reclaimed between reads.
        client.ok("CLIENT PAUSE 9000000 WRITE");
        for key in ["few", "many"] {
            for reply in client.pipeline(vec![["XHRANDFIELD", key]; 100]) {
                assert_eq!(reply.text(), "live");
            }
            for count in [1, 2, 1000, 20_000, i64::MAX / 2, -1, -2, -100_000] {
                let times = if count < 0 { -count as usize } else { 1 };
                let names = client.ok(args!["XHRANDFIELD", key, count]).texts();
                assert!(names == vec!["live"; times], "{key} {count}");
            }
            let with_values = format!("XHRANDFIELD {key} -2 WITHVALUES");
            client.check(with_values, r#"["live", "v", "live", "v"]"#);
        }
        assert_eq!(client.info_int("xhash_expired_fields"), 0);
    });
}

/// Counts turns, not time: a client that asks without a break sees the reclaim at many stages.
#[test]
fn other_clients_are_served_throughout_a_mass_expiry() {
    const FIELDS: i64 = 500_000;
    each_version(|version| {
        let server = start_without_timer(version);
        let mut client = server.client();
        // Half are in one hash, and half in small ones. The script gives all one deadline.
        let script = "for key = 1, 25000 do
                        local words = {}
                        for n = 1, 10 do words[2*n-1], words[2*n] = key .. ':' .. n, 'v' end
                        redis.call('XHSETEX', 'large', 'PX', 1, 'FIELDS', 10, unpack(words))
                        redis.call('XHSETEX', key, 'PX', 1, 'FIELDS', 10, unpack(words))
                      end";
        client.ok(["EVAL", script, "0"]);
        let_fields_expire();
        // Short ticks that do not stretch, so that there are many on any machine.
        client.ok("XHCONFIG SET active-expire-share 0");
        client.ok("XHCONFIG SET active-expire-slice-us 100");
        client.ok("XHCONFIG SET active-expire yes");
        let (mut expired, mut stages) = (0, 0);
        let start = Instant::now();
        while expired < FIELDS {
            assert!(start.elapsed() < PATIENCE, "only {expired} fields went");
            let info = client.text("INFO xhash");
            let (_, rest) = info.split_once("xhash_expired_fields:").expect("a counter");
            let now: i64 = rest
                .lines()
                .next()
                .expect("a line")
                .parse()
                .expect("a count");
            stages += i64::from(now > expired);
            expired = now;
        }
        assert!(stages >= 10, "served only {stages} times");
        assert!(client.info_int("xhash_expire_ticks") >= 50);
        client.check("DBSIZE", "0");
    });
}
