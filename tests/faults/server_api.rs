//! Corners of the module API in which a careless module harms the server.

use crate::commands::{READS, cases, commands, plant};
use crate::copies::Copies;
use crate::crowds::fill_dead;
use crate::let_fields_die;
use std::fs;
use xhash_testkit::{Reply, Server, Version, args, each_version, each_version_where};

/// On Valkey 9 this breaks, for keys of any type, once a module subscribes to generic events.
#[test]
fn move_and_copy_leave_the_client_in_its_database() {
    each_version(|version| {
        let mut copies = Copies::start(version);
        let client = &mut copies.client;
        client.load(["SET string v", "XHSETEX h EX 9000 FIELDS 1 f v"]);
        for key in ["string", "h"] {
            for command in [format!("COPY {key} {key} DB 1"), format!("MOVE {key} 2")] {
                client.check(&command, "1");
                assert!(client.text("CLIENT INFO").contains(" db=0 "), "{command}");
                client.ok("XHINCRBY after n 1");
            }
        }
        client.check("KEYS *", r#"["after"]"#);
        copies.assert_same();
    });
}

#[test]
fn a_read_changes_and_replicates_nothing_by_itself() {
    each_version(|version| {
        let (mut copies, cases) = (Copies::start(version), cases(READS));
        let client = &mut copies.client;
        plant(client, &cases, "PX 1");
        let_fields_die();
        let changes = client.info("rdb_changes_since_last_save");
        let digest = client.ok("DEBUG DIGEST");
        let checks = ["DEBUG DIGEST", "INFO persistence"];
        let replies = client.transaction(commands(&cases).map(String::as_str).chain(checks));
        let [.., digest_after, info] = replies.items() else {
            panic!("{replies}");
        };
        assert_eq!(*digest_after, digest);
        let unchanged = format!("rdb_changes_since_last_save:{changes}\r");
        assert!(info.text().contains(&unchanged));

        client.wait_for_info("xhash_expired_by_access", cases.len());
        copies.assert_same();
    });
}

/// The commands of an AOF that has just been rewritten with no RDB preamble.
fn rewritten_commands(server: &Server) -> Vec<Reply> {
    let path = if server.version().at_least(7, 0) {
        let files = fs::read_dir(server.dir().join("appendonlydir")).expect("the AOF directory");
        let mut paths = files.map(|file| file.expect("a file").path());
        let base = paths.find(|path| path.to_string_lossy().ends_with(".base.aof"));
        base.expect("a base file")
    } else {
        server.dir().join("appendonly.aof")
    };
    let bytes = fs::read(path).expect("the AOF");
    let mut rest = &bytes[..];
    let next = || (!rest.is_empty()).then(|| Reply::read(&mut rest).expect("a command"));
    std::iter::from_fn(next).collect()
}

#[test]
fn an_aof_rewrite_emits_bounded_commands() {
    each_version(|version| {
        let mut copies = Copies::start(version);
        let client = &mut copies.client;
        client.fill("lasting", "f", 5000, "");
        client.fill("timed", "f", 5000, "EX 9000");
        client.load((0..40).map(|field| args!["XHSET", "wide", field, vec![b'v'; 100_000]]));
        client.rewrite_aof();
        let commands = rewritten_commands(&copies.primary);
        assert!(commands.len() > 20);
        for words in commands.iter().map(Reply::items) {
            let bytes: usize = words.iter().map(|word| word.bytes().len()).sum();
            assert!(words.len() < 1100 && bytes < 1_200_000);
        }
        copies.assert_same();
    });
}

/// A lock that the freeing thread held at the fork would stay locked in the child for ever.
#[test]
fn a_fork_during_a_background_free_finishes() {
    each_version(|version| {
        let config = "appendonly yes\nappendfsync no\naof-use-rdb-preamble no\nhz 100";
        let server = version.server().module_args("active-expire no");
        let server = server.config(config).start();
        let mut client = server.client();
        let small_hashes =
            |count| (0..count).map(|k| format!("XHSETEX {k} EX 9000 FIELDS 1 otp v"));
        client.load(small_hashes(100));
        client.ok("SELECT 1");
        for (fork, running, status) in [
            ("BGSAVE", "rdb_bgsave_in_progress", "rdb_last_bgsave_status"),
            (
                "BGREWRITEAOF",
                "aof_rewrite_in_progress",
                "aof_last_bgrewrite_status",
            ),
        ] {
            client.load(small_hashes(10_000));
            fill_dead(&mut client, "large", 10_000);
            client.load(["FLUSHDB ASYNC", fork]);
            client.wait_for_info(running, 0);
            assert_eq!(client.info(status), "ok");
        }
    });
}

/// Redis 8.8 aborts at 2^23 references to one string, and a script holds all that it replicates.
#[test]
fn a_script_may_replicate_one_word_many_million_times() {
    let server = Version::any()
        .server()
        .config("appendonly yes\nappendfsync no");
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
                let_fields_die();
                replica.resume();
                replica.catch_up_with(&primary);
                let [first, second] = [&primary, &replica]
                    .map(|node| node.client().ints("XHPEXPIRETIME h FIELDS 1 f"));
                assert_eq!(first == second, is_same, "{mode}");
            }
        },
    );
}
