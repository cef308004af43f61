//! The ledger's size, and the forms in which it has been stored.

use xhash_slots::{least_tag, slot_of};
use xhash_testkit::{args, each_version};

use crate::support::{FAR, Site, each_site, load_codes};

/// What the first release of the tool wrote for the flat keys of the test below.
const FIRST_RELEASE: [(&[u8], &str); 5] = [
    (
        b"\x01\x83\xbbaU\xf4\xf1K\xc36\x1d\xd3\x90\\",
        "sc00dbbc9dadfbe1e232e-1",
    ),
    (
        b"%:\x91\x94\xd7\x9en\x8c\xa0n\xaa\x96\x1e\x04",
        "cc00dbbc9dadfbe1e232e32503680000123",
    ),
    (
        b"\x87\xcd\x99g\xfb\x98\x08\xc1M\xfc\xc3\x97\x0b\xc9",
        "cc00dbbc9dadfbe1e232e32503680000123",
    ),
    (
        b"\x15\xd4\xc8\x15\xc3\x9c\xb1\x93\x9fHkn\xd8,",
        "cc00dbbc9dadfbe1e232e-1",
    ),
    (
        b"ZV4\xf9\x976\xc3\x16SvS0\xd4\x1e",
        "cc00dbbc9dadfbe1e232e32503680000123",
    ),
];

/// The data as that release left it.
fn load_first_release(site: &Site) {
    for user in ["spent", "changed", "kept"] {
        site.ok(format!("SET u:{user}:otp old PXAT {FAR}"));
        site.ok(format!("XHSETEX u:{user} PXAT {FAR} FIELDS 1 otp old"));
    }
    site.load(["SET u:lasting:otp old", "XHSET u:lasting otp old"]);
    site.load(["SET u:ahead:otp old", "XHSET u:ahead otp new"]);
    for parent in ["u:spent", "u:changed", "u:kept", "u:lasting", "u:ahead"] {
        let tag = least_tag(slot_of(parent.as_bytes()));
        let ledger = match site {
            Site::Standalone(_) => "xhash:migrate-ledger".to_owned(),
            Site::Cluster(_) => format!("xhash:migrate-ledger:{{{tag}}}"),
        };
        site.load(FIRST_RELEASE.map(|(name, entry)| args!["HSET", ledger, name, entry]));
    }
}

#[test]
fn a_ledger_of_the_first_release_is_honoured() {
    each_site(|site| {
        load_first_release(site);
        site.load(["DEL u:spent", "DEL u:lasting", "DEL u:ahead"]);
        site.load(["SET u:changed:otp new", "SET u:fresh:otp new"]);
        (site.xhash("migrate u:*:otp")).check(3, "copied 1, present 1, spent 3, updated 1");
        site.check("XHGET u:changed otp", r#""new""#);

        site.ok("DEL u:changed");
        (site.xhash("migrate u:*:otp --delete-source --delete-spent"))
            .check(0, "deleted 6, present 2, spent 4");
        assert_eq!(site.snapshot().len(), 2);
        assert_eq!(site.xhash("migrate --forget").status, Some(0));
        assert_eq!(site.count_keys("xhash:*"), 0);
    });
}

#[test]
fn what_the_first_release_migrated_can_go_back_and_forth() {
    each_site(|site| {
        load_first_release(site);
        site.ok("XHSET u:changed otp new");
        let fields = site.snapshot();
        (site.xhash("flatten u:* --delete-source")).check(0, "deleted 5, present 3, updated 2");
        (site.xhash("migrate u:*:otp --delete-source")).check(0, "copied 5, deleted 5");
        site.snapshot().assert_same(&fields);
    });
}

#[test]
fn the_ledger_takes_at_most_30_bytes_a_key_and_loses_no_entry_as_it_grows() {
    const KEYS: i64 = 4000;
    each_version(|version| {
        let site = Site::standalone(version.server());
        load_codes(&site, KEYS);
        assert_eq!(site.xhash("migrate user:*:*").status, Some(0));
        let bytes = site.ok("MEMORY USAGE xhash:migrate-ledger SAMPLES 0").int();
        assert!((KEYS..=30 * KEYS).contains(&bytes), "{bytes}");

        site.load((0..KEYS).map(|n| format!("DEL user:{n}")));
        assert_eq!(site.xhash("migrate user:*:*").status, Some(3));
        assert!(site.snapshot().is_empty());
    });
}

#[test]
fn a_ttl_too_far_for_a_field_is_remembered() {
    each_site(|site| {
        site.load(["SET u:1:otp a PXAT 9000000000000000", "XHSET u:1 otp b"]);
        site.xhash("migrate u:*:*").check(3, "superseded 1");
        site.ok("DEL u:1");
        site.xhash("migrate u:*:*").check(3, "spent 1");
    });
}

#[test]
fn a_pattern_that_matches_the_ledger_does_not_count_it_as_left_out() {
    each_site(|site| {
        site.ok("SET ann:otp a");
        site.xhash("migrate *:*").check(0, "copied 1");
        site.xhash("orphans *:*").check(0, "with_parent 1");
        (site.xhash("migrate *:* --delete-source")).check(0, "deleted 1, present 1");
    });
}
