//! Sample sets, and reading sets without the tool.

use std::collections::BTreeMap;

use xhash_testkit::{Reply, args};

use super::{FAR, Site};

/// For each key and member: its deadline or -1, and whether the key has a TTL.
pub type Members = BTreeMap<(Vec<u8>, Vec<u8>), (i64, bool)>;

/// Makes 3 xsets with 1,303 members, of which 1,301 have a deadline, and a native set of 600.
pub fn load_sets(site: &Site) {
    site.load((0..1300).map(|n| format!("XSADDEX set:large PXAT {} MEMBERS 1 m{n}", FAR + n)));
    let every_byte: Vec<u8> = (0..=255).collect();
    let key = b"set:\xff";
    site.ok(args!["XSADDEX", key, "PXAT", FAR, "MEMBERS", 1, every_byte]);
    site.ok(args!["XSADD", key, ""]);
    // Under drop-in, it takes a deadline to make an xset.
    site.load([
        "XSADDEX set:lasting EX 1000 MEMBERS 1 a",
        "XSPERSIST set:lasting MEMBERS 1 a",
    ]);
    site.load((0..600).map(|n| format!("SADD set:native {n}")));
    site.load(["large", "native"].map(|name| format!("PEXPIREAT set:{name} {}", FAR + 700)));
}

impl Site {
    /// The sets of both kinds.
    pub fn members(&self) -> Members {
        let mut members = Members::new();
        for mut client in self.nodes().iter().map(|node| node.client()) {
            for key in client.ok("KEYS *").items().iter().map(Reply::bytes) {
                let replies = client.pipeline([args!["XSMEMBERS", key], args!["SMEMBERS", key]]);
                let Some(set) = replies.iter().find(|reply| !reply.is_error()) else {
                    continue;
                };
                let has_ttl = client.int(args!["PTTL", key]) > 0;
                let names = set.items().iter().map(Reply::bytes);
                let ask = |name| args!["XSPEXPIRETIME", key, "MEMBERS", 1, name];
                for (name, reply) in names.clone().zip(client.pipeline(names.map(ask))) {
                    let deadline = (!reply.is_error()).then(|| reply.ints()[0]);
                    members.insert((key.into(), name.into()), (deadline.unwrap_or(-1), has_ttl));
                }
            }
        }
        members
    }

    #[track_caller]
    pub fn check_members(&self, expected: &Members) {
        let found = self.members();
        let mut ids = found.keys().chain(expected.keys());
        let wrong = ids.find(|id| found.get(id) != expected.get(id));
        let show = |id @ (key, name): &(Vec<u8>, Vec<u8>)| {
            let (key, name) = (key.escape_ascii(), name.escape_ascii());
            format!("{key} {name}: {:?}", [found.get(id), expected.get(id)])
        };
        assert_eq!(wrong.map(show), None);
    }
}
