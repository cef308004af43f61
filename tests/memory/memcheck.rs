//! A short life of a server under valgrind, for `make memcheck`, which sets its options.

use xhash_testkit::{
    Client, args, calls, cases, commands, each_version_where, let_fields_expire, plant, repo_root,
    run_timer,
};

fn run_every_command(client: &mut Client) {
    let cases = cases(&calls::both::all());
    for time in ["EX 9000", "PX 1"] {
        plant(client, &cases, time);
        let_fields_expire();
        client.load(commands(&cases));
    }
    run_timer(client);
    assert!(client.info_int("xhash_stream_entries") > 0);
}

fn move_save_and_free(client: &mut Client) {
    let long = "x".repeat(200);
    for size in [1, 3000] {
        client.fill("h", "f", size, "EX 9000");
        client.ok(args!["XHSET", "h", long, long]);
        client.load(["COPY h copy", "RENAME copy renamed", "MOVE renamed 1"]);
        let dump = client.ok("DUMP h");
        client.ok(args!["RESTORE", "restored", 0, dump.bytes(), "REPLACE"]);
        let (value, footer) = dump.bytes().split_at(dump.bytes().len() - 10);
        client.error(args![
            "RESTORE",
            "cut",
            0,
            [&value[..value.len() - 50], footer].concat()
        ]);
        client.load(["SWAPDB 0 1", "XHOBJEXPIRE renamed $ PX 1", "SWAPDB 0 1"]);
        client.load(["DEBUG RELOAD", "UNLINK h", "PEXPIRE restored 1"]);
        client.ok("SELECT 1");
        client.wait_for("DBSIZE", "0");
        client.ok("SELECT 0");
    }
    client.rewrite_aof();
    client.ok("DEBUG LOADAOF");
    // A hash that the module forgot to free is now unreachable.
    client.ok("FLUSHALL ASYNC");
    client.wait_for_info("lazyfree_pending_objects", 0);
    client.wait_for_info("xhash_indexed_keys", 0);
}

#[test]
#[ignore = "run by `make memcheck`"]
fn valgrind_finds_no_error_and_no_leak() {
    let preload = repo_root().join("target/jemalloc_to_libc.so");
    // Redis 8 calls its own additions to jemalloc, which have no replacement.
    each_version_where(
        |version| !version.at_least(8, 0),
        |version| {
            // The server's compressor reads uninitialised memory on purpose.
            let config = "rdbcompression no\nappendonly yes\naof-use-rdb-preamble no";
            let mut server = version
                .server()
                .module_args("active-expire no expiry-stream x=expired notify-field-events STIV")
                .config(config)
                .env("LD_PRELOAD", &preload.to_string_lossy())
                .under(&["valgrind"])
                .start();
            let mut client = server.client();
            client.ok("DEBUG SET-SKIP-CHECKSUM-VALIDATION 1");
            run_every_command(&mut client);
            move_save_and_free(&mut client);
            client.send("SHUTDOWN NOSAVE");
            let (exit, log) = (server.wait_for_exit(), server.log());

            // One summary is the fork child's.
            let mut summaries = log.lines().filter(|line| line.contains("ERROR SUMMARY"));
            let clean = summaries.all(|line| line.contains(": 0 errors"));
            assert!(exit.success() && clean, "{log}");
            let (_, usage) = log
                .rsplit_once("total heap usage: ")
                .expect("a heap summary");
            let (count, _) = usage.split_once(" allocs").expect("a count");
            let count: u64 = count.replace(',', "").parse().expect("a number");
            assert!(count > 100_000, "valgrind saw only {count} allocations");
        },
    );
}
