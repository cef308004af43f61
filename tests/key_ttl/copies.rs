//! Replicas, restarts and failovers.

use xhash_testkit::{AOF, each_version};

use crate::*;

#[test]
fn a_promoted_replica_goes_on_from_where_its_primary_was() {
    each_version(|version| {
        let primary = following(version).start();
        let replica = following(version).start();
        let client = &mut primary.client();
        client.fill("user:synced", "f", 300, "EX 600");
        replica.follow(&primary);
        client.fill("user:streamed", "f", 300, "EX 600");
        client.ok("XHEXPIRE user:streamed 7200 FIELDS 1 f1");
        client.fill("user:lasting", "f", 3, "EX 600");
        client.ok("XHSET user:lasting name Ada");
        replica.catch_up_with(&primary);

        let client = &mut replica.client();
        assert_follows(client, "user:synced", 600);
        assert_follows(client, "user:streamed", 2 * HOUR);
        client.check("TTL user:lasting", "-1");
        client.ok("REPLICAOF NO ONE");
        assert_goes_on_following(client, "user:synced");
        assert_goes_on_following(client, "user:streamed");
    });
}

#[test]
fn a_replica_adds_no_ttl_of_its_own_until_it_is_promoted() {
    each_version(|version| {
        let (primary, replica) = (version.start(), following(version).start());
        replica.follow(&primary);
        primary.client().fill("user:1", "f", 3, "EX 600");
        replica.catch_up_with(&primary);
        let client = &mut replica.client();
        client.check("TTL user:1", "-1");
        client.ok("REPLICAOF NO ONE");
        wait_until_it_follows(client, "user:1", 600);
    });
}

#[test]
fn restarts_keep_it_and_a_restart_without_the_setting_loses_no_field() {
    each_version(|version| {
        for persistence in [AOF, "appendonly no"] {
            let mut server = version.server().config(persistence).start();
            server.client().fill("user:old", "f", 300, "EX 600");
            let mut restart = |settings: &str| {
                server.client().ok("SAVE");
                server.restart_with(|same| same.module_args(settings));
                server.client()
            };
            let client = &mut restart("key-ttl-follows user:");
            wait_until_it_follows(client, "user:old", 600);
            assert_goes_on_following(&mut restart("key-ttl-follows user:"), "user:old");

            let client = &mut restart("");
            assert_follows(client, "user:old", 9 * DAY);
            client.ok(format!("XHEXPIRE user:old {} FIELDS 1 f1", 99 * DAY));
            client.check("TTL user:old", "-1");
        }
    });
}
