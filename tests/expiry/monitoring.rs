//! What an operator sees of expiry in `INFO` and `LATENCY`.

use xhash_testkit::{Client, each_version, now_ms, wait_past};

#[test]
fn info_shows_the_backlog_and_the_work_that_clears_it() {
    each_version(|version| {
        let server = version.server().module_args("active-expire no").start();
        let mut client = server.client();
        let mut figure = {
            let mut client = server.client();
            move |name: &str| client.info_int(&format!("xhash_{name}"))
        };
        assert_eq!(
            ["index_bytes", "expire_backlog_keys", "expire_lag_ms"].map(&mut figure),
            [0; 3]
        );

        let started = now_ms();
        client.load((0..200).map(|key| format!("XHSETEX due{key} PX 1 FIELDS 2 a 1 b 2")));
        client.ok("XHSETEX lasting EX 1000 FIELDS 1 a 1");
        wait_past(now_ms() + 50);
        client.wait_for_info("xhash_expire_backlog_keys", 200);
        let (lag, index_bytes) = (figure("expire_lag_ms"), figure("index_bytes"));
        assert!((50..=now_ms() - started).contains(&lag), "a lag of {lag}");
        assert!(index_bytes > 200 * "due0".len() as i64);

        client.ok("XHDEL due0 a");
        client.ok("XHGET due1 a");
        client.wait_for_info("xhash_expired_by_access", 3);
        let earlier = ["expire_ticks", "expire_time_us"].map(&mut figure);
        client.ok("XHCONFIG SET active-expire yes");
        client.wait_for("DBSIZE", "1");
        let names = [
            "expired_by_timer",
            "expired_by_access",
            "expired_fields",
            "expire_backlog_keys",
            "expire_lag_ms",
        ];
        assert_eq!(names.map(&mut figure), [397, 3, 400, 0, 0]);
        assert!(figure("expire_ticks") > earlier[0] && figure("expire_time_us") > earlier[1]);
        assert!(figure("index_bytes") < index_bytes);
    });
}

/// Gives the timer several milliseconds of work, which a long slice makes one tick.
fn cause_a_slow_tick(client: &mut Client) {
    client.ok("XHCONFIG SET active-expire no");
    client.load((0..10_000).map(|key| format!("XHSETEX h{key} PX 1 FIELDS 1 f v")));
    client.ok("XHCONFIG SET active-expire yes");
    client.wait_for("DBSIZE", "0");
}

#[test]
fn a_slow_tick_shows_in_latency_only_above_the_servers_threshold() {
    each_version(|version| {
        for (threshold, shows) in [(0, false), (1_000_000, false), (1, true)] {
            let server = version
                .server()
                .module_args("active-expire-slice-us 100000");
            let server = server
                .config(format!("latency-monitor-threshold {threshold}"))
                .start();
            let mut client = server.client();
            cause_a_slow_tick(&mut client);
            let history = client.ok("LATENCY HISTORY xhash-expire");
            assert_eq!(
                !history.items().is_empty(),
                shows,
                "{history} at {threshold}"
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
        client.fill_expired("expired", "d", 5);
        assert_eq!(client.info_int("xhash_indexed_keys"), 2);

        client.ok("XHCONFIG SET active-expire yes");
        client.wait_for_info("xhash_expired_fields", 5);
        assert_eq!(client.info_int("xhash_indexed_keys"), 1);
        assert_eq!(client.info_int("xhash_expire_lag_ms"), 0);
    });
}
