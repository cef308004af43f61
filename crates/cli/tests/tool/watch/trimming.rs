//! `--trim`.

use xhash_testkit::{each_version, wait_until};

use super::watcher::Watcher;
use super::{ROUTE, expire, keys, length, on_every_stream};
use crate::support::{Site, each_site_with};

#[test]
fn a_group_that_is_away_keeps_its_entries() {
    each_site_with(ROUTE, |site| {
        let registry = match site {
            Site::Standalone(_) => "expired",
            Site::Cluster(_) => "expired:{0}",
        };
        let start_other = || Watcher::run(site.first(), "watch expired --group other --json");
        let other = start_other();
        wait_until("the group is registered", || {
            on_every_stream(site, "XINFO GROUPS KEY").len() == 1
        });
        other.finish();

        let all = keys(0..100);
        expire(site, &all);
        let trimmer = Watcher::start(site.first(), "--trim");
        trimmer.wait_for_keys(&all);
        trimmer.finish().check(0, "printed 100");
        assert_eq!(length(site), 100);

        // No new entry tells the trimmer that the other group has caught up.
        let trimmer = Watcher::start(site.first(), "--trim");
        let other = start_other();
        other.wait_for_keys(&all);
        wait_until("all is trimmed", || length(site) == 0);
        trimmer.finish().check(0, "trimmed 100");
        site.check(format!("EXISTS {registry}"), "1");
        for groups in on_every_stream(site, "XINFO GROUPS KEY") {
            assert_eq!(groups.items().len(), 2);
        }
    });
}

#[test]
fn only_what_every_group_has_acknowledged_goes() {
    each_version(|version| {
        let server = version.server().module_args(ROUTE).start();
        let mut client = server.client();
        // With such a gap, XTRIM MINID on Redis 6.2.6 removes them all.
        let ids = ["1-0", "3000000000-0", "3000000000-1", "3000000000-2"];
        client.load(ids.map(|id| format!("XADD expired {id} key {id}")));
        client.ok("XGROUP CREATE expired slow 0");
        client.ok("XREADGROUP GROUP slow one COUNT 3 STREAMS expired >");
        client.ok(["XACK", "expired", "slow", ids[0], ids[2]]);
        let trim = |left: usize| {
            let (trimmer, mut client) = (Watcher::start(&server, "--trim"), server.client());
            wait_until("it has trimmed", || {
                client.int("XLEN expired") <= left as i64
            });
            trimmer.finish();
            let entries = client.ok("XRANGE expired - +");
            let kept = entries.items().iter().map(|entry| entry.items()[0].text());
            assert_eq!(Vec::from_iter(kept), ids[ids.len() - left..]);
        };
        trim(3);
        client.ok(["XACK", "expired", "slow", ids[1]]);
        trim(1);

        // A backlog of many rounds, on a server that is full.
        client.load((0..5000).map(|_| "XADD expired * key later"));
        client.ok("XGROUP DESTROY expired slow");
        client.ok("CONFIG SET maxmemory 1");
        trim(0);
    });
}
