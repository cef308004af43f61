//! Commands that write stop short of `maxmemory`, and a full server can still free memory.

use xhash_testkit::{Snapshot, Version, each_version};

use crate::support::{FAR, Run, Site, documented_acl, each_site, field, import, load_codes};

/// Sets `maxmemory` on each node to what it uses now, plus `room`, and lets it evict.
fn leave_room(site: &Site, room: i64, policy: &str) {
    for node in site.nodes() {
        let mut client = node.client();
        let limit = client.info_int("used_memory") + room;
        client.ok(format!("CONFIG SET maxmemory-policy {policy}"));
        client.ok(format!("CONFIG SET maxmemory {limit}"));
    }
}

#[track_caller]
fn check_none_evicted(site: &Site) {
    for node in site.nodes() {
        assert_eq!(node.client().info_int("evicted_keys"), 0);
    }
}

#[track_caller]
fn check_stopped(site: &Site, run: &Run) {
    run.check_error("stopped short of maxmemory");
    check_none_evicted(site);
}

/// Sets 3 MB of flat keys for each node, and returns the fields that they should become.
/// The values cannot be packed, so they take as much memory in either form.
fn load_tokens(site: &Site) -> Snapshot {
    let count = 600 * site.nodes().len() as i64;
    let token = |n: i64| format!("{n:!>5000}");
    site.load((0..count).map(|n| format!("SET user:{n}:token {} PXAT {FAR}", token(n))));
    let address = |n| (0, format!("user:{n}").into(), "token".into());
    let fields = (0..count).map(|n| (address(n), field(token(n), FAR)));
    Snapshot(fields.collect())
}

/// The tests' own large replies must not cause an eviction either.
fn lift_limit(site: &Site) {
    site.on_every_node("CONFIG SET maxmemory 0");
    check_none_evicted(site);
}

#[test]
fn a_copy_that_does_not_fit_stops_and_delete_source_finishes_it() {
    each_site(|site| {
        let expected = load_tokens(site);
        leave_room(site, 2_800_000, "volatile-lru");
        check_stopped(site, &site.xhash("migrate user:*:* --force"));
        assert!(site.count_keys("user:*") > expected.len());

        let run = site.xhash("migrate user:*:* --delete-source --force");
        assert_eq!(run.status, Some(0), "{run:?}");
        lift_limit(site);
        site.snapshot().assert_same(&expected);
        assert_eq!(site.count_keys("user:*:*"), 0);
    });
}

#[test]
fn flatten_stops_and_finishes_in_the_same_way() {
    each_site(|site| {
        let count = load_tokens(site).len();
        assert_eq!(
            site.xhash("migrate user:*:* --delete-source").status,
            Some(0)
        );
        leave_room(site, 2_800_000, "allkeys-lru");
        check_stopped(site, &site.xhash("flatten user:*"));

        let run = site.xhash("flatten user:* --delete-source");
        assert_eq!(run.status, Some(0), "{run:?}");
        lift_limit(site);
        assert!(site.snapshot().is_empty());
        assert_eq!(site.count_keys("user:*:token"), count);
    });
}

#[test]
fn a_full_server_deletes_what_was_copied() {
    each_site(|site| {
        let mut expected = load_codes(site, 20);
        site.xhash("migrate user:*:*").check(0, "copied 20");
        site.load(["SET user:equal:otp a", "XHSET user:equal otp a"]);
        let address = (0, "user:equal".into(), "otp".into());
        expected.0.insert(address, field("a", -1));
        site.on_every_node(&documented_acl(site));
        site.on_every_node("CONFIG SET maxmemory 1");
        (site.xhash("--user mover -a secret migrate user:*:* --delete-source"))
            .check(0, "deleted 21, present 21");
        site.snapshot().assert_same(&expected);

        site.on_every_node("CONFIG SET maxmemory 0");
        site.xhash("flatten user:*").check(0, "copied 21");
        site.on_every_node("CONFIG SET maxmemory 1");
        (site.xhash("flatten user:* --delete-source")).check(0, "deleted 21, present 21");
        assert_eq!(site.xhash("migrate --forget").status, Some(0));
        assert_eq!(site.count_keys("*"), 21);
    });
}

