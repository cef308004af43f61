//! Status 0 means that the target has all that matched.

use std::io::Write;

use xhash_testkit::{SentinelGroup, Version, each_version, wait_until};

use super::follower::Follower;
use super::{assert_same, hosted, hosted_server, load_users, old_source, run, to};
use crate::support::{FAR, Run, Site, import, plain, process, spawn};

fn reasons(run: &Run, kind: &str) -> Vec<String> {
    let events = run.events(kind).into_iter();
    events
        .map(|event| event["reason"].as_str().unwrap().into())
        .collect()
}

#[test]
fn other_types_and_other_databases_are_named() {
    let (source, target) = (old_source(), old_source());
    source.load(["XHSET user:1 a 1", "SET text x"]);
    source.first().client().load(["SELECT 2", "XHSET far a 1"]);
    for line in ["sync *", "diff *"] {
        let ran = run(&source, line, &target);
        assert_eq!(ran.status, Some(3));
        assert!(ran.stdout.contains("text: this key is left out"), "{ran:?}");
        assert!(ran.stdout.contains("far: it matches, and is in database 2"));
    }
    run(&source, "diff user:*", &target).check(0, "keys 1");
    let exported = source.xhash("export --dry-run");
    exported.check(3, "fields 1, keys 1");
    assert_eq!(reasons(&exported, "incomplete"), ["other_databases"]);
    let chosen = source.xhash("export -n 0 --dry-run");
    chosen.check(0, "fields 1, keys 1");
    assert_eq!(reasons(&chosen, "warning"), ["other_databases"]);
    (source.first().client()).load(["SELECT 2", "SET user:far x"]);
    run(&source, "diff user:*", &target).check(3, "keys 1");
    run(&source, "diff user:* -n 0", &target).check(0, "keys 1");
    (source.xhash("export user:* --dry-run")).check(0, "fields 1, keys 1");
    (source.first().client()).load(["SELECT 2", "DEL user:far"]);

    let follower = Follower::start(&source, "user:* --replace", &target);
    source.ok("SET user:late x");
    follower.interrupt();
    assert_eq!(follower.wait_for_exit().status, Some(3));
}

#[test]
fn a_uri_of_any_form_can_choose_database_0() {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("0");
    let config = format!("unixsocket {}", socket.display());
    let local = Version::any().server().config(&config).start();
    (local.client()).load(["XHSET near a 1", "SELECT 2", "XHSET far a 1"]);
    let tcp = format!("redis://{}", local.address());
    let unix = format!("unix://{}", socket.display());
    for (uri, status) in [
        (format!("{tcp}/"), 3),
        (format!("{tcp}/0"), 0),
        (format!("{tcp}/0?protocol=resp2"), 0),
        (format!("{unix}?db=0"), 0),
        (unix, 3),
    ] {
        let mut export = process(&format!("-u {uri} export --dry-run --json"));
        Run::of(export.spawn().unwrap()).check(status, "fields 1, keys 1");
    }
}

#[test]
fn an_export_that_may_not_look_at_other_databases_is_not_cut_short() {
    let (source, target) = (old_source(), old_source());
    source.load(["XHSET near a 1", "ACL SETUSER one on >pw ~* +@all -select"]);
    source.first().client().load(["SELECT 2", "XHSET far a 1"]);
    let exported = plain(source.first(), "--user one -a pw export");
    assert_eq!(exported.status, Some(3));
    assert!(
        exported
            .stderr
            .contains("cannot tell if keys of database 2")
    );
    import(target.first(), "", exported.stdout).check(0, "imported 1");
}

#[test]
fn without_the_option_only_the_sets_that_the_run_made_are_changed() {
    let (source, target) = (old_source(), old_source());
    source.load([
        "SADD same a",
        "SADD other a",
        "XHSET hash f v",
        "XSADD new a",
        "XSADD short a",
    ]);
    source.load((0..700).map(|n| format!("SADD large {n}")));
    target.load([
        "SADD same a",
        "SADD other b",
        "SADD hash a",
        "SADD theirs a",
        "SADD large x",
    ]);
    let mut expected = target.members();
    let follower = Follower::start(&source, "* --replace", &target);
    source.load(["XSADD new b", "XSREM new a", "DEL short"]);
    follower.interrupt();
    let conflicts = ["hash", "large", "other", "theirs"].map(|key| format!("{key} conflict"));
    let ran = follower.wait_for_exit();
    assert_eq!(ran.status, Some(3));
    ran.check_skipped(&conflicts.each_ref().map(String::as_str));
    expected.extend(source.members().into_iter().filter(|it| it.0.0 == b"new"));
    target.check_members(&expected);

    // Sets on the source do not make it right to delete all of the target's hashes.
    source.ok("DEL hash");
    target.ok("HSET kept f v");
    run(&source, "sync * --replace", &target).check_error("empty of hashes");
}

