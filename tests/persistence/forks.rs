//! What the fork child does in an AOF rewrite or a background save.

use xhash_testkit::{AOF, Copies, Reply, args, each_version};

#[test]
fn an_aof_rewrite_emits_bounded_commands() {
    each_version(|version| {
        let mut copies = Copies::start(version);
        let client = &mut copies.client;
        client.fill("lasting", "f", 5000, "");
        client.fill("timed", "f", 5000, "EX 9000");
        client.load((0..40).map(|field| args!["XHSET", "wide", field, vec![b'v'; 100_000]]));
        client.rewrite_aof();
        let commands = copies.primary.rewritten_aof_commands();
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
        let config = "aof-use-rdb-preamble no\nhz 100";
        let server = version.server().module_args("active-expire no");
        let server = server.config(AOF).config(config).start();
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
            client.fill_many_expired("large", 10_000);
            client.load(["FLUSHDB ASYNC", fork]);
            client.wait_for_info(running, 0);
            assert_eq!(client.info(status), "ok");
        }
    });
}
