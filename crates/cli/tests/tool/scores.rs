//! `convert --scores`: sorted sets whose scores are deadlines, to xsets and back.

use xhash_testkit::{Version, args, each_version, let_fields_expire, now_ms, wait_until};

use crate::support::{FAR, Run, Site, each_cluster, each_site_with, load_sets, spawn};

#[test]
fn every_member_deadline_and_key_ttl_goes_there_and_back() {
    each_site_with("drop-in set:", |site| {
        load_sets(site);
        site.load((0..1100).map(|n| format!("XSADDEX same PXAT {FAR} MEMBERS 1 {n}")));
        site.ok("XHSET hash a 1");
        let before = site.members();
        for (unit, score) in [("seconds", FAR as f64 / 1000.0), ("ms", FAR as f64)] {
            let convert = |to: &str| site.xhash(&format!("convert * --scores {unit} --to {to}"));
            let changes = site.changes();
            convert("zset --dry-run").check(3, "converted 4, sets_left_out 1");
            assert_eq!(site.changes(), changes);
            convert("zset").check(3, "converted 4, sets_left_out 1");
            assert_eq!(site.ok("ZSCORE set:large m0").text().parse(), Ok(score));
            site.check("ZSCORE set:lasting a", r#""inf""#);
            if site.first().version().at_least(7, 0) {
                site.check("PEXPIRETIME set:large", &(FAR + 700).to_string());
            }

            convert("xset").check(3, "converted 4, sets_left_out 1");
            site.check_members(&before);
        }
        (site.xhash("convert set:native --to zset --scores ms --sets --never -1"))
            .check(0, "converted 1");
        site.check("ZCOUNT set:native -1 -1", "600");
    });
}

#[test]
fn a_key_whose_scores_may_not_be_deadlines_is_left_as_it_is() {
    let site = Site::standalone(Version::any().server());
    let soon = now_ms() / 1000 + 1000;
    site.load([
        format!("ZADD good {soon} whole {soon}.2506 fraction inf never 1700000000 past"),
        format!("ZADD milliseconds {soon} a {soon}000 b"),
        format!("ZADD zero 0 a {soon} b"),
        format!("ZADD minus -inf a {soon} b"),
        format!("ZADD huge {soon} a 1e300 b"),
        "ZADD points 10 ann 20 bo".into(),
        "ZADD seen 1700000000 ann 1700000001 bo".into(),
    ]);
    let changes = site.changes();
    (site.xhash("convert * --to xset --scores milliseconds")).check(3, "skipped 7");
    site.xhash("convert * --to xhash --sets").check(0, "");
    let convert = |options: &str| site.xhash(&format!("convert --to xset --scores s {options}"));
    let run = convert("good --max-members 3");
    run.check(3, "skipped 1").check_skipped(&["good too_large"]);
    for dry_run in ["--dry-run", ""] {
        assert_eq!(site.changes(), changes);
        let run = convert(&format!("* --max-members 4 {dry_run}"));
        run.check(3, "converted 1, members_expired 1, skipped 6");
        run.check_skipped(&[
            "huge bad_score",
            "milliseconds bad_score",
            "minus bad_score",
            "points bad_score",
            "seen all_expired",
            "zero bad_score",
        ]);
        assert!(
            run.stdout
                .contains("score 10 is not a Unix time in seconds")
        );
    }
    site.check(
        "XSPEXPIRETIME good MEMBERS 4 whole fraction never past",
        &format!("[{soon}000, {soon}251, -1, -2]"),
    );
    convert("zero --never 0").check(0, "converted 1");
    site.check("XSEXPIRETIME zero MEMBERS 2 a b", &format!("[-1, {soon}]"));
    convert("seen --delete-expired-keys").check(0, "converted 1, members_expired 2");
    site.check("EXISTS seen", "0");
    let run = site.xhash("convert good --to zset --scores s --max-members 2");
    run.check(3, "skipped 1").check_skipped(&["good too_large"]);
}

#[test]
fn a_conversion_that_is_refused_loses_nothing_and_one_that_is_not_is_replicated() {
    each_version(|version| {
        let site = Site::standalone(version.server().module_args("active-expire no"));
        site.ok(format!("ZADD z {FAR} a"));
        site.ok(format!("XSADDEX x PXAT {FAR} MEMBERS 1 a"));
        site.load(["EXPIRE z 5000", "EXPIRE x 5000"]);
        for (key, to, command) in [("z", "xset", "xsaddex"), ("x", "zset", "zadd")] {
            let line = format!("convert {key} --to {to} --scores ms --user half -a pw");
            let dump = site.ok(["DUMP", key]);
            for denied in [command, "pexpireat", "unlink"] {
                site.ok(format!("ACL SETUSER half reset on >pw ~* +@all -{denied}"));
                site.xhash(&line).check(1, "failed 1");
            }
            // Without INFO, the tool does not see that the server is full.
            site.ok("ACL SETUSER half reset on >pw ~* +@all -info");
            site.ok("CONFIG SET maxmemory 1");
            site.xhash(&line).check(1, "failed 1").check_error("OOM");
            site.ok("CONFIG SET maxmemory 0");
            assert_eq!(site.ok(["DUMP", key]), dump);
        }

        let replica = site.first().start_replica();
        site.ok("XSADDEX dead PX 1 MEMBERS 1 a");
        wait_until("it has expired", || site.ok("XSCARD dead").int() == 0);
        (site.xhash("convert x --to zset --scores ms")).check(0, "converted 1");
        (site.xhash("convert z --to xset --scores ms")).check(0, "converted 1");
        assert_eq!(
            site.xhash("convert dead --to zset --scores ms").status,
            Some(0)
        );
        replica.catch_up_with(site.first());
        let mut client = replica.client();
        client.check("XSPEXPIRETIME z MEMBERS 1 a", format!("[{FAR}]"));
        client.check(args!["ZCOUNT", "x", FAR, FAR], "1");
        client.check("EXISTS dead", "0");
        assert!(client.int("TTL x") > 0 && client.int("TTL z") > 0);
    });
}

#[test]
fn a_member_that_expired_before_its_set_became_a_sorted_set_reaches_the_stream() {
    each_version(|version| {
        let settings = "active-expire no expiry-stream x=expired";
        let site = Site::standalone(version.server().module_args(settings));
        site.load(["XSADD x live", "XSADDEX x PX 1 MEMBERS 1 dead"]);
        let_fields_expire();
        (site.xhash("convert x --to zset --scores ms")).check(0, "converted 1");
        site.check("ZCARD x", "1");
        site.first().client().wait_for("XLEN expired", "1");
    });
}

#[test]
fn a_key_in_a_slot_that_is_being_migrated_waits() {
    each_cluster(|site| {
        let Site::Cluster(cluster) = site else {
            unreachable!()
        };
        site.ok(format!("ZADD z {FAR} a"));
        let (slot, from) = (cluster.slot("z"), cluster.owner("z"));
        let to = (from + 1) % 3;
        cluster.open_slot(slot, from, to);
        let child = spawn(site.first(), "convert z --to xset --scores ms --json");
        wait_until("the conversion is held off", || {
            let mut nodes = cluster.nodes.iter();
            nodes.any(|node| node.client().try_info("errorstat_TRYAGAIN").is_some())
        });
        site.check("ZCARD z", "1");
        for node in [to, from] {
            (cluster.nodes[node].client()).ok(format!("CLUSTER SETSLOT {slot} STABLE"));
        }
        assert_eq!(Run::of(child).events("summary")[0]["converted"], 1);
        site.check("XSPEXPIRETIME z MEMBERS 1 a", &format!("[{FAR}]"));
    });
}
