//! What the ledger lets a later run do.

use xhash_testkit::{Version, args, each_version};

use crate::support::{FAR, Site, each_site, field, load_codes};

#[test]
fn a_rerun_revives_nothing_and_overwrites_nothing_newer() {
    each_site(|site| {
        let users = "spent dropped rotated reissued slid renewed changed both mirrored";
        let users = users.split(' ');
        site.load(users.map(|user| format!("SET u:{user}:otp old PXAT {FAR}")));
        site.ok("SET u:ahead:otp old");
        site.ok("XHSET u:ahead otp new");
        (site.xhash("migrate u:*:otp")).check(3, "copied 9, superseded 1");

        let later = FAR + 1000;
        site.load([
            "XHGETDEL u:spent FIELDS 1 otp",
            "DEL u:dropped",
            "XHSET u:rotated otp new",
            "XHDEL u:reissued otp",
            "SET u:reissued:otp new",
            &format!("PEXPIREAT u:slid:otp {later}"),
            "XHDEL u:renewed otp",
            &format!("PEXPIREAT u:renewed:otp {later}"),
            "SET u:changed:otp new",
            "SET u:both:otp flat",
            "XHSET u:both otp new",
            "SET u:mirrored:otp new",
            "XHSET u:mirrored otp new",
            "XHDEL u:ahead otp",
        ]);
        let counts = "copied 1, present 2, skipped 2, spent 3, updated 2";
        let conflicts = ["u:both:otp conflict", "u:renewed:otp conflict"];
        (site.xhash("migrate u:*:otp").check(3, counts)).check_skipped(&conflicts);
        let mut expected = xhash_testkit::Snapshot::default();
        let address = |user| (0, format!("u:{user}").into(), "otp".into());
        for user in ["rotated", "reissued", "changed", "both", "mirrored"] {
            expected.0.insert(address(user), field("new", -1));
        }
        expected.0.insert(address("slid"), field("old", later));
        site.snapshot().assert_same(&expected);

        // Whatever a field held, once it is spent no flat key that has been seen refills it.
        site.load(expected.0.keys().map(|(_, key, _)| args!["DEL", key]));
        let line = "migrate u:*:otp --delete-source";
        (site.xhash(&format!("{line} --delete-superseded"))).check(3, "skipped 2, spent 8");
        (site.xhash(&format!("{line} --delete-spent")))
            .check(3, "deleted 8, skipped 2, spent 8")
            .check_skipped(&conflicts);
        assert_eq!(site.count_keys("u:*"), 2);
        site.check("GET u:both:otp", r#""flat""#);
    });
}

#[test]
fn a_source_that_is_the_only_copy_is_kept_and_named() {
    each_site(|site| {
        site.ok("SET user:1:otp code");
        site.xhash("migrate user:*:*").check(0, "copied 1");
        site.ok("DEL user:1");
        let run = site.xhash("migrate user:*:* --delete-source");
        let events = run.check(3, "spent 1").events("incomplete");
        assert_eq!(events[0]["reason"], "only_copy");
        assert!(events[0]["message"].to_string().contains("user:1:otp"));

        assert_eq!(site.xhash("migrate --forget").status, Some(0));
        (site.xhash("migrate user:*:* --delete-source")).check(0, "copied 1, deleted 1");
        site.check("XHGET user:1 otp", r#""code""#);
    });
}

#[test]
fn a_copy_to_one_parent_does_not_count_for_another() {
    let site = Site::standalone(Version::any().server());
    site.ok("SET otp/7 code");
    (site.xhash("migrate otp/* --separator /  --parent wrong")).check(0, "copied 1");
    (site.xhash("migrate otp/* --parent user:$1 --field otp --delete-source"))
        .check(0, "copied 1, deleted 1");
    site.check("XHGET wrong 7", r#""code""#);
    site.check("XHGET user:7 otp", r#""code""#);
}

#[test]
fn a_promoted_replica_knows_what_was_copied() {
    each_version(|version| {
        let site = Site::standalone(version.server());
        let replica = site.first().start_replica();
        let expected = load_codes(&site, 20);
        site.xhash("migrate user:*:*").check(0, "copied 20");
        replica.catch_up_with(site.first());
        replica.snapshot().assert_same(&expected);

        let promoted = Site::Standalone(Box::new(replica));
        promoted.load(["REPLICAOF NO ONE", "XHDEL user:3 otp"]);
        (promoted.xhash("migrate user:*:*")).check(3, "present 19, spent 1");
    });
}

#[test]
fn a_changed_flat_key_does_not_replace_a_field_that_was_equal() {
    let site = Site::standalone(Version::any().server());
    site.load(["SET u:1:otp a", "XHSET u:1 otp a"]);
    site.xhash("migrate u:*:*").check(0, "present 1");
    site.ok("SET u:1:otp b");
    let run = site.xhash("migrate u:*:* --delete-source");
    assert_eq!(
        run.check(3, "skipped 1").events("skipped")[0]["message"],
        "it has changed since an earlier run, and its field holds no copy that migrate may replace"
    );
    site.check("XHGET u:1 otp", r#""a""#);
}

#[test]
fn a_value_written_to_both_with_different_deadlines_keeps_its_flat_key() {
    let site = Site::standalone(Version::any().server());
    site.ok("SET u:1:otp old");
    site.xhash("migrate u:*:*").check(0, "copied 1");
    site.load(["SET u:1:otp new EX 1000", "XHSET u:1 otp new"]);
    let run = site.xhash("migrate u:*:* --delete-source");
    let events = run.check(3, "superseded 1").events("incomplete");
    assert_eq!(events[0]["reason"], "superseded");
    assert!(events[0]["message"].to_string().contains("u:1:otp"));
    site.check("EXISTS u:1:otp", "1");
}
