//! What `migrate` does with each kind of flat key and parent.

use xhash_testkit::{Version, args, each_version};

use crate::support::{FAR, Site, each_site, field, load_codes, plain};

#[test]
fn values_and_deadlines_arrive_exactly() {
    each_site(|site| {
        // Enough keys for the millisecond to turn while some are read.
        let mut expected = load_codes(site, 1100);
        site.ok(args!["SET", b"user:\xff\0 \n:a:\xfe", b"\0\x80\r\n"]);
        site.ok("SET user:{tag}:name ''");
        site.ok("SADD user:1:friends 2");
        site.ok("SET other:1:otp x");
        expected.0.extend([
            (
                (0, b"user:\xff\0 \n".into(), b"a:\xfe".into()),
                field(b"\0\x80\r\n", -1),
            ),
            ((0, "user:{tag}".into(), "name".into()), field("", -1)),
        ]);

        let before = site.changes();
        (site.xhash("migrate user:*:* --delete-source --dry-run"))
            .check(0, "copied 1102, deleted 1102, not_strings 1");
        assert_eq!(site.changes(), before);

        // The keyspace is changing under SCAN, which may then return a key twice.
        assert_eq!(site.xhash("migrate user:*:*").status, Some(0));
        site.snapshot().assert_same(&expected);
        assert_eq!(site.count_keys("user:*:*"), 1103);

        let before = site.changes();
        (site.xhash("migrate user:*:*")).check(0, "not_strings 1, present 1102");
        assert_eq!(site.changes(), before);

        assert_eq!(
            site.xhash("migrate user:*:* --delete-source").status,
            Some(0)
        );
        assert_eq!(site.count_keys("user:*:*"), 1);
        site.check("GET other:1:otp", r#""x""#);
        assert_eq!(site.xhash("migrate --forget --dry-run").status, Some(0));
        assert!(site.count_keys("xhash:*") > 0);
        assert_eq!(site.xhash("migrate --forget").status, Some(0));
        assert_eq!(site.count_keys("xhash:*"), 0);
        site.snapshot().assert_same(&expected);
    });
}

#[test]
fn a_rerun_revives_nothing_and_overwrites_nothing_newer() {
    each_site(|site| {
        let users = "spent dropped rotated reissued slid renewed changed both mirrored";
        let users = users.split(' ');
        site.load(users.map(|user| format!("SET u:{user}:otp old PXAT {FAR}")));
        site.ok("SET u:ahead:otp old");
        site.ok("XHSET u:ahead otp new");
        (site.xhash("migrate u:*:otp")).check(0, "copied 9, superseded 1");

        let later = FAR + 1;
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
            "SET u:mirrored:otp new EX 1000",
            "XHSET u:mirrored otp new",
            "XHDEL u:ahead otp",
        ]);
        let counts = "copied 1, present 2, skipped 2, spent 2, superseded 1, updated 2";
        let conflicts = ["u:both:otp conflict", "u:renewed:otp conflict"];
        (site.xhash("migrate u:*:otp").check(3, counts)).check_skipped(&conflicts);
        let mut expected = xhash_testkit::Snapshot::default();
        let place = |user| (0, format!("u:{user}").into(), "otp".into());
        for user in ["rotated", "reissued", "changed", "both", "mirrored"] {
            expected.0.insert(place(user), field("new", -1));
        }
        expected.0.insert(place("slid"), field("old", later));
        site.snapshot().assert_same(&expected);

        // Whatever a field held, once it is spent no flat key that has been seen refills it.
        site.load(expected.0.keys().map(|(_, key, _)| args!["DEL", key]));
        let counts = "deleted 7, skipped 2, spent 7, superseded 1";
        (site
            .xhash("migrate u:*:otp --delete-source")
            .check(3, counts))
        .check_skipped(&conflicts);
        site.check("EXISTS u:ahead:otp", "1");
        (site.xhash("migrate u:*:otp --delete-source --delete-superseded"))
            .check(3, "deleted 1, skipped 2, superseded 1");
        assert_eq!(site.count_keys("u:*"), 2);
        site.check("GET u:both:otp", r#""flat""#);
    });
}

