//! `--rate` and `--share`. The benchmark shows what they do for other clients.

use std::time::{Duration, Instant};

use xhash_testkit::Version;

use crate::support::{Site, each_site, load_codes, plain};

#[test]
fn every_pace_gives_the_same_result() {
    each_site(|site| {
        for pace in ["--share 100", "--share 20%", "--rate 500 --share 90"] {
            site.on_every_node("FLUSHALL");
            let expected = load_codes(site, 120);
            (site.xhash(&format!("migrate user:*:* {pace}"))).check(0, "copied 120");
            site.snapshot().assert_same(&expected);
        }
    });
}

/// A slow machine cannot fail this, since it sets only a least time.
#[test]
fn a_rate_holds_the_run_back() {
    let site = Site::standalone(Version::any().server());
    load_codes(&site, 110);
    let start = Instant::now();
    site.xhash("orphans user:*:* --rate 100")
        .check(0, "orphans 110");
    assert!(start.elapsed() >= Duration::from_secs(1));
}

#[test]
fn a_server_without_time_is_paced_too() {
    let site = Site::standalone(Version::any().server().without_commands(&["TIME"]));
    site.load((0..100).map(|n| format!("SET user:{n}:a x")));
    site.xhash("orphans user:*:*").check(0, "orphans 100");
}

#[test]
fn a_pace_that_makes_no_sense_is_refused() {
    let server = Version::any().start();
    for pace in ["--share 0", "--share 101", "--share 0.5", "--rate 0"] {
        plain(&server, &format!("inspect {pace}")).check_usage("invalid value");
    }
}
