//! `import`, `diff` and the first pass of `sync`, cut off by a lost connection or by Ctrl-C.

use std::io::Write;
use std::process::Child;

use xhash_testkit::{each_version, wait_until};

use super::{assert_same, hosted, load_users, old_source, to};
use crate::support::{Run, Site, plain, signal, spawn};

const SIGINT_STATUS: i32 = 130;

fn count(run: &Run, name: &str) -> usize {
    run.events("summary")[0][name].as_u64().unwrap() as usize
}

/// Starts the tool, and cuts its connections to `site` while its first script there awaits a reply.
fn cut_off(site: &Site, start: impl FnOnce() -> Child) -> Child {
    let mut client = site.first().client();
    client.ok("CLIENT PAUSE 600000 WRITE");
    let child = start();
    wait_until("a script waits", || client.info_int("blocked_clients") > 0);
    client.load(["CLIENT KILL TYPE normal", "CLIENT UNPAUSE"]);
    child
}

#[test]
fn import_and_sync_carry_on_after_a_lost_connection() {
    let source = old_source();
    load_users(&source, 300);
    let file = source.first().dir().join("users.jsonl");
    source.xhash(&format!("export -o {file:?}"));
    each_version(|version| {
        let target = Site::standalone(version.server());
        let line = format!("import {file:?} --json");
        let imported = Run::of(cut_off(&target, || spawn(target.first(), &line)));
        imported.check(0, "imported 300");
        assert_eq!(imported.events("warning")[0]["reason"], "reconnected");
        assert_same(&source, &target);

        target.ok("FLUSHALL");
        let line = format!("sync * {} --json", to(&target));
        let synced = Run::of(cut_off(&target, || spawn(source.first(), &line)));
        synced.check(0, "fields_written 300, keys 300");
        assert_same(&source, &target);
    });
}

#[test]
fn diff_carries_on_after_a_lost_connection() {
    let (source, target) = (old_source(), old_source());
    if source.first().version().at_least(7, 0) {
        // There a pause of writes does not hold up a script that only reads.
        return;
    }
    load_users(&source, 5);
    load_users(&target, 4);
    let line = format!("diff * {} --json", to(&target));
    for site in [&source, &target] {
        Run::of(cut_off(site, || spawn(source.first(), &line))).check(3, "differences 1, keys 5");
    }
}

#[test]
fn an_import_through_a_restart_says_that_fields_may_be_lost() {
    let source = old_source();
    load_users(&source, 2);
    let file = plain(source.first(), "export").stdout;
    let lines: Vec<_> = file.split_inclusive('\n').collect();
    let mut target = source.first().version().start();
    // At this rate, each line is a batch.
    let mut child = spawn(&target, "import --rate 10 --json");
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(lines[..2].concat().as_bytes()).unwrap();
    wait_until("a field is in", || target.client().int("DBSIZE") == 1);
    target.restart();
    stdin.write_all(lines[2..].concat().as_bytes()).unwrap();
    drop(stdin);
    let imported = Run::of(child);
    assert_eq!(imported.status, Some(3), "{imported:?}");
    assert_eq!(imported.events("incomplete")[0]["reason"], "failover");
}

#[test]
fn ctrl_c_prints_what_was_done() {
    let (source, target) = (old_source(), hosted());
    load_users(&source, 2000);
    let file = source.first().dir().join("users.jsonl");
    source.xhash(&format!("export -o {file:?}"));
    for (site, line, written) in [
        (&target, format!("import {file:?}"), "imported"),
        (
            &source,
            format!("sync * --follow {}", to(&target)),
            "fields_written",
        ),
    ] {
        target.ok("FLUSHALL");
        let child = spawn(site.first(), &format!("{line} --rate 20 --json"));
        wait_until("it has begun", || target.count_keys("*") > 0);
        signal(&child, "INT");
        let run = Run::of(child);
        assert_eq!(run.status, Some(SIGINT_STATUS), "{run:?}");
        assert_eq!(run.events("summary")[0]["error"], "interrupted");
        assert_eq!(count(&run, written), target.count_keys("*"));
    }
}
