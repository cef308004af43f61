//! `xhash flatten`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use xhash_testkit::{Version, args, each_version, wait_until};

use crate::support::{
    FAR, Run, Site, documented_acl, each_cluster, each_site, each_site_with, load_codes, signal,
    spawn,
};

/// Asserts a flat key's value and the time at which it expires, by way of a field made from it.
#[track_caller]
fn check_flat_key(site: &Site, key: &str, value: &str, deadline: i64) {
    let run = site.xhash(&format!("migrate {key} --parent seen --field {key}"));
    assert_eq!(run.status, Some(0), "{run:?}");
    site.check(["XHGET", "seen", key], &format!("{value:?}"));
    site.check(
        ["XHPEXPIRETIME", "seen", "FIELDS", "1", key],
        &format!("[{deadline}]"),
    );
}

#[test]
fn values_and_deadlines_come_back_exactly() {
    each_site(|site| {
        load_codes(site, 150);
        site.ok(args!["SET", b"user:\xff\0 \n:a:\xfe", b"\0\x80\r\n"]);
        site.load((0..400).map(|n| format!("SET user:{{large}}:{n} ''")));
        let migrate = || {
            assert_eq!(
                site.xhash("migrate user:*:* --delete-source").status,
                Some(0)
            )
        };
        migrate();
        site.load(["XHSET other:1 otp x", "SADD user:set x"]);
        let fields = site.snapshot();

        let before = site.changes();
        (site.xhash("flatten user:* --delete-source --dry-run"))
            .check(0, "copied 551, deleted 551");
        assert_eq!(site.changes(), before);
        assert_eq!(site.xhash("flatten user:*").status, Some(0));
        site.snapshot().assert_same(&fields);
        assert_eq!(site.count_keys("user:*:*"), 551);
        site.check("GET user:7:otp", r#""code7""#);

        assert_eq!(
            site.xhash("flatten user:*:* --delete-source").status,
            Some(0)
        );
        assert_eq!(site.snapshot().len(), 1);

        // Neither ledger takes what the tool deleted for a value that the application spent.
        migrate();
        site.snapshot().assert_same(&fields);
        assert_eq!(site.xhash("flatten user:* --delete-source").status, Some(0));
        assert_eq!(site.count_keys("user:*:*"), 551);
        assert_eq!(site.xhash("migrate --forget").status, Some(0));
        assert_eq!(site.count_keys("*"), 553);
    });
}

#[test]
fn it_takes_the_arguments_that_migrate_took() {
    let site = Site::standalone(Version::any().server());
    for (arguments, flat_key) in [
        ("user:*:otp", "user:7:otp"),
        ("otp:* --parent user:$1 --field otp", "otp:7"),
        ("user:*/otp --separator /", "user:7/otp"),
    ] {
        site.load(["FLUSHALL", "XHSET user:7 name ann"]);
        site.ok(["SET", flat_key, "code"]);
        for command in ["migrate", "flatten"] {
            (site.xhash(&format!("{command} {arguments} --delete-source")))
                .check(0, "copied 1, deleted 1");
        }
        site.check(["GET", flat_key], r#""code""#);
        site.check("XHKEYS user:7", r#"["name"]"#);
    }
    site.xhash("flatten user:?").check_usage("only wildcard");
    (site.xhash("flatten otp:* --parent user --field otp")).check_usage("$1 is in neither");
}

#[test]
fn a_rerun_revives_nothing_and_overwrites_nothing_newer() {
    each_site(|site| {
        let users = ["spent", "rotated", "changed", "both", "ahead", "list"];
        site.load(users.map(|user| format!("XHSET u:{user} otp old")));
        site.load(["SET u:ahead:otp new", "RPUSH u:list:otp x"]);
        let run = site.xhash("flatten u:*");
        (run.check(3, "copied 4, skipped 1, superseded 1"))
            .check_skipped(&["u:list:otp wrong_type"]);

        site.load([
            "DEL u:list",
            "DEL u:spent:otp",
            "SET u:rotated:otp new",
            "XHSET u:changed otp new",
            "XHSET u:both otp field",
            "SET u:both:otp new",
        ]);
        let run = site.xhash("flatten u:* --delete-source --delete-spent");
        run.check(
            3,
            "deleted 3, present 1, skipped 1, spent 1, superseded 1, updated 1",
        )
        .check_skipped(&["u:both:otp conflict"]);
        (site.xhash("flatten u:ahead --delete-source --delete-superseded"))
            .check(0, "deleted 1, superseded 1");
        site.check("EXISTS u:spent:otp", "0");
        for user in ["rotated", "changed", "both", "ahead"] {
            site.check(format!("GET u:{user}:otp"), r#""new""#);
        }
        assert_eq!(site.snapshot().len(), 1);
    });
}

#[test]
fn a_flat_key_that_migrate_left_behind_gives_way_to_its_newer_field() {
    each_site(|site| {
        site.load(["stale", "later", "ahead"].map(|user| format!("SET u:{user}:otp old")));
        site.xhash("migrate u:*:*").check(0, "copied 3");
        site.load(["XHSET u:stale otp new", "SET u:ahead:otp new"]);
        site.xhash("flatten u:*")
            .check(3, "present 1, superseded 1, updated 1");
        site.ok("XHSET u:later otp new");
        site.xhash("flatten u:*")
            .check(3, "present 1, superseded 1, updated 1");
        for user in ["stale", "later", "ahead"] {
            site.check(format!("GET u:{user}:otp"), r#""new""#);
        }
    });
}

#[test]
fn a_code_that_was_spent_as_a_flat_key_is_not_brought_back() {
    each_site(|site| {
        site.load(["SET u:spent:otp 1 EX 600", "SET u:moved:otp 2 EX 600"]);
        site.xhash("migrate u:*:*").check(0, "copied 2");
        site.ok("DEL u:spent:otp");
        (site.xhash("migrate u:*:* --delete-source")).check(0, "deleted 1, present 1");
        (site.xhash("flatten u:*:* --delete-source"))
            .check(3, "copied 1, deleted 1, skipped 1")
            .check_skipped(&["u:spent:otp original_gone"]);
        site.check("EXISTS u:spent:otp", "0");

        assert_eq!(site.xhash("migrate --forget").status, Some(0));
        site.xhash("flatten u:*:*").check(0, "copied 1");
    });
}

#[test]
fn the_newest_write_wins_after_a_run_in_each_direction() {
    each_site(|site| {
        site.ok("SET u:1:mfa on");
        site.xhash("migrate u:*:*").check(0, "copied 1");
        site.ok("XHSET u:1 mfa off");
        site.xhash("flatten u:*:*").check(0, "updated 1");
        site.ok("SET u:1:mfa on");
        site.xhash("migrate u:*:*").check(0, "updated 1");
        site.check("XHGET u:1 mfa", r#""on""#);

        site.ok("XHSET u:1 mfa off");
        (site.xhash("migrate u:*:* --delete-source")).check(0, "deleted 1, present 1");
        site.check("XHGET u:1 mfa", r#""off""#);
    });
}

#[test]
fn a_field_whose_flat_key_cannot_be_told_is_kept() {
    let site = Site::standalone(Version::any().server());
    site.load(["SET rl:login:2001:db8::1 5", "SET rl:login:ann 6"]);
    let arguments = "rl:*:* --parent limits --field $2:$1 --delete-source";
    (site.xhash(&format!("migrate {arguments}"))).check(0, "copied 2, deleted 2");
    (site.xhash(&format!("flatten {arguments}")))
        .check(3, "copied 1, deleted 1, skipped 1")
        .check_skipped(&["limits ambiguous_name"]);
    site.check("KEYS rl:*", r#"["rl:login:ann"]"#);
    site.check("XHKEYS limits", r#"["2001:db8::1:login"]"#);
}

#[test]
fn a_clients_key_ttl_limits_the_flat_keys_and_a_followed_one_does_not() {
    each_site_with("key-ttl-follows u:", |site| {
        site.ok(format!("XHSETEX u:followed PXAT {FAR} FIELDS 1 otp a"));
        site.check("XHTTLFOLLOWS u:followed", "1");
        site.ok(format!("XHSETEX u:own PXAT {} FIELDS 1 early b", FAR - 1));
        site.ok(format!("XHSETEX u:own PXAT {} FIELDS 1 late c", FAR + 1));
        site.ok("XHSET u:own lasting d");
        site.ok(format!("PEXPIREAT u:own {FAR}"));
        site.load([
            "XHSET u:mixed name e",
            "XHSETEX u:mixed EX 1000 FIELDS 1 otp f",
        ]);
        (site.xhash("flatten u:* --delete-source")).check(0, "copied 6, deleted 6");
        check_flat_key(site, "u:followed:otp", "a", FAR);
        check_flat_key(site, "u:own:early", "b", FAR - 1);
        check_flat_key(site, "u:own:late", "c", FAR);
        check_flat_key(site, "u:own:lasting", "d", FAR);
        check_flat_key(site, "u:mixed:name", "e", -1);
    });
}

#[test]
fn under_drop_in_native_hashes_are_flattened_on_request() {
    each_site_with("drop-in *", |site| {
        site.ok(format!("XHSETEX u:x PXAT {FAR} FIELDS 1 f a"));
        site.load(["HSET u:n f b", "HSET u:timed f c"]);
        (site.xhash("flatten * --delete-source --dry-run"))
            .check(3, "copied 1, deleted 1, native_hashes_left_out 2");
        site.ok(format!("HPEXPIREAT u:timed {FAR} FIELDS 1 f"));
        (site.xhash("flatten * --include-native")).check(0, "copied 3");
        (site.xhash("flatten * --include-native --delete-source")).check(0, "deleted 3, present 3");
        assert_eq!(site.count_keys("u:*"), 3);
        check_flat_key(site, "u:x:f", "a", FAR);
        check_flat_key(site, "u:n:f", "b", -1);
        check_flat_key(site, "u:timed:f", "c", FAR);
    });
}

#[test]
fn a_refused_write_loses_nothing_and_the_documented_rule_is_enough() {
    assert!(
        include_str!("../../../../docs/acl.md").contains("`flatten` also needs `+set +xhstrlen`")
    );
    each_version(|version| {
        let site = Site::standalone(version.server());
        site.ok(format!("XHSETEX user:1 PXAT {FAR} FIELDS 1 otp a"));
        site.ok(documented_acl(&site));
        site.ok("ACL SETUSER mover +xhstrlen -set");
        let line = "--user mover -a secret flatten user:* --delete-source";
        site.xhash(line).check(1, "failed 1");
        site.ok("ACL SETUSER mover +set");
        site.xhash(line).check(0, "copied 1, deleted 1");
        check_flat_key(&site, "user:1:otp", "a", FAR);
    });
}

#[test]
fn a_field_that_changes_while_it_is_copied_to_another_node_wins() {
    each_cluster(|site| {
        let Site::Cluster(cluster) = site else {
            panic!("not a cluster");
        };
        for (prefix, meanwhile, counts, value) in [
            ("set", "XHSET {} otp new", "copied 1, deleted 1", r#""new""#),
            ("spent", "XHDEL {} otp", "gone 1", "nil"),
        ] {
            let mut names = (0..).map(|n| (format!("{prefix}:{n}"), format!("{prefix}:{n}:otp")));
            let apart = |(a, b): &(String, String)| cluster.owner(a) != cluster.owner(b);
            let (parent, flat_key) = names.find(apart).unwrap();
            site.ok(["XHSET", &parent, "otp", "old"]);

            // The tool waits at this gate once it has read the field.
            let mut gate = cluster.nodes[cluster.owner(&flat_key)].client();
            gate.ok("CLIENT PAUSE 600000 WRITE");
            let child = spawn(
                site.first(),
                &format!("flatten {parent} --delete-source --json"),
            );
            gate.wait_for_info("blocked_clients", 1);
            site.ok(meanwhile.replace("{}", &parent));
            gate.ok("CLIENT UNPAUSE");

            Run::of(child).check(0, counts);
            site.check(["GET", &flat_key], value);
            site.check(["EXISTS", &parent], "0");
        }
    });
}

#[test]
fn no_write_is_lost_beside_live_writers() {
    const USERS: usize = 50;
    each_site(|site| {
        // Old code writes the fields `a`; new code writes the flat keys `b`.
        let write = |round: usize| {
            site.load((0..USERS).flat_map(|n| {
                [
                    format!("XHSET user:{n} a {round}"),
                    format!("SET user:{n}:b {round}"),
                ]
            }));
        };
        write(0);
        site.load((0..USERS).map(|n| format!("XHSET user:{n} b stale")));

        let done = AtomicBool::new(false);
        let last_round = std::thread::scope(|scope| {
            let writer = scope.spawn(|| {
                (1..).find(|&round| {
                    write(round);
                    done.load(Relaxed)
                })
            });
            let start = |_| spawn(site.first(), "flatten user:* --delete-source");
            let runs = Vec::from_iter((0..3).flat_map(|_| [1, 2].map(start).map(Run::of)));
            done.store(true, Relaxed);
            for run in runs {
                assert!(matches!(run.status, Some(0 | 3)), "{run:?}");
            }
            writer.join().unwrap().unwrap()
        });

        let run = site.xhash("flatten user:* --delete-source --delete-superseded");
        assert_eq!(run.status, Some(0), "{run:?}");
        assert!(site.snapshot().is_empty());
        for key in (0..USERS).flat_map(|n| [format!("user:{n}:a"), format!("user:{n}:b")]) {
            site.check(["GET", &key], &format!(r#""{last_round}""#));
        }
    });
}

#[test]
fn one_large_hash_is_paced_and_survives_ctrl_c_and_a_lost_connection() {
    const FIELDS: usize = 600;
    let site = Site::standalone(Version::any().server());
    site.load((0..FIELDS).map(|n| format!("XHSET u:1 {n} v")));
    let flat_keys = || site.count_keys("u:1:*");
    let start = |rate: u32| {
        let before = flat_keys();
        let line = format!("flatten u:1 --delete-source --json --rate {rate}");
        let child = spawn(site.first(), &line);
        wait_until("the run has begun", || flat_keys() > before);
        child
    };

    let child = start(10);
    signal(&child, "INT");
    let run = Run::of(child);
    let done = flat_keys();
    assert!(done < FIELDS);
    run.check(128 + 2, &format!("copied {done}, deleted {done}"));

    let child = start(300);
    site.ok("CLIENT KILL TYPE normal");
    assert_eq!(Run::of(child).status, Some(0));
    assert_eq!((flat_keys(), site.snapshot().len()), (FIELDS, 0));
}
