//! Finding and following the primary through Sentinel.

use xhash_testkit::{SentinelGroup, Version, each_version, wait_until};

use crate::support::{HeldMigration, Run, Site, feed, plain, process, spawn, xhash};

const GROUP: &str = "--sentinel main";

/// Lends one node of the group as a site.
fn on_node<T>(group: &mut SentinelGroup, index: usize, work: impl FnOnce(&Site) -> T) -> T {
    let site = Site::Standalone(Box::new(group.nodes.remove(index)));
    let result = work(&site);
    if let Site::Standalone(server) = site {
        group.nodes.insert(index, *server);
    }
    result
}

#[test]
fn a_migration_follows_a_failover() {
    let mut old_primary_dies = false;
    each_version(|version| {
        let mut group = version.server().start_sentinel_group(1);
        let expected = on_node(&mut group, 0, HeldMigration::load);
        group.nodes[1].catch_up_with(&group.nodes[0]);
        let port = group.sentinel.port();
        let migration = on_node(&mut group, 0, |site| {
            let line = |line: &str| format!("-p {port} {GROUP} {line}");
            HeldMigration::start(site, |words| process(&line(words)).spawn().unwrap())
        });
        // If it lives, it goes on taking writes, and those are lost.
        if old_primary_dies {
            group.nodes[0].kill();
        }
        old_primary_dies = !old_primary_dies;
        group.fail_over();
        migration
            .finish()
            .check_resumed(&["takeover", "starting_again"]);
        on_node(&mut group, 1, |site| {
            site.snapshot().assert_same(&expected);
            assert_eq!(site.count_keys("user:*:otp"), 0);
        });
    });
}

#[test]
fn an_import_follows_a_failover_and_says_that_writes_may_be_lost() {
    let mut group = Version::any().server().start_sentinel_group(1);
    let mut import = spawn(&group.sentinel, &format!("import --json {GROUP}"));
    feed(&mut import, 0);
    group.nodes[1].client().wait_for("DBSIZE", "1000");
    group.nodes[0].kill();
    group.fail_over();
    feed(&mut import, 1);
    Run::of(import).check_resumed(&["takeover", "failover"]);
    group.nodes[1].client().check("DBSIZE", "2000");
}

#[test]
fn another_sentinel_is_asked_when_the_first_is_gone() {
    let mut group = Version::any().server().start_sentinel_group(0);
    let monitor = format!(
        "sentinel monitor main 127.0.0.1 {} 2",
        group.nodes[0].port()
    );
    let _peer = Version::any().server().sentinel().config(monitor).start();
    wait_until("the Sentinels have met", || {
        !group
            .sentinel
            .client()
            .ok("SENTINEL SENTINELS main")
            .items()
            .is_empty()
    });
    let mut import = spawn(&group.sentinel, &format!("import --json {GROUP}"));
    feed(&mut import, 0);
    let mut primary = group.nodes[0].client();
    primary.wait_for("DBSIZE", "1000");
    group.sentinel.kill();
    primary.ok("CLIENT KILL TYPE normal");
    feed(&mut import, 1);
    Run::of(import).check_resumed(&["reconnected"]);
    primary.check("DBSIZE", "2000");
}

#[test]
fn passwords_and_mistakes() {
    each_version(|version| {
        let group = version.server().without_module().start_sentinel_group(0);
        let (sentinel, primary) = (&group.sentinel, &group.nodes[0]);
        let orphans = |options: &str| xhash(sentinel, &format!("orphans a:*:* -n 2 {options}"));
        plain(primary, "orphans a:*:* --sentinel main").check_error("is not a Sentinel");
        (primary.client()).load(["SELECT 2", "SET a:1:b x", "CONFIG SET requirepass secret"]);

        for options in ["", "-a secret"] {
            orphans(options).check_error("name a group with --sentinel (it watches main)");
        }
        orphans("--sentinel other").check_error("no group named other (it watches main)");
        orphans(GROUP).check_error("give it with -a");
        let login = format!("{GROUP} -a secret");
        orphans(&login).check(0, "orphans 1");

        let mut admin = sentinel.client();
        admin.ok("ACL SETUSER default >secret");
        orphans(&login).check(0, "orphans 1");
        admin.ok("ACL SETUSER default resetpass >other");
        orphans(&login).check_error("--sentinel-pass");
        orphans(&format!("{login} --sentinel-pass other")).check(0, "orphans 1");
        admin.ok("ACL SETUSER ann on >hers +sentinel");
        orphans(&format!("{login} --sentinel-user ann --sentinel-pass hers")).check(0, "orphans 1");
    });
}