#[test]
fn a_user_without_rights_to_sets_still_gets_the_hashes() {
    for denied in ["-xsscan", "-xsaddex"] {
        let (source, target) = (old_source(), old_source());
        source.load(["XHSET h f v", "XSADD s a"]);
        for site in [&source, &target] {
            site.ok(format!("ACL SETUSER old on >pw ~* +@all {denied}"));
        }
        let to = format!("--to redis://old:pw@{}", target.first().address());
        let ran = source.xhash(&format!("--user old -a pw sync * {to}"));
        assert_eq!(ran.status, Some(3), "{ran:?}");
        target.check("KEYS *", r#"["h"]"#);
    }
}

#[test]
fn a_swap_of_databases_on_either_side_compares_all_keys_again() {
    each_version(|version| {
        let [source, target] = [(); 2].map(|()| Site::standalone(version.server()));
        source.ok("XHSET user:1 a old");
        (source.first().client()).load(["SELECT 1", "XHSET user:1 a new"]);
        let mut follower = Follower::start(&source, "*", &target);
        for site in [&source, &target] {
            site.ok("SWAPDB 0 1");
            follower.wait_for("starting_over");
            follower.wait_for("caught_up");
            target.check("XHGET user:1 a", r#""new""#);
        }
        follower.unaware_of(|| source.load(["SWAPDB 0 2", "XHSET user:1 b 1", "DEL user:1"]));
        follower.wait_for_exit().check_error("the source is empty");
        target.check("XHGET user:1 a", r#""new""#);
    });
}

#[test]
fn a_target_that_closes_idle_connections_and_has_no_client_command_takes_one_pass() {
    let config = "timeout 1\nrename-command CLIENT ''\nrename-command CONFIG ''";
    let (source, target) = (
        old_source(),
        Site::standalone(hosted_server().config(config)),
    );
    load_users(&source, 300);
    let ran = run(&source, "sync * --rate 100", &target);
    ran.check(0, "fields_written 300, keys 300");
    assert_same(&source, &target);
}

#[test]
fn no_key_is_stored_without_its_ttl() {
    let source = old_source();
    source.load(["XHSET h f v".into(), format!("PEXPIREAT h {FAR}")]);
    each_version(|version| {
        let target = Site::standalone(version.server());
        target.ok("ACL SETUSER half on >pw ~* +@all -pexpireat");
        let to = format!("--to redis://half:pw@{}", target.first().address());
        source.xhash(&format!("sync * {to}")).check(1, "failed 1");
        assert_eq!(target.count_keys("*"), 0);
    });
}

#[test]
fn a_server_with_member_deadlines_of_its_own_is_reported() {
    let server = Version::all()[0].server().without_module();
    let source = Site::standalone(server.config("rename-command SPOP SPEXPIRETIME"));
    source.ok("SADD tags a");
    for ran in [
        run(&source, "sync *", &hosted()),
        source.xhash("export --include-native --dry-run"),
    ] {
        assert_eq!(ran.status, Some(3));
        assert_eq!(reasons(&ran, "incomplete"), ["member_expiry"]);
    }
}

#[test]
fn an_address_in_the_wrong_place_is_not_repeated_with_its_password() {
    let source = old_source();
    let address = format!("redis://:hunter2@{}", source.first().address());
    for command in ["diff *", "sync *", "import", "export"] {
        let ran = plain(source.first(), &format!("{command} {address}"));
        assert_ne!(ran.status, Some(0));
        assert!(
            ran.stderr.contains("redis://") && !ran.stderr.contains("hunter2"),
            "{ran:?}"
        );
    }
}

#[test]
fn a_replica_whose_link_is_down_is_no_source() {
    let (mut primary, target) = (old_source(), hosted());
    load_users(&primary, 2);
    let replica = Site::Standalone(primary.first().start_replica().into());
    replica.first().catch_up_with(primary.first());
    let follower = Follower::start(&replica, "* --timeout 1", &target);
    target.ok("HSET user:newer a 1");
    let Site::Standalone(server) = &mut primary else {
        unreachable!()
    };
    server.kill();
    wait_until("the link is down", || {
        replica.first().client().info("master_link_status") == "down"
    });
    follower.wait_for_exit().check_error("link");
    for line in ["sync * --replace", "diff *"] {
        replica
            .xhash(&format!("{line} --timeout 1 {}", to(&target)))
            .check_error("link");
    }
    replica.xhash("export --timeout 1").check_error("link");
    assert_eq!(target.count_keys("*"), 3);
}

#[test]
fn a_target_behind_sentinels_is_followed_through_a_failover() {
    let (source, group) = (
        old_source(),
        Version::any().server().start_sentinel_group(1),
    );
    load_users(&source, 2);
    let to = format!(
        "--to redis://{} --to-sentinel {}",
        group.sentinel.address(),
        SentinelGroup::NAME
    );
    let mut follower = Follower::on(source.first(), &format!("sync * --follow {to}"));
    group.nodes[1].catch_up_with(&group.nodes[0]);
    let primary = &group.nodes[group.fail_over()];
    source.ok("XHSET user:2 otp 3");
    follower.wait_for("starting_over");
    follower.wait_for("caught_up");
    follower.finish();
    primary.snapshot().assert_same(&source.snapshot());
}

#[test]
fn a_database_that_is_swapped_into_the_target_keeps_its_keys() {
    let (source, target) = (old_source(), hosted());
    load_users(&source, 3);
    (target.first().client()).load(["SELECT 1", "HSET user:0 theirs 1"]);
    let follower = Follower::start(&source, "*", &target);
    follower.unaware_of(|| {
        target.ok("SWAPDB 0 1");
        source.ok("XHSET user:0 name ann");
    });
    follower.wait_for_exit().check_error("--replace");
    target.check("HGETALL user:0", r#"["theirs", "1"]"#);
}

#[test]
fn a_swap_of_databases_makes_an_import_incomplete() {
    let site = old_source();
    let mut tool = spawn(site.first(), "import --rate 10 --json");
    let mut input = tool.stdin.take().unwrap();
    writeln!(input, r#"{{"key":"k","field":"f","value":"v"}}"#).unwrap();
    wait_until("the field is in", || site.count_keys("*") == 1);
    site.ok("SWAPDB 0 1");
    drop(input);
    assert_eq!(
        reasons(Run::of(tool).check(3, "imported 1"), "incomplete"),
        ["swapped"]
    );
}

#[test]
fn a_copy_that_a_failover_would_lose_is_not_whole() {
    let (source, target) = (old_source(), Site::standalone(Version::any().server()));
    let replica = target.first().start_replica();
    replica.catch_up_with(target.first());
    source.ok("XHSET h f v");
    let line = r#"{"key":"k","field":"f","value":"v"}"#;
    let both = |options: &str| {
        let synced = run(&source, &format!("sync h --replace {options}"), &target);
        [synced, import(target.first(), options, line)]
    };

    replica.client().ok("CLIENT PAUSE 600000 WRITE");
    for ran in both("-t 1") {
        assert_eq!(ran.status, Some(3));
        assert_eq!(reasons(&ran, "incomplete"), ["unreplicated"]);
    }
    replica.client().ok("CLIENT UNPAUSE");
    assert_eq!(both("").map(|ran| ran.status), [Some(0); 2]);
    replica.client().check("DBSIZE", "2");
}

#[test]
fn a_replica_that_a_sentinel_could_promote_is_waited_for_while_it_is_cut_off() {
    let group = Version::any().server().start_sentinel_group(1);
    (group.nodes[1].client()).load(["CONFIG SET masterauth wrong", "CLIENT KILL TYPE master"]);
    group.nodes[0].client().wait_for_info("connected_slaves", 0);
    let line = r#"{"key":"k","field":"f","value":"v"}"#;
    let ran = import(&group.sentinel, "--sentinel main -t 1", line);
    ran.check(3, "imported 1");
    assert_eq!(reasons(&ran, "incomplete"), ["unreplicated"]);
}

#[test]
fn a_target_whose_info_shows_no_maxmemory_works_with_a_warning() {
    // This server's INFO lacks the whole section, since another command answers to that name.
    let config = "rename-command INFO ''\nrename-command ECHO INFO";
    let target = Site::standalone(hosted_server().config(config));
    let source = old_source();
    load_users(&source, 3);
    let ran = run(&source, "sync *", &target);
    let warnings = ran.check(0, "fields_written 3, keys 3").events("warning");
    let says_so = |it: &&serde_json::Value| it["message"].to_string().contains("no maxmemory");
    assert_eq!(warnings.iter().filter(says_so).count(), 1, "{ran:?}");
    assert_eq!(target.count_keys("user:*"), 3);
}
