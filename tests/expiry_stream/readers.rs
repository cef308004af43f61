//! Clients that block on the expiry stream.

use xhash_testkit::{each_profile, each_version, now_ms, with_expiry_stream};

#[test]
fn blocked_readers_wake() {
    each_profile(|version| {
        let server = with_expiry_stream(version, "active-expire no").start();
        let mut client = server.client();
        client.ok("XGROUP CREATE expired workers $ MKSTREAM");
        for (key, reclaim) in [
            ("user:read", "XHGET user:read f0"),
            ("user:write", "XHDEL user:write f0"),
            ("user:timer", "XHCONFIG SET active-expire yes"),
        ] {
            client.fill_expired(key, "f", 1);
            let mut readers = [server.client(), server.client()];
            readers[0].send("XREAD BLOCK 0 STREAMS expired $");
            readers[1].send("XREADGROUP GROUP workers one BLOCK 0 STREAMS expired >");
            client.wait_for_info("blocked_clients", 2);
            client.ok(reclaim);
            for reader in &mut readers {
                let reply = reader.read().to_string();
                assert!(
                    reply.contains(&format!(r#""key", "{key}", "field", "f0""#)),
                    "{reply}"
                );
            }
        }
    });
}

/// On 6.2 the reply to a reader that a timer has unblocked waits for the next turn of the event loop.
/// Here nothing else turns the loop but the server's cron, once a second. A reader that the cron
/// wakes starts its next round just after it, so every later round would take nearly that second.
#[test]
fn a_blocked_reader_is_woken_without_the_servers_cron() {
    each_version(|version| {
        let server = with_expiry_stream(version, "").config("hz 1").start();
        let (mut writer, mut reader) = (server.client(), server.client());
        let mut lateness = || {
            reader.send("XREAD BLOCK 0 STREAMS expired $");
            writer.wait_for_info("blocked_clients", 1);
            // When the module's last timer ends, the server turns the loop once more. So another key
            // keeps a timer pending until after the cron. The key is made anew in each round, or its
            // index entry would keep an earlier round's deadline and bring a tick too soon.
            writer.transaction([
                "DEL later",
                "XHSETEX later PX 1900 FIELDS 1 f v",
                "XHSETEX user:1 PX 20 FIELDS 1 f v",
            ]);
            let deadline = now_ms() + 20;
            assert!(reader.read().to_string().contains("user:1"));
            now_ms() - deadline
        };
        lateness();
        assert!(
            (0..5).any(|_| lateness() < 500),
            "the reader was late in every round"
        );
    });
}
