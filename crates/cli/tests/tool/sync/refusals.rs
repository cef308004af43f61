//! What `sync` and `diff` will not do.

use xhash_testkit::{Version, compile_library, now_ms, wait_until};

use super::{hosted, hosted_server, load_users, old_source, run, to};
use crate::support::{FAR, Run, Site, process};

#[test]
fn a_target_that_has_matching_hashes_needs_replace() {
    let (source, target) = (old_source(), hosted());
    load_users(&source, 1);
    target.ok("HSET user:theirs a 1");
    for line in ["sync user:*", "sync user:* --follow"] {
        run(&source, line, &target).check_error("such as user:theirs: with --replace");
    }
    run(&source, "sync user:t* --replace", &target).check_error("the source is empty");
    run(&source, "sync * --follow --dry-run", &target).check_usage("--dry-run");
    target.check("KEYS *", r#"["user:theirs"]"#);
}

#[test]
fn the_source_is_no_target_under_any_name() {
    let source = Site::standalone(Version::any().server().config("bind 127.0.0.1 127.0.0.2"));
    load_users(&source, 1);
    let replica = Site::Standalone(source.first().start_replica().into());
    replica.first().catch_up_with(source.first());
    for line in ["sync * --replace", "diff *"] {
        let alias = format!("{line} --to redis://127.0.0.2:{}", source.first().port());
        source.xhash(&alias).check_error("the target is the source");
        run(&replica, line, &source).check_error("the target is the source");
    }
}

#[test]
fn no_value_is_stored_without_its_deadline() {
    let source = old_source();
    load_users(&source, 1);
    if !source.first().version().has_field_expiry() {
        let target = Site::standalone(Version::all()[0].server().without_module());
        run(&source, "sync *", &target).check_error("cannot hold deadlines");
    }
    let Some(version) = Version::native() else {
        return;
    };
    let target = Site::standalone(version.server().without_module());
    source.ok(format!("PEXPIREAT user:0 {FAR}"));
    for denied in ["hpexpireat", "pexpireat"] {
        target.ok(format!("ACL SETUSER half reset on >pw ~* +@all -{denied}"));
        let line = format!("sync * --to redis://half:pw@{}", target.first().address());
        source.xhash(&line).check_error(denied);
        assert_eq!(target.count_keys("*"), 0);
    }
}

#[test]
fn the_sources_password_is_not_sent_to_the_target() {
    let (source, target) = (old_source(), hosted());
    load_users(&source, 1);
    // The target would accept this login, and counts every attempt.
    for site in [&source, &target] {
        site.ok("ACL SETUSER app on >secret ~* &* +@all");
    }
    let port = source.first().port();
    for login in [
        format!("-p {port} --user app"),
        format!("-p {port} --user app -a secret"),
        format!("-u redis://app:secret@127.0.0.1:{port}"),
    ] {
        let mut tool = process(&format!("{login} sync * --replace {}", to(&target)));
        let synced = Run::of(tool.env("REDISCLI_AUTH", "secret").spawn().unwrap());
        assert_eq!(synced.status, Some(0), "{synced:?}");
    }
    let logins = |site: &Site| site.first().client().try_info("cmdstat_auth");
    assert!(logins(&source).is_some() && logins(&target).is_none());
}

#[test]
fn clocks_that_are_apart_are_reported() {
    let source = old_source();
    let dir = source.first().dir();
    let library = compile_library("tests/expiry_stream/stepped_clock.c", dir);
    let target = Site::standalone(hosted_server().env("LD_PRELOAD", library.to_str().unwrap()));
    std::fs::write(target.first().dir().join("an-hour-on"), "").unwrap();
    wait_until("the clock has stepped", || {
        target.ok("TIME").texts()[0].parse::<i64>().unwrap() > now_ms() / 1000 + 3000
    });
    for line in ["sync *", "diff *"] {
        let events = run(&source, line, &target)
            .check(3, "")
            .events("incomplete");
        assert_eq!(events[0]["reason"], "clocks");
    }
}
