//! What `TYPE` and `DEBUG DIGEST` say about an xhash or xset.

use std::collections::BTreeSet;
use xhash_testkit::{Client, HASH_SIZES, each_version};

#[test]
fn an_xhash_is_a_type_of_its_own() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        client.load(["XHSET x f v", "HSET native f v"]);
        client.check("TYPE x", "xhash-ttl");
        client.check("SCAN 0 TYPE xhash-ttl", r#"["0", ["x"]]"#);
        for command in [
            "HGET x f",
            "HSET x f v",
            "GET x",
            "XHGET native f",
            "XHSET native f v",
        ] {
            assert!(client.error(command).starts_with("WRONGTYPE "), "{command}");
        }
    });
}

#[test]
fn an_xset_is_a_type_of_its_own_whose_digest_covers_members_and_deadlines() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        client.load(["XSADD x m", "SADD native m", "XHSET xhash m ''"]);
        client.check("TYPE x", "xhash-set");
        client.check("XHTYPE x", "xhash-set");
        client.check("SCAN 0 TYPE xhash-set", r#"["0", ["x"]]"#);
        for command in [
            "SCARD x",
            "SUNION native x",
            "ZUNION 1 x",
            "XSUNION x native",
        ] {
            assert!(client.error(command).starts_with("WRONGTYPE "), "{command}");
        }

        let mut digest = |call: &str| {
            client.load(["DEL x", call]);
            client.ok("DEBUG DIGEST-VALUE x")
        };
        assert_eq!(digest("XSADD x a b"), digest("XSADD x b a"));
        let digests = [
            "XSADD x a b",
            "XSADD x ab",
            "XSADD x a c",
            "XHSET x a '' b ''",
            "XSADDEX x PXAT 9000000000000 MEMBERS 2 a b",
            "XSADDEX x PXAT 9000000000001 MEMBERS 2 a b",
        ]
        .map(digest);
        assert_eq!(
            BTreeSet::from(digests.clone()).len(),
            digests.len(),
            "{digests:?}"
        );
    });
}

fn digest_after(client: &mut Client, size: usize, commands: &[&str]) -> String {
    client.ok("DEL h");
    client.fill("h", "f", size, "");
    client.load(commands.iter().copied());
    client.ok("DEBUG DIGEST-VALUE h").to_string()
}

#[test]
fn the_digest_covers_names_values_and_deadlines_but_not_order() {
    each_version(|version| {
        let server = version.start();
        let mut client = server.client();
        for size in HASH_SIZES {
            let mut digests = [
                "XHSET h a 1 b 2",
                "XHSET h a 2 b 1",
                "XHSET h a 1 c 2",
                "XHSET h a 1",
                "XHSET h a1 ''",
                "XHSETEX h PXAT 9000000000000 FIELDS 2 a 1 b 2",
                "XHSETEX h PXAT 9000000000001 FIELDS 2 a 1 b 2",
            ]
            .map(|command| digest_after(&mut client, size, &[command]));
            let reordered = ["XHSET h b 2 gone v a 1", "XHDEL h gone f0", "XHSET h f0 v0"];
            assert_eq!(digest_after(&mut client, size, &reordered), digests[0]);
            digests.sort();
            assert!(
                digests.windows(2).all(|pair| pair[0] != pair[1]),
                "{digests:?}"
            );
        }
    });
}
