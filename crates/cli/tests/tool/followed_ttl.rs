//! The tool takes a TTL that `key-ttl-follows` gave a key for none.

use crate::support::{FAR, each_site_with, import, plain};

const FOLLOWING: &str = "key-ttl-follows user:";

#[test]
fn migrate_copies_a_flat_key_that_outlives_its_parents_followed_ttl() {
    each_site_with(FOLLOWING, |site| {
        site.ok("XHSETEX user:1 EX 60 FIELDS 1 otp 1");
        site.check("XHTTLFOLLOWS user:1", "1");
        site.ok(format!("SET user:1:refresh 2 PXAT {FAR}"));
        site.ok("XHSETEX user:2 EX 60 FIELDS 1 otp 1");
        site.ok("SET user:2:name Ada");
        site.xhash("migrate user:*:*").check(0, "copied 2");
        assert!(site.ok("PTTL user:1").int() > FAR - xhash_testkit::now_ms());
        site.check("TTL user:2", "-1");
    });
}

#[test]
fn an_export_has_a_clients_ttl_and_not_a_followed_one() {
    each_site_with(FOLLOWING, |site| {
        for key in ["user:followed", "user:own"] {
            site.ok(format!("XHSETEX {key} EX 600 FIELDS 1 f v"));
        }
        // The very point of a half hour at which a followed TTL ends.
        let own = FAR - FAR % 1_800_000 + 317_371;
        site.ok(format!("PEXPIREAT user:own {own}"));
        let exported = plain(site.first(), "export").stdout;
        let with_ttl = Vec::from_iter(exported.lines().filter(|l| l.contains("key_deadline_ms")));
        assert!(
            matches!(with_ttl[..], [line] if line.contains("user:own") && line.contains(&own.to_string())),
            "{exported}"
        );

        site.on_every_node("FLUSHALL");
        import(site.first(), "", exported).check(0, "imported 2");
        site.check("XHTTLFOLLOWS user:followed", "1");
        site.check("XHTTLFOLLOWS user:own", "0");
        assert!(site.ok("TTL user:own").int() > 365 * 86400);

        site.ok("XSADDEX user:set EX 600 MEMBERS 1 a");
        site.check("XHTTLFOLLOWS user:set", "1");
        let exported = plain(site.first(), "export user:set --sets").stdout;
        assert!(exported.contains("member") && !exported.contains("key_deadline_ms"));
        (site.xhash("convert user:set --to zset --scores ms")).check(0, "converted 1");
        site.check("TTL user:set", "-1");
    });
}
