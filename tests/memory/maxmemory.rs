//! Under `maxmemory`, and freeing off the main thread.

use xhash_testkit::calls::{both, sets};
use xhash_testkit::{
    Client, Copies, Family, HASH_SIZES, args, cases, commands, each_version, let_fields_expire,
    plant, run_timer, start_without_timer, wait_until,
};

#[test]
fn out_of_memory_growing_commands_are_refused_as_native_ones_are() {
    each_version(|version| {
        let server = version.start();
        let (mut client, cases) = (server.client(), cases(&both::growing()));
        plant(&mut client, &cases, "EX 5000");
        let digest = client.ok("DEBUG DIGEST");
        client.ok("CONFIG SET maxmemory 1");
        let refusal = client.error("HSET native f v");
        assert!(refusal.starts_with("OOM "), "{refusal}");
        let script = "return redis.call(unpack(ARGV))";
        for command in commands(&cases) {
            assert_eq!(client.error(command), refusal, "{command}");
            let in_script = client.error(format!("EVAL '{script}' 0 {command}"));
            assert!(in_script.contains("OOM "), "{command}: {in_script}");
        }
        assert_eq!(client.ok("DEBUG DIGEST"), digest);
    });
}

#[test]
fn out_of_memory_reads_deletes_and_expiry_go_on_and_replicate() {
    each_version(|version| {
        let mut copies = Copies::start(version);
        let cases = cases(&both::not_growing());
        let client = &mut copies.client;
        plant(client, &cases, "EX 5000");
        for size in HASH_SIZES {
            client.fill_expired(&format!("expired{size}"), "d", size);
        }
        copies.replica.client().ok("CONFIG SET maxmemory 1");
        client.ok("CONFIG SET maxmemory 1");
        client.load(commands(&cases));
        for case in &cases[cases.len() - 3 * both::deleting().len()..] {
            client.check(case.call("XHEXISTS <key> n"), "0");
        }
        run_timer(client);
        client.check("EXISTS expired3 expired300", "0");
        copies.assert_same();
    });
}

#[test]
fn eviction_keeps_the_server_within_its_limit() {
    each_version(|version| {
        for policy in ["allkeys-lru", "allkeys-lfu", "volatile-ttl"] {
            let config = format!("maxmemory-policy {policy}\nlazyfree-lazy-eviction no");
            let server = version.server().config(config).start();
            let mut client = server.client();
            let limit = client.info_int("used_memory") + 2_000_000;
            client.ok(args!["CONFIG", "SET", "maxmemory", limit]);
            let value = "v".repeat(1000);
            for key in 0..150 {
                let size = HASH_SIZES[usize::from(key % 10 == 0)];
                let mut command = args!["XHSETEX", key, "EX", 9000, "FIELDS", size];
                (0..size).for_each(|field| command.0.extend(args![field, value].0));
                // Eviction has a time limit, so a starved server may refuse a write.
                wait_until("there is room", || !client.run(&command).is_error());
                client.ok(args!["EXPIRE", key, 9000]);
            }
            assert!(client.info_int("evicted_keys") > 0, "{policy}");
            wait_until("the memory is within the limit", || {
                client.info_int("used_memory") < limit + 100_000
            });
            let replies = client.transaction(["DBSIZE", "INFO xhash"]);
            let (keys, info) = (replies.items()[0].int(), replies.items()[1].text());
            assert!(keys > 0 && info.contains(&format!("xhash_indexed_keys:{keys}\r")));
        }
    });
}

/// Restores hashes of a known age or frequency, and has the timer reclaim from them.
/// Returns their keys.
fn let_the_timer_visit(client: &mut Client, usage: [&str; 2]) -> Vec<String> {
    let mut keys = Vec::new();
    for size in HASH_SIZES {
        client.ok("XHSETEX source EX 9000 FIELDS 1 lasting v");
        client.fill_expired("source", "d", size);
        let dump = client.ok("DUMP source");
        keys.push(format!("h{size}"));
        let key = &keys[keys.len() - 1];
        client.ok(args!["RESTORE", key, 0, dump.bytes(), usage[0], usage[1]]);
    }
    client.load(["DEL source", "CONFIG RESETSTAT"]);
    let_fields_expire();
    run_timer(client);
    assert_eq!(client.info_int("xhash_expired_by_timer"), 303);
    assert_eq!(client.info_int("keyspace_hits"), 0);
    assert_eq!(client.info_int("keyspace_misses"), 0);
    keys
}

#[test]
fn the_timer_does_not_disturb_lru_and_a_command_does() {
    each_version(|version| {
        let server = start_without_timer(version);
        let mut client = server.client();
        for key in let_the_timer_visit(&mut client, ["IDLETIME", "5000"]) {
            assert!(client.int(["OBJECT", "IDLETIME", &key]) > 4000);
            client.ok(["XHGET", &key, "lasting"]);
            assert!(client.int(["OBJECT", "IDLETIME", &key]) < 1000);
        }
    });
}

#[test]
fn the_timer_does_not_disturb_lfu_and_a_command_counts_once() {
    each_version(|version| {
        // With these settings the counter is a plain count of accesses.
        let config = "maxmemory-policy allkeys-lfu\nlfu-log-factor 0\nlfu-decay-time 0";
        let server = version.server().module_args("active-expire no");
        let server = server.config(config).start();
        let mut client = server.client();
        for key in let_the_timer_visit(&mut client, ["FREQ", "50"]) {
            client.check(["OBJECT", "FREQ", &key], "50");
        }

        let mut cases = cases(&both::all());
        cases.retain(|case| case.others > 0 && case.command != case.call(sets::POP_ALL));
        plant(&mut client, &cases, "EX 5000");
        for case in &cases {
            let frequency = case.call("OBJECT FREQ <key>");
            let before = client.int(&frequency);
            client.ok(&case.command);
            assert_eq!(client.int(&frequency), before + 1, "{}", case.command);
        }
    });
}

#[test]
fn a_large_hash_or_set_is_freed_off_the_main_thread_and_a_small_one_on_it() {
    each_version(|version| {
        let config = "lazyfree-lazy-expire yes\nlazyfree-lazy-server-del yes
                      lazyfree-lazy-user-del yes\nlazyfree-lazy-eviction yes
                      maxmemory-policy allkeys-random";
        let server = version.server().config(config).start();
        let mut client = server.client();
        for removal in [
            "UNLINK h",
            "DEL h",
            "SET h v",
            "XSUNIONSTORE h missing",
            "PEXPIRE h 1",
            "CONFIG SET maxmemory 1",
        ] {
            let sizes = HASH_SIZES.into_iter().zip([0, 1]);
            for (family, (size, in_background)) in
                sizes.flat_map(|size| Family::ALL.map(|f| (f, size)))
            {
                client.load(["CONFIG SET maxmemory 0", "DEL h"]);
                let before = client.info_int("lazyfreed_objects");
                client.fill_as(family, "h", "f", size, "EX 9000");
                client.ok(removal);
                client.wait_for_info("xhash_indexed_keys", 0);
                client.wait_for_info("lazyfree_pending_objects", 0);
                client.wait_for_info("lazyfreed_objects", before + in_background);
            }
        }
    });
}
