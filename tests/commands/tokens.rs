//! Tokens are stored packed, which no command may show.

use xhash_testkit::{Client, args, each_profile, let_fields_expire, with_expiry_stream};

/// One of each form, then some that just miss being one, then bytes that look like a packed value.
const VALUES: &[&[u8]] = &[
    b"004217",
    b"9f86d081884c7d659a2feaa0c55ad015a",
    b"9F86D081884C7D65",
    b"123e4567-e89b-12d3-a456-426614174000",
    b"dGhpcnR5LXR3byByYW5kb20gYnl0ZXM_LCBvciBzby9",
    b"c2Vzc2lvbiB0b2tlbg+/Zx==",
    b"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.Zm9vYmFyX2Jhei1xdXV4",
    b"123e4567-E89B-12d3-a456-426614174000",
    b"c2Vzc2lvbiB0b2tlbg+_Zw=",
    b"\xa0\x00\x42\x17",
    b"\xc0",
];

fn assert_holds(client: &mut Client, key: &str, value: &[u8]) {
    assert_eq!(client.ok(["XHGET", key, "f"]).bytes(), value);
    assert_eq!(client.int(["XHSTRLEN", key, "f"]), value.len() as i64);
    for (command, position) in [
        ("XHMGET <key> f", 0),
        ("XHVALS <key>", 0),
        ("XHGETALL <key>", 1),
        ("XHRANDFIELD <key> 1 WITHVALUES", 1),
        ("XHGETEX <key> EX 100 FIELDS 1 f", 0),
    ] {
        let reply = client.ok(command.replace("<key>", key));
        assert_eq!(reply.items()[position].bytes(), value, "{command}");
    }
    let page = client.ok(["XHSCAN", key, "0"]);
    assert_eq!(page.items()[1].items()[1].bytes(), value);
}

#[test]
fn a_token_comes_back_by_every_way_out() {
    each_profile(|version| {
        let server = with_expiry_stream(version, "active-expire no").start();
        let client = &mut server.client();
        for (number, &value) in VALUES.iter().enumerate() {
            let [key, copy] = ["user", "copy"].map(|prefix| format!("{prefix}:{number:032x}"));
            client.ok(args!["XHSET", &key, "f", value]);
            client.ok(["XHCONVERT", &key, "TOHASH"]);
            assert_eq!(client.ok(["HGET", &key, "f"]).bytes(), value);
            client.ok(["XHCONVERT", &key, "FROMHASH"]);
            assert_holds(client, &key, value);

            let payload = client.ok(["DUMP", &key]);
            client.ok(args!["RESTORE", &copy, 0, payload.bytes()]);
            assert_holds(client, &copy, value);

            let set = args![
                "XHSETEX", &key, "IFEQ", value, "PX", 1, "FIELDS", 1, "f", value
            ];
            client.check(set, "1");
            let_fields_expire();
            client.ok("XHCONFIG SET active-expire yes");
            client.wait_for("XLEN expired", (number + 1).to_string());
            client.ok("XHCONFIG SET active-expire no");
            let last = client.ok("XREVRANGE expired + - COUNT 1");
            let entry = &last.items()[0].items()[1];
            assert_eq!(entry.get("key").unwrap().text(), key);
            assert_eq!(entry.get("value").unwrap().bytes(), value);
        }
        // The hardened profile ends by comparing digests with a server that has loaded this file.
        if client.info("aof_enabled") == "1" {
            client.rewrite_aof();
        }
    });
}

#[test]
fn packed_digits_are_still_numbers() {
    each_profile(|version| {
        let server = version.server().start();
        let client = &mut server.client();
        client.ok("XHSET h a 999999 b 999999 c 999999 zero 004217");
        client.check("XHINCRBY h a 1", "1000000");
        assert_eq!(client.text("XHINCRBYFLOAT h b 0.5"), "999999.5");
        assert_eq!(client.ints("XHINCREX h c BYINT 2")[0], 1_000_001);
        assert!(client.error("XHINCRBY h zero 1").contains("not an integer"));
        assert_eq!(
            client.text("XHOBJGET h"),
            r#"{"a":1000000,"b":999999.5,"c":1000001,"zero":"004217"}"#
        );
    });
}
