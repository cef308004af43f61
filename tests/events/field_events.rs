//! The field-level channels carry what those of Redis 8.8 carry.

use xhash_testkit::{Server, Version, each_version, sorted};

/// Native commands. After each, the key `short` is given time to expire.
const SCRIPT: &[&str] = &[
    "HSET h a 1 b 2 a 3",
    "HMSET h c 1 '' 2 'x,1:|y' 3",
    "HSETNX h d 1",
    "HSETNX h d 1",
    "HINCRBY h a 1",
    "HINCRBYFLOAT h a 0.5",
    "HEXPIRE h 1000 FIELDS 3 a missing b",
    "HEXPIRE h 2000 NX FIELDS 2 a c",
    "HPERSIST h FIELDS 2 a d",
    "HGETEX h EX 1000 FIELDS 2 a missing",
    "HGETEX h PERSIST FIELDS 2 a d",
    "HGETEX h PXAT 1 FIELDS 1 b",
    "HSETEX h EX 1000 FIELDS 2 e 1 f 2",
    "HSETEX h KEEPTTL FIELDS 1 e 2",
    "HSETEX h FIELDS 1 e 3",
    "HSETEX h PXAT 1 FIELDS 2 e 1 g 1",
    "HPEXPIREAT h 1 FIELDS 2 f missing",
    "HGETDEL h FIELDS 3 c c missing",
    "HDEL h a d '' 'x,1:|y' missing",
    "HSET 'line\nbreak' f 1",
    "HSET 'a|b' 'line\nbreak' 1",
    "SELECT 3",
    "HSETEX short PX 1 FIELDS 1 f v",
];

/// The messages of the script, sorted within each command. `prefix` makes its commands xhash's.
fn messages(server: &Server, prefix: &str) -> Vec<Vec<String>> {
    let (mut client, mut subscriber) = (server.client(), server.subscribe("__subkey*"));
    client.ok("FLUSHALL");
    let run = |command: &&str| {
        let prefix = if command.starts_with('H') { prefix } else { "" };
        client.ok(format!("{prefix}{command}"));
        client.wait_for("EXISTS short", "0");
        sorted(subscriber.drain().iter().map(ToString::to_string))
    };
    SCRIPT.iter().map(run).collect()
}

fn native_messages(flags: &str) -> Option<Vec<Vec<String>>> {
    let server = Version::native()?.server().without_module();
    let messages = messages(
        &server
            .config(format!("notify-keyspace-events h{flags}"))
            .start(),
        "",
    );
    assert!(
        messages
            .iter()
            .flatten()
            .any(|message| message.contains("hexpired"))
    );
    Some(messages)
}

#[track_caller]
fn assert_same(server: &Server, expected: &[Vec<String>]) {
    for ((found, expected), command) in messages(server, "X").iter().zip(expected).zip(SCRIPT) {
        assert_eq!(found, expected, "{command}");
    }
}

#[test]
fn each_flag_sends_what_native_sends_and_none_is_on_by_default() {
    let all_flags = ["S", "T", "I", "V", "STIV"];
    let expected: Option<Vec<_>> = all_flags.into_iter().map(native_messages).collect();
    let Some(expected) = expected else { return };
    each_version(|version| {
        let server = version
            .server()
            .config("notify-keyspace-events KEA")
            .start();
        assert_eq!(messages(&server, "X").concat(), [""; 0]);
        server.client().ok("CONFIG SET notify-keyspace-events ''");
        for (flags, expected) in all_flags.iter().zip(&expected) {
            server
                .client()
                .ok(["XHCONFIG", "SET", "notify-field-events", flags]);
            assert_same(&server, expected);
        }
    });
}

#[test]
fn the_servers_own_flags_work_too_and_with_both_a_message_is_sent_once() {
    let (Some(version), Some(expected)) = (Version::native(), native_messages("STIV")) else {
        return;
    };
    let server = version.start();
    for (own, ours) in [
        ("hSTIV", ""),
        ("hSTIV", "STIV"),
        ("hST", "TIV"),
        ("AKEIV", "ST"),
        ("STIV", "STIV"),
    ] {
        server
            .client()
            .ok(["CONFIG", "SET", "notify-keyspace-events", own]);
        server
            .client()
            .ok(["XHCONFIG", "SET", "notify-field-events", ours]);
        assert_same(&server, &expected);
    }
}

#[test]
fn the_members_of_a_set_are_named_as_fields_are_except_by_a_store() {
    each_version(|version| {
        let server = version
            .server()
            .module_args("notify-field-events S")
            .start();
        let (mut client, mut subscriber) = (server.client(), server.subscribe("__subkey*"));
        // With the second flags, 8.8 sends the messages itself.
        let own = version.at_least(8, 8) && !version.is_valkey();
        for flags in ["", if own { "sS" } else { "KEA" }] {
            client.ok(["CONFIG", "SET", "notify-keyspace-events", flags]);
            client.transaction([
                "XSADDEX a PX 1 MEMBERS 1 m",
                "XSUNIONSTORE copy a",
                "XSMOVE a b m",
                "XSPOP copy",
            ]);
            client.wait_for("DBSIZE", "0");
            let heard: Vec<_> = subscriber.drain().iter().map(ToString::to_string).collect();
            let expected = [
                "a sadd",
                "a sexpire",
                "a srem",
                "b sadd",
                "b sexpire",
                "copy spop",
                "b sexpired",
            ];
            assert_eq!(
                heard,
                expected.map(|event| format!("__subkeyspace@0__:{event}|1:m"))
            );
        }
    });
}
