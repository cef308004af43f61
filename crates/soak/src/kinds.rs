//! What clients see of the two kinds of hash under `drop-in`.

use std::collections::BTreeSet;

use xhash_testkit::{Client, args};

use crate::generate::DROP_IN;
use crate::traffic::Soak;

impl Soak {
    /// Nothing else writes meanwhile, but any key may expire or be evicted.
    pub fn check_kinds(&mut self, client: &mut Client) {
        let pattern = format!("{}*", DROP_IN.prefix);
        let found = scan_for_hashes(client, &pattern);
        let (mut native, mut xhashes) = (0, 0);
        for key in client.ok(["KEYS", &pattern]).texts() {
            assert!(found.contains(&key), "SCAN TYPE hash missed {key}");
            let types = ["TYPE", "XHTYPE"].map(|name| client.text([name, &key]));
            match types.each_ref().map(String::as_str) {
                ["hash", "hash"] => native += 1,
                ["hash", "xhash-ttl"] => xhashes += 1,
                ["hash" | "none", "none"] => {}
                other => panic!("TYPE and XHTYPE of {key} replied {other:?}"),
            }
        }
        self.tally.count("native hashes under drop-in", native);
        self.tally.count("xhashes under drop-in", xhashes);
    }
}

fn scan_for_hashes(client: &mut Client, pattern: &str) -> BTreeSet<String> {
    let (mut cursor, mut found) = ("0".to_owned(), BTreeSet::new());
    loop {
        let scan = args![
            "SCAN", cursor, "MATCH", pattern, "COUNT", 100, "TYPE", "hash"
        ];
        let page = client.ok(scan);
        found.extend(page.items()[1].texts());
        cursor = page.items()[0].text().to_string();
        if cursor == "0" {
            return found;
        }
    }
}
