//! A transaction that deletes a key in a migrating slot can go on using it, though the server would
//! redirect any new call for that key.

use xhash_testkit::{AOF, Cluster, Reply, Server, Version, calls, each_version};

const KEY: &str = "{t}k";

/// Its first node owns the slot of `KEY`.
fn start(version: &'static Version, with_module: bool) -> Cluster {
    let builder = match with_module {
        true => version.server().module_args("drop-in *").config(AOF),
        false => version.server().without_module(),
    };
    let mut cluster = builder.start_cluster(2, 0);
    let owner = cluster.owner(KEY);
    cluster.nodes.swap(0, owner);
    cluster
}

/// Runs `commands` in one transaction, while the slot migrates. Returns their replies and the events.
fn while_migrating(cluster: &Cluster, state: &[&str], commands: &[&str]) -> (Reply, Vec<String>) {
    let (slot, node) = (cluster.slot(KEY), &cluster.nodes[0]);
    let mut client = node.client();
    client.ok("FLUSHALL");
    client.load(state.iter().copied());
    let mut events = node.key_events();
    cluster.set_slot(0, slot, "MIGRATING", 1);
    let replies = client.transaction(commands.iter().copied());
    client.ok(format!("CLUSTER SETSLOT {slot} STABLE"));
    (replies, events.events())
}

fn assert_the_aof_agrees(node: &Server) {
    let mut client = node.client();
    let digest = client.ok("DEBUG DIGEST");
    client.ok("DEBUG LOADAOF");
    assert_eq!(client.ok("DEBUG DIGEST"), digest);
    assert_eq!(client.info_int("xhash_failed_calls"), 0);
}

fn sorted(mut events: Vec<String>) -> Vec<String> {
    events.sort();
    events
}

#[test]
fn a_hash_command_does_what_it_does_to_any_missing_key() {
    let is_relative = |call: &&str| call.contains("EX 9000") || call.contains("PX 9000");
    let mut all = calls::under_native_names(&calls::all());
    all.retain(|call| !is_relative(call));
    all.extend([
        "HSETEX <key> EXAT 4000000000 FIELDS 1 n 7",
        "HSETEX <key> MAXFIELDS 5 FIELDS 1 n 7",
        "HRANDFIELD <key>",
        "HRANDFIELD <key> -20",
        "HSCAN <key> 0 NOVALUES",
        "TYPE <key>",
        "XHTYPE <key>",
    ]);
    each_version(|version| {
        let cluster = start(version, true);
        let node = &cluster.nodes[0];
        for call in &all {
            let call = call.replace("<key>", KEY);
            let commands = [
                "HDEL {t}k a",
                &call,
                "HGETALL {t}k",
                "HEXPIRETIME {t}k FIELDS 1 n",
                "XHTYPE {t}k",
            ];
            let mut client = node.client();
            client.load(["FLUSHALL", "HSET {t}k a 1"]);
            let mut events = node.key_events();
            let expected = (client.transaction(commands), sorted(events.events()));
            let (replies, events) = while_migrating(&cluster, &["HSET {t}k a 1"], &commands);
            assert_eq!((replies, sorted(events)), expected, "{call}");
            assert_the_aof_agrees(node);
        }
        // A deadline in the past leaves nothing to write, and so nothing to announce.
        let commands = ["DEL {t}k", "HSETEX {t}k EXAT 1 FIELDS 1 n 7", "EXISTS {t}k"];
        let (replies, events) = while_migrating(&cluster, &["HSET {t}k a 1"], &commands);
        assert_eq!(replies.ints(), [1, 1, 0]);
        assert_eq!(events, ["del {t}k"]);
    });
}

#[test]
fn scripts_and_sort_do_as_without_the_module() {
    let state = [
        "HSET {t}k a 1",
        "RPUSH {t}list k",
        "RPUSH {t}out old",
        "SET {t}string v",
    ];
    let script = "EVAL 'redis.call(\"DEL\", KEYS[1]) \
                  return type(redis.pcall(\"HMSET\", KEYS[1], \"b\", 2).err)' 1 {t}k";
    let store = "SORT {t}list ALPHA GET {t}*->a STORE {t}out";
    let cases = [
        ["HLEN {t}k", script, "HGETALL {t}k"],
        ["DEL {t}out", store, "LRANGE {t}out 0 -1"],
        ["DEL {t}list", store, "LRANGE {t}out 0 -1"],
        ["DEL {t}list {t}out", store, "LRANGE {t}out 0 -1"],
        ["DEL {t}list", "SORT {t}list GET {t}*->a", "LLEN {t}list"],
        [
            "DEL {t}out",
            "SORT {t}string GET {t}*->a STORE {t}out",
            "LLEN {t}out",
        ],
    ];
    each_version(|version| {
        let clusters = [start(version, true), start(version, false)];
        // Older servers refuse every pattern in a cluster.
        let count = if version.has_field_expiry() { 6 } else { 1 };
        for commands in &cases[..count] {
            let [ours, theirs] =
                (clusters.each_ref()).map(|cluster| while_migrating(cluster, &state, commands));
            assert_eq!(ours, theirs, "{commands:?}");
            assert_the_aof_agrees(&clusters[0].nodes[0]);
        }
    });
}

#[test]
fn a_set_is_never_lost_because_no_native_one_can_be_made() {
    let state = ["XSADD {t}x a", "SADD {t}k old"];
    each_version(|version| {
        let cluster = start(version, true);
        let run = |commands: &[&str]| {
            let replies = while_migrating(&cluster, &state, commands).0.to_string();
            assert_the_aof_agrees(&cluster.nodes[0]);
            replies
        };
        let refusal = "-TRYAGAIN a native set cannot be made while its slot is migrating";
        assert_eq!(
            run(&["XHCONVERT {t}x TOSET", "SMEMBERS {t}x"]),
            format!(r#"[{refusal}, ["a"]]"#)
        );
        assert_eq!(
            run(&["SUNIONSTORE {t}k {t}x", "SMEMBERS {t}k"]),
            format!(r#"[{refusal}, ["old"]]"#)
        );
        assert_eq!(
            run(&["DEL {t}k", "SMOVE {t}x {t}k a", "SCARD {t}x"]),
            format!("[1, {refusal}, 1]")
        );
        assert_eq!(
            run(&["DEL {t}k", "SADD {t}k b", "SUNION {t}k"]),
            r#"[1, 1, ["b"]]"#
        );
        assert_eq!(
            run(&["SMOVE {t}x {t}k a", "SCARD {t}k", "SCARD {t}x"]),
            "[1, 2, 0]"
        );
    });
}
