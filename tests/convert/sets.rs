//! `FROMSET` and `TOSET`.

use xhash_testkit::Family::Set;
use xhash_testkit::{AOF, Command, args, each_version, with_expiry_stream};

#[test]
fn both_ways_keep_members_and_the_keys_ttl_on_replicas_and_in_the_aof() {
    // One list for each of the server's encodings.
    let lists: [Vec<Vec<u8>>; 3] = [
        vec![b"-7".into(), b"0".into(), i64::MAX.to_string().into()],
        vec![b"".into(), b"\0\xff\r\n".into(), b"007".into(), b"7".into()],
        (0..1500).map(|n| format!("m{n:070}").into()).collect(),
    ];
    each_version(|version| {
        let server = version.server().config(AOF).start();
        let (replica, mut client) = (server.start_replica(), server.client());
        for members in &lists {
            let add = Command([&args!["SADD", "s"].0[..], members].concat());
            client.load(["DEL s".into(), add, Command::from("EXPIRE s 9000")]);
            let expected = client.ok("SMEMBERS s").sorted();
            for (direction, kind, list) in [
                ("fromset", "xhash-set", "XSMEMBERS s"),
                ("TOSET", "set", "SMEMBERS s"),
            ] {
                let mut watcher = server.client();
                watcher.ok("WATCH s");
                client.check(["XHCONVERT", "s", direction], "1");
                assert!(watcher.transaction(["PING"]).is_nil());
                client.check(["XHCONVERT", "s", direction], "0");
                let digest = client.ok("DEBUG DIGEST");
                replica.catch_up_with(&server);
                client.ok("DEBUG LOADAOF");
                for mut node in [server.client(), replica.client()] {
                    node.check("TYPE s", kind);
                    assert_eq!(node.ok(list).sorted(), expected);
                    assert_eq!(node.ok("DEBUG DIGEST"), digest);
                    assert!((8000..=9000).contains(&node.int("TTL s")));
                }
            }
        }
    });
}

#[test]
fn a_deadline_or_the_other_family_is_refused_and_expired_members_are_logged_first() {
    each_version(|version| {
        let server = with_expiry_stream(version, "active-expire no").start();
        let (mut client, mut events) = (server.client(), server.key_events());
        client.load(["HSET hash f v", "XHSET xhash f v", "SADD set m"]);
        client.ok("XSADDEX user:1 EX 9000 MEMBERS 1 live");
        client.fill_expired_as(Set, "user:1", "d", 3);
        client.fill_expired_as(Set, "user:gone", "d", 3);
        let digest = client.ok("DEBUG DIGEST");
        for call in [
            "hash FROMSET",
            "xhash TOSET",
            "set FROMHASH",
            "user:1 TOHASH",
        ] {
            let error = client.error(format!("XHCONVERT {call}"));
            assert!(error.starts_with("WRONGTYPE"), "{call}: {error}");
        }
        assert!(
            client
                .error("XHCONVERT user:1 TOSET")
                .contains("cannot hold")
        );
        assert_eq!(client.ok("DEBUG DIGEST"), digest);

        client.ok("XSPERSIST user:1 MEMBERS 1 live");
        events.drain();
        client.check("XHCONVERT user:1 TOSET", "1");
        client.check("XHCONVERT user:gone TOSET", "0");
        let mut seen = events.events();
        seen.retain(|event| event.contains(" user:") && !event.starts_with("new "));
        let expected = [
            "sexpired user:1",
            // Only the server's own SADD can make a native set.
            "sadd user:1",
            "xhconvert user:1",
            "sexpired user:gone",
            "del user:gone",
        ];
        assert_eq!(seen, expected);
        client.check("SMEMBERS user:1", r#"["live"]"#);
        client.check("XLEN expired", "6");
        client.wait_for_info("xhash_indexed_keys", 0);
    });
}

#[test]
fn while_its_slot_migrates_a_set_becomes_an_xset_but_not_the_reverse() {
    each_version(|version| {
        let cluster = version.server().start_cluster(2, 0);
        let (owner, slot) = (cluster.owner("s"), cluster.slot("s"));
        let mut client = cluster.nodes[owner].client();
        client.ok("SADD s m");
        cluster.open_slot(slot, owner, 1 - owner);
        client.check("XHCONVERT s FROMSET", "1");
        assert!(client.error("XHCONVERT s TOSET").starts_with("TRYAGAIN"));
        client.ok(args!["CLUSTER", "SETSLOT", slot, "STABLE"]);
        client.check("XHCONVERT s TOSET", "1");
        client.check("SMEMBERS s", r#"["m"]"#);
    });
}
