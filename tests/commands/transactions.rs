//! MULTI, scripts and WATCH. A transaction or a script sees one instant.

use xhash_testkit::{Reply, args, each_version, each_version_where};

/// Lua that takes well over a millisecond. `TIME` is no use for waiting: some servers freeze it.
const SPIN: &str = "for i = 1, 5000000 do end";

#[test]
fn a_transaction_sees_one_instant() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        let replies = client.transaction([
            "XHSETEX h PX 5 FIELDS 1 n 10",
            "DEBUG SLEEP 0.02",
            "XHPTTL h FIELDS 1 n",
            "XHINCRBY h n 1",
            "XHLEN h",
        ]);
        assert_eq!(replies.to_string(), "[1, OK, [5], 11, 1]");
        client.check("XHGET h n", "nil");
    });
}

#[test]
fn a_script_sees_one_instant() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        let script = format!(
            "redis.call('XHSETEX', KEYS[1], 'PX', 1, 'FIELDS', 1, 'f', 'v') {SPIN}
             return {{redis.call('XHPTTL', KEYS[1], 'FIELDS', 1, 'f'), redis.call('XHGET', KEYS[1], 'f')}}"
        );
        client.check(args!["EVAL", script, 1, "h"], r#"[[1], "v"]"#);
        client.check("XHGET h f", "nil");
    });
}

#[test]
fn the_instant_ends_with_its_transaction_even_in_a_pipeline() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        let read_in_script = r#"EVAL "return redis.call('XHGET', KEYS[1], 'f')" 1 h"#;
        for (reads, expected) in [
            (&["XHGET h f"][..], "nil"),
            (&["MULTI", "XHGET h f", "EXEC"], "[nil]"),
            (&[read_in_script], "nil"),
        ] {
            let write = [
                "MULTI",
                "XHSETEX h PX 5 FIELDS 1 f v",
                "EXEC",
                "DEBUG SLEEP 0.02",
            ];
            let replies = client.pipeline([&write, reads].concat());
            assert_eq!(
                replies[replies.len() - 1].to_string(),
                expected,
                "{reads:?}"
            );
        }
    });
}

#[test]
fn seconds_round_up() {
    each_version(|version| {
        let server = version.start();
        let replies = server.client().transaction([
            "XHSETEX h PX 1 FIELDS 1 a v",
            "XHSETEX h PX 1000 FIELDS 1 b v",
            "XHSETEX h PX 1001 FIELDS 1 c v",
            "XHSETEX h EX 60 FIELDS 1 d v",
            "XHTTL h FIELDS 4 a b c d",
            "XHPTTL h FIELDS 4 a b c d",
        ]);
        assert_eq!(replies.items()[4].ints(), [1, 1, 2, 60]);
        assert_eq!(replies.items()[5].ints(), [1, 1000, 1001, 60_000]);
    });
}

#[test]
fn an_error_inside_a_transaction_is_one_reply_among_the_others() {
    each_version(|version| {
        let server = version.start();
        let replies = server.client().transaction([
            "HSET native f v",
            "XHMGET native a b",
            "XHSET h f v",
            "HGET h f",
            "XHGET h f",
        ]);
        let wrong_type = "-WRONGTYPE Operation against a key holding the wrong kind of value";
        assert_eq!(
            replies.to_string(),
            format!(r#"[1, {wrong_type}, 1, {wrong_type}, "v"]"#)
        );
    });
}

#[test]
fn a_script_can_catch_an_error() {
    each_version(|version| {
        let server = version.start();
        let script = "redis.call('XHSET', KEYS[1], 'f', 'v')
                      return redis.pcall('XHINCRBY', KEYS[1], 'f', 1).err";
        let caught = server.client().text(args!["EVAL", script, 1, "h"]);
        assert_eq!(caught, "ERR hash value is not an integer");
    });
}

#[test]
fn a_read_only_script_hides_an_expired_field_and_may_not_write() {
    each_version_where(
        |version| version.at_least(7, 0),
        |version| {
            let server = version.server().module_args("active-expire no").start();
            let mut client = server.client();
            client.fill_expired("h", "d", 1);
            let read = "return {redis.call('XHLEN', KEYS[1]), redis.call('EXISTS', KEYS[1])}";
            client.check(args!["EVAL_RO", read, 1, "h"], "[0, 1]");
            client.wait_for("DBSIZE", "0");

            let write = "return redis.call('XHGETEX', KEYS[1], 'FIELDS', 1, 'f')";
            let refusal = client.error(args!["EVAL_RO", write, 1, "h"]);
            assert!(
                refusal.contains("Write commands are not allowed"),
                "{refusal}"
            );
        },
    );
}

#[test]
fn watch_notices_another_clients_changes_and_nothing_else() {
    each_version(|version| {
        let server = version.start();
        let (mut watcher, mut writer) = (server.client(), server.client());
        for (command, is_change) in [
            ("XHSET h f v", true),
            ("XHINCRBY h n 1", true),
            ("XHEXPIRE h 1000 FIELDS 1 f", true),
            ("XHGETEX h PERSIST FIELDS 1 f", true),
            ("XHGETDEL h FIELDS 1 n", true),
            ("XHGETALL h", false),
            ("XHGETEX h FIELDS 1 f", false),
            ("XHSETNX h f other", false),
            ("XHSETEX h FNX FIELDS 1 f other", false),
            ("XHEXPIRE h 1000 XX FIELDS 1 f", false),
            ("XHPERSIST h FIELDS 1 f", false),
            ("XHDEL h missing", false),
            ("XHINCRBY h f 1", false),
            ("XHDEL h f", true),
            ("XHSETEX h FXX FIELDS 1 f v", false),
        ] {
            watcher.ok("WATCH h");
            writer.run(command);
            let aborted = watcher.transaction(["PING"]) == Reply::NilArray;
            assert_eq!(aborted, is_change, "{command}");
        }
    });
}

#[test]
fn watch_notices_a_reclaim() {
    each_version(|version| {
        let server = version.server().module_args("active-expire no").start();
        let mut client = server.client();
        client.ok("XHSET h lasting v");
        client.fill_expired("h", "d", 1);
        client.load(["WATCH h", "XHCONFIG SET active-expire yes"]);
        client.wait_for_info("xhash_expired_fields", 1);
        assert_eq!(client.transaction(["PING"]), Reply::NilArray);
    });
}

#[test]
fn the_instant_ends_also_where_exec_and_eval_are_renamed() {
    each_version(|version| {
        let renames = "rename-command EVAL run\nrename-command EXEC commit";
        let server = version.server().config(renames).start();
        let mut client = server.client();
        let script = r#"run "return redis.call('XHGET', KEYS[1], 'f')" 1 h"#;
        let transaction = ["MULTI", "XHGET h f", "commit"];
        for (reads, expected) in [(&[script][..], "nil"), (&transaction, "[nil]")] {
            let write = ["XHSETEX h PX 5 FIELDS 1 f v", "DEBUG SLEEP 0.02"];
            let replies = client.pipeline([reads, &write, reads].concat());
            assert_eq!(replies[replies.len() - 1].to_string(), expected);
        }
    });
}
