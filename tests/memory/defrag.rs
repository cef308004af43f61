//! Active defragmentation moves the memory of a hash or set and nothing else.

use xhash_testkit::{Client, Server, Version, each_version, wait_until};

/// `write` is Lua that stores `value` as number `n` under a key starting with `prefix`. Two sets are
/// written in turn, and one is dropped, which leaves the other's memory full of holes.
fn start_fragmented(version: &'static Version, write: &str) -> Server {
    let config = "hz 100\nloglevel verbose\nactive-defrag-ignore-bytes 1
                  active-defrag-threshold-lower 1\nactive-defrag-threshold-upper 2
                  active-defrag-cycle-min 10\nactive-defrag-cycle-max 10";
    let server = version.server().config(config).start();
    // Values of 200 bytes are stored out of line, and those of 20 in their page. `!` is never packed.
    let script = format!(
        "for n = 1, 40000 do
           local value = string.rep('!', n % 2 == 0 and 200 or 20) .. n
           for db = 0, 1 do redis.call('SELECT', db); {write} end
         end"
    );
    let mut client = server.client();
    client.ok(["EVAL", &script, "0"]);
    client.load(["SELECT 1", "FLUSHDB SYNC"]);
    server
}

/// The allocator's figures are refreshed by the cron.
fn wasted_bytes(client: &mut Client) -> i64 {
    client.info_int("allocator_frag_bytes")
}

fn defragment(server: &Server) {
    let mut client = server.client();
    let digest = client.ok("DEBUG DIGEST");
    let keys = client.int("DBSIZE");
    wait_until("the memory is fragmented", || {
        wasted_bytes(&mut client) > 5_000_000
    });
    let before = wasted_bytes(&mut client);
    client.ok("CONFIG SET activedefrag yes");
    wait_until("half of the waste is gone", || {
        wasted_bytes(&mut client) < before / 2
    });
    client.ok("CONFIG SET activedefrag no");
    assert!(client.info_int("active_defrag_hits") > 5000);
    assert_eq!(client.ok("DEBUG DIGEST"), digest);
    let values = client.info_int("xhash_hashes") + client.info_int("xhash_sets");
    assert_eq!(values, keys);
}

#[test]
fn a_large_hash_is_defragmented_in_steps() {
    each_version(|version| {
        let write = "redis.call('XHSETEX', 'h', 'EX', 9000, 'FIELDS', 1, n, value)";
        let server = start_fragmented(version, write);
        defragment(&server);
        // In each pass the server counts the key when it finds it, and again for each step.
        let mut client = server.client();
        let steps =
            client.info_int("active_defrag_key_hits") + client.info_int("active_defrag_key_misses");
        let passes = server.log().matches("Active defrag done").count() as i64 + 1;
        assert!(steps > 2 * passes, "{steps} steps in {passes} passes");
    });
}

#[test]
fn small_hashes_and_sets_keep_their_index_entries_when_they_move() {
    each_version(|version| {
        let write = "local key = n % 10000
            if key < 5000 then redis.call('XHSETEX', key, 'EX', 9000, 'FIELDS', 1, n, value)
            else redis.call('XSADDEX', key, 'EX', 9000, 'MEMBERS', 1, value) end";
        let server = start_fragmented(version, write);
        defragment(&server);
        let mut client = server.client();
        client.wait_for_info("xhash_indexed_keys", 10_000);
        client.load((0..5000).map(|key| format!("XHOBJEXPIRE {key} $ PX 1")));
        let expire_sets = "for key = 5000, 9999 do
            redis.call('XSPEXPIRE', key, 1, 'MEMBERS', 4, unpack(redis.call('XSMEMBERS', key))) end";
        client.ok(["EVAL", expire_sets, "0"]);
        client.wait_for("DBSIZE", "0");
        client.wait_for_info("xhash_indexed_keys", 0);
    });
}