#[test]
fn a_server_that_evicts_and_has_no_room_to_work_in_is_left_alone() {
    each_version(|version| {
        for (room, line) in [
            (300_000, "migrate user:*:* --delete-source"),
            (300_000, "flatten user:* --delete-source"),
            // Under the reserve, but with room to look for what was copied.
            (950_000, "migrate user:*:* --delete-source"),
        ] {
            let site = Site::standalone(version.server());
            load_codes(&site, 1500);
            leave_room(&site, room, "allkeys-lru");
            check_stopped(&site, &site.xhash(line));
            site.check("DBSIZE", "1500");
        }
    });
}

#[test]
fn a_value_too_large_for_the_room_holds_up_no_other() {
    let site = Site::standalone(Version::any().server());
    let expected = load_codes(&site, 50);
    site.ok("SETRANGE user:0:large 3000000 x");
    leave_room(&site, 2_800_000, "allkeys-lru");
    let run = site.xhash("migrate user:*:* --delete-source");
    check_stopped(&site, run.check(1, "copied 50, deleted 50, failed 1"));
    site.snapshot().assert_same(&expected);
    (site.xhash("migrate user:*:* --dry-run")).check(0, "copied 1");
}

#[test]
fn convert_stops_before_a_hash_that_would_not_fit() {
    each_version(|version| {
        let site = Site::standalone(version.server());
        site.load((0..40_000).map(|n| format!("XHSET large {n} v")));
        site.ok("XHSET small f v");
        leave_room(&site, 2_000_000, "allkeys-lru");
        let run = site.xhash("convert * --to hash");
        check_stopped(&site, run.check(1, "converted 1, failed 1"));
        site.check("TYPE large", "xhash-ttl");

        lift_limit(&site);
        site.xhash("convert * --to hash").check(0, "converted 1");
        site.ok("SET large:otp 1");
        leave_room(&site, 2_000_000, "allkeys-lru");
        check_stopped(&site, &site.xhash("migrate large:otp --convert-parents"));
        check_stopped(&site, &site.xhash("convert large --to xhash"));
    });
}

#[test]
fn import_evicts_nothing() {
    each_site(|site| {
        load_codes(site, 100);
        leave_room(site, 2_300_000, "volatile-lru");
        let line = |n| format!(r#"{{"key":"new:{n}","field":"f","value":"{n:020000}"}}"#);
        let lines: Vec<_> = (0..400).map(line).collect();
        check_stopped(site, &import(site.first(), "", lines.join("\n")));
        assert!(site.count_keys("new:*") > 0);
    });
}

#[test]
fn without_info_or_strlen_there_is_one_warning_and_the_work_is_done() {
    let denied = |command: &str| {
        let site = Site::standalone(Version::any().server());
        site.ok(format!("ACL SETUSER mover on >secret ~* +@all -{command}"));
        (site, "--user mover -a secret")
    };
    let renamed = |command| {
        let server = Version::any().server().without_commands(&[command]);
        (Site::standalone(server), "")
    };
    let sites = ["INFO", "STRLEN"].map(|command| [denied(command), renamed(command)]);
    for (site, login) in sites.into_iter().flatten() {
        load_codes(&site, 1500);
        let run = site.xhash(&format!("{login} migrate user:*:* --delete-source"));
        assert_eq!(run.status, Some(0), "{run:?}");
        let mut warnings = run.events("warning");
        warnings.retain(|warning| warning["reason"] == "headroom_unknown");
        assert_eq!((warnings.len(), site.count_keys("user:*:*")), (1, 0));
    }
}

#[test]
fn without_info_a_full_server_still_deletes_and_copies_nothing() {
    each_site(|site| {
        load_codes(site, 5);
        site.xhash("migrate user:*:*").check(0, "copied 5");
        site.ok("SET user:new:otp a");
        site.on_every_node("ACL SETUSER mover on >secret ~* +@all -info");
        site.on_every_node("CONFIG SET maxmemory 1");
        let run = site.xhash("--user mover -a secret migrate user:*:* --delete-source");
        (run.check(1, "deleted 5, failed 1, present 5")).check_error("OOM");
    });
}