#[test]
fn awkward_parents_are_skipped_unless_a_flag_allows_them() {
    each_site(|site| {
        site.load([
            &format!("SET u:native:otp 1 PXAT {FAR}"),
            "HSET u:native name ann",
            &format!("PEXPIREAT u:native {FAR}"),
            "SET u:list:otp 2",
            "RPUSH u:list x",
            &format!("SET u:short:otp 3 PXAT {}", FAR + 1),
            &format!("SET u:short:fits 4 PXAT {FAR}"),
            "SET u:short:lasting 5",
            "XHSET u:short name bob",
            &format!("PEXPIREAT u:short {FAR}"),
            &format!("SET u:far:otp 6 PXAT {}", 1i64 << 46),
        ]);
        let run = site.xhash("migrate u:*:* --delete-source");
        run.check(3, "copied 1, deleted 1, skipped 5")
            .check_skipped(&[
                "u:far:otp deadline_too_far",
                "u:list:otp wrong_type",
                "u:native:otp native_parent",
                "u:short:lasting parent_ttl",
                "u:short:otp parent_ttl",
            ]);
        assert_eq!(site.count_keys("u:*:*"), 5);

        let allow = "migrate u:*:* --convert-parents --allow-parent-ttl";
        (site.xhash(&format!("{allow} --dry-run"))).check(3, "copied 3, skipped 2");
        site.check("TYPE u:native", "hash");
        site.xhash(allow).check(3, "copied 3, skipped 2");
        site.check("XHMGET u:native name otp", r#"["ann", "1"]"#);
        site.check("XHMGET u:short otp fits lasting", r#"["3", "4", "5"]"#);
        assert!(site.ok("PTTL u:native").int() > 0);
        assert!(site.ok("PTTL u:short").int() > 0);
    });
}

#[test]
fn a_copy_to_one_parent_does_not_count_for_another() {
    let site = Site::lone(Version::any().server());
    site.ok("SET otp/7 code");
    (site.xhash("migrate otp/* --separator /  --parent wrong")).check(0, "copied 1");
    (site.xhash("migrate otp/* --parent user:$1 --field otp --delete-source"))
        .check(0, "copied 1, deleted 1");
    site.check("XHGET wrong 7", r#""code""#);
    site.check("XHGET user:7 otp", r#""code""#);
}

#[test]
fn a_refused_write_loses_nothing() {
    each_version(|version| {
        let site = Site::lone(version.server());
        let expected = load_codes(&site, 5);
        for denied in ["xhsetex", "hset"] {
            site.ok(format!("ACL SETUSER half reset on >pw ~* +@all -{denied}"));
            let run = site.xhash("--user half -a pw migrate user:*:* --delete-source");
            run.check_error("at key user:4:otp or one sent with it");
            assert!(site.snapshot().is_empty());
        }
        site.ok("CONFIG SET maxmemory 1");
        (site.xhash("migrate user:*:* --delete-source")).check_error("OOM");
        site.ok("CONFIG SET maxmemory 0");

        (site.xhash("migrate user:*:* --delete-source")).check(0, "copied 5, deleted 5");
        site.snapshot().assert_same(&expected);
    });
}

#[test]
fn a_promoted_replica_knows_what_was_copied() {
    each_version(|version| {
        let site = Site::lone(version.server());
        let replica = site.first().start_replica();
        let expected = load_codes(&site, 20);
        site.xhash("migrate user:*:*").check(0, "copied 20");
        replica.catch_up_with(site.first());
        replica.snapshot().assert_same(&expected);

        let promoted = Site::Lone(Box::new(replica));
        promoted.load(["REPLICAOF NO ONE", "XHDEL user:3 otp"]);
        (promoted.xhash("migrate user:*:*")).check(0, "present 19, spent 1");
    });
}

#[test]
fn people_get_a_summary_and_escaped_names() {
    let site = Site::lone(Version::any().server());
    site.load([args!["SET", "u:\x1b[2J:a", 1], args!["SET", "u:\x1b[2J", 1]]);
    site.ok("SET u:1:a 1");
    let run = plain(site.first(), "migrate u:*:* --dry-run");
    assert_eq!(run.stdout, "dry run: copied 1, skipped 1\n");
    let skipped = r#"skipped "u:\x1b[2J:a": "u:\x1b[2J" is not a hash"#;
    assert_eq!((run.status, run.stderr.trim_end()), (Some(3), skipped));

    site.xhash("migrate u:*").check_error("same parent");
    assert_eq!(site.xhash("migrate").status, Some(2));
    let bare = Site::lone(Version::any().server().without_module());
    bare.xhash("migrate u:*:*").check_error("not loaded");
}
