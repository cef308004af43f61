//! The server's own `redis-cli`.

use std::process::Command;

use xhash_testkit::{Server, each_version_where};

use crate::{drop_in, is_6_2_or_7_2};

fn big_keys(server: &Server) -> String {
    let output = Command::new(server.version().program("redis-cli"))
        .args(["-h", "127.0.0.1", "-p", &server.port().to_string()])
        .arg("--bigkeys")
        .output()
        .expect("redis-cli runs");
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).expect("text")
}

#[test]
fn bigkeys_counts_the_fields_of_both_kinds_of_hash() {
    each_version_where(is_6_2_or_7_2, |version| {
        let server = drop_in(version).start();
        let mut client = server.client();
        client.ok("HSET small a 1");
        client.ok("HSET large a 1 b 2 c 3");
        let check_report = || {
            let report = big_keys(&server);
            assert!(report.contains("\"large\"' has 3 fields"), "{report}");
            assert!(report.contains("2 hashs with 4 fields"), "{report}");
        };
        client.check("XHTYPE large", "hash");
        check_report();

        client.ok("HEXPIRE large 10000 FIELDS 1 a");
        client.check("XHTYPE large", "xhash-ttl");
        check_report();
    });
}
