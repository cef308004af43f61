//! The limits of replicating what a script does.

use xhash_testkit::{AOF, Version, each_version_where, let_fields_expire};

/// Redis 8.8 aborts at 2^23 references to one string, and a script holds all that it replicates.
#[test]
fn a_script_may_replicate_one_word_many_million_times() {
    let server = Version::any().server().config(AOF);
    let server = server.start();
    let script = "local words = {'XHSETEX', KEYS[1], 'EX', 9000, 'FIELDS', 1000}
        for i = 1, 2000 do table.insert(words, '1') end
        for i = 1, 4300 do redis.call(unpack(words)) end";
    let mut client = server.client();
    client.check(["EVAL", script, "1", "h"], "nil");
    client.check("XHGETALL h", r#"["1", "1"]"#);
}

/// Nothing makes this mode safe, and the operator's manual says so.
#[test]
fn only_a_script_replicated_whole_reads_the_replicas_clock() {
    each_version_where(
        |version| !version.at_least(7, 0),
        |version| {
            for (mode, is_same) in [("yes", true), ("no", false)] {
                let config = format!("lua-replicate-commands {mode}");
                let primary = version.server().config(config).start();
                let replica = primary.start_replica();
                replica.suspend();
                let script = "redis.call('XHSETEX', KEYS[1], 'EX', 9000, 'FIELDS', 1, 'f', 'v')";
                primary.client().ok(["EVAL", script, "1", "h"]);
                let_fields_expire();
                replica.resume();
                replica.catch_up_with(&primary);
                let [first, second] = [&primary, &replica]
                    .map(|node| node.client().ints("XHPEXPIRETIME h FIELDS 1 f"));
                assert_eq!(first == second, is_same, "{mode}");
            }
        },
    );
}
