//! `plan`, held to what a real migration then does.

use serde_json::Value;
use xhash_testkit::{Server, Version, each_version, wait_until};

use crate::support::{Run, Site, documented_acl, each_cluster, load_codes, plain, process};

/// More than a lone server's sample, so that siblings have to be counted.
const KEYS: usize = 9000;

/// Gives a flat key's name and the length of its value.
type Shape = fn(usize) -> (String, usize);

const SESSIONS: Shape = |n| {
    let field = ["otp", "session_token", "refresh_token"][n % 3];
    (format!("user:{}:{field}", n / 3), 6)
};
const LONG_VALUES: Shape = |n| (SESSIONS(n).0, [6, 96, 240][n % 3]);
const HUNDREDS: Shape = |n| (format!("user:{}:field:{:08}", n / 100, n % 100), 16);
/// Half the keys share one parent, and each of the others is alone.
const SKEWED: Shape = |n| (format!("user:{}:field:{n:08}", n % 2 * n), 16);

fn load(site: &Site, shape: Shape) {
    let set = |(key, length): (String, _)| format!("SET {key} {} EX 9999", "v".repeat(length));
    site.load((0..KEYS).map(shape).map(set));
}

fn summary(run: Run) -> Value {
    assert_eq!(run.status, Some(0), "{run:?}");
    run.events("summary").pop().unwrap()
}

fn number(summary: &Value, name: &str) -> f64 {
    summary[name].as_f64().expect(name)
}

#[track_caller]
fn assert_near(estimate: f64, truth: f64) {
    let error = (estimate - truth).abs() / truth.abs();
    assert!(error <= 0.2, "{estimate} is not near {truth}");
}

/// `used_memory` without what scripts, clients and statistics take, which would outweigh so few keys.
fn data_bytes(site: &Site) -> f64 {
    let settled = |node: &Server| {
        let mut client = node.client();
        client.ok("SCRIPT FLUSH SYNC");
        client.ok("CONFIG RESETSTAT");
        client.ok("SLOWLOG RESET");
        client.wait_for_info("connected_clients", 1);
        client.wait_for_info("lazyfree_pending_objects", 0);
        // Tables shrink and rehash in the server's housekeeping, which `hz` makes frequent.
        let mut readings = Vec::new();
        wait_until("used_memory stands still", || {
            readings.push(client.info_int("used_memory"));
            let last = readings.rchunks_exact(25).next();
            last.is_some_and(|last| last[0].abs_diff(last[24]) < 1024)
        });
        client.info_int("used_memory") as f64
    };
    site.nodes().iter().map(settled).sum()
}

fn check_saving(site: &Site, shape: Shape) {
    site.on_every_node("FLUSHALL SYNC");
    site.on_every_node("CONFIG SET hz 500");
    load(site, shape);
    let (before, changes) = (data_bytes(site), site.changes());
    let plan = summary(site.xhash("plan user:*:*"));
    assert_eq!(site.changes(), changes);
    assert_eq!(plan["flat_keys"], KEYS);

    summary(site.xhash("migrate user:*:* --delete-source --share 100"));
    summary(site.xhash("migrate --forget --share 100"));
    let saving = number(&plan, "bytes_now") - number(&plan, "bytes_after");
    assert_near(saving, before - data_bytes(site));
    assert_near(number(&plan, "new_parents"), site.count_keys("*") as f64);
}

#[test]
fn the_saving_is_near_the_truth_on_every_server() {
    each_version(|version| check_saving(&Site::standalone(version.server()), SESSIONS));
}

#[test]
fn the_saving_is_near_the_truth_in_a_cluster() {
    each_cluster(|site| check_saving(site, SESSIONS));
}

#[test]
fn the_saving_is_near_the_truth_for_any_number_of_siblings() {
    let site = Site::standalone(Version::any().server());
    for shape in [LONG_VALUES, HUNDREDS, SKEWED] {
        check_saving(&site, shape);
    }
}

#[test]
fn the_peak_is_near_what_a_copy_takes() {
    let site = Site::standalone(Version::any().server().config("hz 500"));
    load(&site, LONG_VALUES);
    let before = data_bytes(&site);
    let plan = summary(site.xhash("plan user:*:*"));
    summary(site.xhash("migrate user:*:* --share 100"));
    let growth = number(&plan, "bytes_peak") - number(&plan, "bytes_now");
    assert_near(growth, data_bytes(&site) - before);
}

