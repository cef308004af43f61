//! What `migrate` does with each kind of flat key and parent.

use xhash_testkit::{Version, args, each_version, each_version_where};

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
            "SET u:mirrored:otp new",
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
            run.check(1, "failed 5").check_error("at key user:0:otp: ");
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

    site.xhash("migrate u:*").check_usage("same parent");
    assert_eq!(site.xhash("migrate").status, Some(2));
    let bare = Site::lone(Version::any().server().without_module());
    bare.xhash("migrate u:*:*").check_error("not loaded");
}

#[test]
fn the_same_value_with_another_deadline_keeps_its_source() {
    each_site(|site| {
        site.load([
            format!("SET u:lasting:otp 1 PXAT {FAR}"),
            "XHSET u:lasting otp 1".into(),
            format!("SET u:shorter:otp 1 PXAT {FAR}"),
            format!("XHSETEX u:shorter PXAT {} FIELDS 1 otp 1", FAR - 1),
            format!("SET u:equal:otp 1 PXAT {FAR}"),
            format!("XHSETEX u:equal PXAT {FAR} FIELDS 1 otp 1"),
            "SET u:cut:otp 1".into(),
            "XHSET u:cut otp 1".into(),
            format!("PEXPIREAT u:cut {FAR}"),
        ]);
        let before = site.snapshot();
        let run = site.xhash("migrate u:*:otp --delete-source");
        run.check(3, "deleted 1, present 1, skipped 1, superseded 2");
        run.check_skipped(&["u:cut:otp parent_ttl"]);
        assert_eq!(site.count_keys("u:*:otp"), 3);
        (site.xhash("migrate u:*:otp --delete-source --delete-superseded --allow-parent-ttl"))
            .check(0, "deleted 3, present 1, superseded 2");
        site.snapshot().assert_same(&before);
    });
}

#[test]
fn a_changed_source_does_not_replace_a_field_that_was_equal() {
    let site = Site::lone(Version::any().server());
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
fn a_parent_is_converted_even_if_nothing_is_written() {
    each_site(|site| {
        site.load([
            "SET u:1:otp a",
            "HSET u:1 otp a",
            "SET u:2:otp a",
            "HSET u:2 otp b",
        ]);
        let line = "migrate u:*:* --convert-parents --delete-source --delete-superseded";
        let counts = "deleted 2, present 1, superseded 1";
        site.xhash(&format!("{line} --dry-run")).check(0, counts);
        site.check("TYPE u:1", "hash");
        site.xhash(line).check(0, counts);
        site.check("XHGET u:1 otp", r#""a""#);
        site.check("XHGET u:2 otp", r#""b""#);
    });
}

#[test]
fn the_deadlines_of_a_native_parent_count() {
    each_version_where(Version::has_field_expiry, |version| {
        let site = Site::lone(version.server());
        site.load(["SET u:1:otp a", &format!("SET u:2:otp a PXAT {FAR}")]);
        for parent in ["u:1", "u:2"] {
            site.ok(format!("HSET {parent} otp a"));
            site.ok(format!("HPEXPIREAT {parent} {FAR} FIELDS 1 otp"));
        }
        let line = "migrate u:*:* --convert-parents --delete-source";
        (site.xhash(line)).check(0, "deleted 1, present 1, superseded 1");
        site.check("KEYS u:*:*", r#"["u:1:otp"]"#);

        if version.is_valkey() {
            site.load(["SET u:3:otp a", "HSET u:3 f v"]);
            site.ok("HPEXPIREAT u:3 99999999999999 FIELDS 1 f");
            (site.xhash(line).check(3, "skipped 1, superseded 1"))
                .check_skipped(&["u:3:otp deadline_too_far"]);
        }
    });
}

#[test]
fn a_deletion_does_not_let_copies_past_maxmemory() {
    each_version(|version| {
        let site = Site::lone(version.server());
        site.load(["SET u:1:otp a", "XHSET u:1 otp a"]);
        site.xhash("migrate u:*:*").check(0, "present 1");
        site.load(["SET u:2:otp b", "CONFIG SET maxmemory 1"]);
        let run = site.xhash("migrate u:*:* --delete-source");
        run.check(1, "deleted 1, failed 1, present 1")
            .check_error("OOM");
        site.check("EXISTS u:2", "0");
    });
}

#[test]
fn what_was_done_beside_an_error_is_counted() {
    each_site(|site| {
        site.load(["SET u:1:a 1 EX 1000", "SET u:2:a 2", "SET u:3:a 3 EX 1000"]);
        site.on_every_node("ACL SETUSER half on >pw ~* +@all -xhset");
        let line = "--user half -a pw migrate u:*:* --delete-source";
        site.xhash(line).check(1, "copied 2, deleted 2, failed 1");

        site.on_every_node("ACL SETUSER half +xhset -unlink");
        site.xhash(line).check(1, "copied 1, failed 1");
        assert_eq!((site.snapshot().len(), site.count_keys("u:*:*")), (3, 1));
    });
}

#[test]
fn the_documented_example_does_what_it_shows() {
    let page = include_str!("../../../../docs/migrating.md");
    let (_, rest) = page
        .split_once("## From flat keys\n\n```console\n")
        .unwrap();
    let (example, _) = rest.split_once("```").unwrap();
    // The time left and the deadline depend on the clock.
    let timeless = |text: &str| -> Vec<String> {
        let is_time = |word: &str| word.trim_end_matches(['m', 's']).parse::<u64>().is_ok();
        let mask = |word: &str| {
            if word.len() > 1 && is_time(word) {
                "TIME"
            } else {
                word
            }
            .into()
        };
        text.split_whitespace().map(mask).collect()
    };
    let server = Version::any().start();
    for step in example.split("$ ").skip(1) {
        let (line, shown) = step.split_once('\n').unwrap();
        let printed = match line.split_once(" -p 6380 ").unwrap() {
            ("redis-cli", command) => format!("{}", server.client().ok(command)),
            ("xhash", arguments) => plain(&server, arguments).stdout,
            _ => panic!("unknown program: {line}"),
        };
        assert_eq!(timeless(&printed), timeless(shown), "{line}");
    }
}

#[test]
fn a_value_written_to_both_with_different_deadlines_keeps_its_source() {
    let site = Site::lone(Version::any().server());
    site.ok("SET u:1:otp old");
    site.xhash("migrate u:*:*").check(0, "copied 1");
    site.load(["SET u:1:otp new EX 1000", "XHSET u:1 otp new"]);
    (site.xhash("migrate u:*:* --delete-source")).check(0, "superseded 1");
    site.check("EXISTS u:1:otp", "1");
}
