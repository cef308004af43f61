//! The expiry stream on a server where `rename-command` has disabled commands.

use xhash_testkit::{each_version, with_expiry_stream};

#[test]
fn the_stream_needs_only_xadd() {
    each_version(|version| {
        for renamed in [&["EXISTS"][..], &["EXISTS", "XTRIM", "XLEN"]] {
            let cluster = with_expiry_stream(version, "expiry-stream-maxlen 100")
                .without_commands(renamed)
                .start_cluster(1, 0);
            let mut client = cluster.nodes[0].client();
            client.fill("user:1", "f", 1000, "PX 1");
            client.wait_for_info("xhash_stream_entries", 1000);
            let stream = client.ok("KEYS *").texts().concat();
            assert!((100..=200).contains(&client.ok(["XRANGE", &stream, "-", "+"]).items().len()));
        }
    });
}

#[test]
fn without_xadd_fields_bound_for_the_stream_are_kept() {
    each_version(|version| {
        let server = with_expiry_stream(version, "")
            .without_commands(&["XADD"])
            .start();
        assert!(server.log().contains("xhash: XADD is renamed"));
        let mut client = server.client();
        client.fill_expired("user:1", "f", 3);
        client.wait_for_info("xhash_expire_waiting_keys", 1);
        assert!(client.error("XHSET user:1 f0 new").contains("XADD"));
        assert_eq!(client.info_int("xhash_expired_fields"), 0);
    });
}