#[test]
fn each_way_to_migrate_is_held_against_maxmemory() {
    let site = Site::standalone(Version::any().server().without_module());
    load(&site, LONG_VALUES);
    let verdicts = || {
        let plan = summary(site.xhash("plan user:*:*"));
        let fits = ["fits_delete_source", "fits"].map(|name| plan[name].as_bool().unwrap());
        (fits, plan)
    };
    let (fits, plan) = verdicts();
    assert_eq!(fits, [true, true]);
    let between = number(&plan, "bytes_now").midpoint(number(&plan, "bytes_peak"));
    // `migrate` leaves 1 MiB free, beside a share of the limit.
    site.ok(format!("CONFIG SET maxmemory {:.0}", between + 1_048_576.0));
    assert_eq!(verdicts().0, [true, false]);
    let text = plain(site.first(), "plan user:*:*").stdout;
    let line = text.lines().find(|line| line.contains("does NOT fit"));
    assert!(line.unwrap().starts_with("Peak if copying first"), "{text}");
    // Above the peak, but by less than `migrate` leaves free.
    let tight = number(&verdicts().1, "bytes_peak") + 200e3;
    site.ok(format!("CONFIG SET maxmemory {tight:.0}"));
    assert_eq!(verdicts().0, [true, false]);
    site.ok("CONFIG SET maxmemory 1");
    assert_eq!(verdicts().0, [false, false]);
}

#[test]
fn what_migrate_would_skip_is_left_out() {
    let site = Site::standalone(Version::any().server());
    load_codes(&site, 5);
    site.load([
        "SET user:0 text",
        "HSET user:1 name ada",
        "XHSET user:2 name bo",
        "SADD user:9:tags a",
    ]);
    site.on_every_node(&documented_acl(&site));
    let run = site.xhash("--user mover -a secret plan user:*:*");
    let notes = Value::from(run.events("note")).to_string();
    assert!(notes.contains("--convert-parents") && notes.contains("not a hash"));
    let plan = summary(run);
    assert_eq!([&plan["flat_keys"], &plan["new_parents"]], [4, 2]);

    let moved = summary(site.xhash("plan user:*:otp --parent codes --field $1"));
    assert_eq!([&moved["flat_keys"], &moved["new_parents"]], [5, 1]);
    let nothing = summary(site.xhash("plan none:*:*"));
    assert_eq!(nothing["bytes_after"], nothing["bytes_now"]);
    assert_eq!(nothing["bytes_peak"], nothing["bytes_now"]);
}

#[test]
fn suggestions_can_be_pasted_and_show_no_password() {
    let site = Site::standalone(Version::any().server().without_module());
    assert!(plain(site.first(), "plan").stderr.contains("--separator"));
    load_codes(&site, 30);
    site.load((0..20).map(|n| format!("SET session:{n} x")));
    site.load((0..10).map(|n| format!("SET cart/{n}/total x")));
    site.load((0..50).map(|n| format!("HSET profile:{n}:main a b")));
    site.ok("ACL SETUSER ada on >secret ~* +@all");
    let port = site.first().port();
    for (line, expected) in [
        (
            format!("-p {port} --user ada -a secret plan"),
            &[30, 20][..],
        ),
        (
            format!("plan -u redis://ada:secret@127.0.0.1:{port}"),
            &[30, 20],
        ),
        (
            format!("-p {port} --user ada --pass=secret plan --separator /"),
            &[10],
        ),
    ] {
        let text = Run::of(process(&line).spawn().unwrap()).stdout;
        assert!(!text.contains("secret"), "{text}");
        let commands = text.lines().filter(|line| !line.starts_with('#'));
        let flat_keys = commands.map(|command| {
            let arguments = command.strip_prefix("xhash ").unwrap();
            let pasted = process(&format!("{arguments} --json -a secret")).spawn();
            summary(Run::of(pasted.unwrap()))["flat_keys"].clone()
        });
        assert_eq!(flat_keys.collect::<Vec<_>>(), expected, "{text}");
    }
}

#[test]
fn a_bad_layout_is_bad_usage() {
    let server = Version::any().start();
    plain(&server, "plan user:*").check_usage("same parent");
    plain(&server, "plan --field otp").check_usage("PATTERN");
    plain(&server, "plan --separator ''").check_usage("separator");
}
