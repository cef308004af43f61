//! Ctrl-C and SIGTERM.

use std::fs;

use xhash_testkit::{Server, Version, wait_until};

use crate::support::{HeldMigration, Run, Site, each_site, feed, signal, spawn};

#[test]
fn the_summary_counts_all_that_was_done() {
    each_site(|site| {
        HeldMigration::load(site);
        let migration = HeldMigration::start(site, |line| spawn(site.first(), line));
        signal(&migration.0, "INT");
        let run = migration.finish();
        assert_eq!(run.status, Some(130), "{run:?}");
        let summary = &run.events("summary")[0];
        assert_eq!(summary["error"], "interrupted");
        let left = site.count_keys("user:*:otp") as i64;
        assert!(left > 0);
        assert_eq!(summary["deleted"], HeldMigration::CODES - left);
        assert_eq!(summary["copied"], site.snapshot().len());
    });
}

#[test]
fn an_import_that_waits_for_input_stops() {
    let site = Site::standalone(Version::any().server());
    let mut import = spawn(site.first(), "import");
    feed(&mut import, 0);
    site.first().client().wait_for("DBSIZE", "1000");
    let _still_open = import.stdin.take();
    signal(&import, "TERM");
    let run = Run::of(import);
    assert_eq!(
        (run.status, &run.stdout[..]),
        (Some(143), "imported 1000\n")
    );
}

#[test]
fn an_export_leaves_the_previous_file_and_no_other() {
    let server = Version::any().start();
    (server.client()).load((0..500).map(|n| format!("XHSET h{n} f v")));
    // The second signal ends a tool that is waiting for a reply.
    type Preparation = fn(&Server);
    let cases: [(Preparation, &[&str]); 2] =
        [(|_| (), &["INT"]), (Server::suspend, &["INT", "TERM"])];
    for (prepare, signals) in cases {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("out.jsonl");
        fs::write(&path, "previous").unwrap();
        let files = || fs::read_dir(dir.path()).unwrap().count();
        let export = spawn(&server, &format!("export -o {path:?} --rate 1"));
        wait_until("the temporary file is there", || files() == 2);
        prepare(&server);
        signals.iter().for_each(|name| signal(&export, name));
        let run = Run::of(export);
        assert!(matches!(run.status, Some(130 | 143)), "{run:?}");
        assert_eq!(
            (files(), fs::read_to_string(&path).unwrap()),
            (1, "previous".into())
        );
    }
    server.resume();
}
