//! `migrate` when it is interrupted, and beside an application that keeps writing.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use xhash_testkit::{Snapshot, args, wait_until};

use crate::support::{Run, each_site, field, load_codes, spawn};

#[test]
fn a_killed_run_is_finished_by_the_next() {
    each_site(|site| {
        let mut expected = load_codes(site, 2500);
        // These are skipped. Their reports fill the unread pipe, so the tool waits to be killed.
        site.load((0..2500).map(|n| format!("SET user:list:{n} x")));
        site.ok("RPUSH user:list x");

        let mut child = spawn(site.first(), "migrate user:*:* --json");
        wait_until("the run has begun", || site.count_keys("xhash:*") > 0);
        child.kill().unwrap();
        assert_eq!(Run::of(child).status, Some(128 + 9));

        let copied = site.snapshot();
        assert!(!copied.is_empty() && copied.len() < expected.len());
        let spent: Vec<_> = copied.0.into_keys().step_by(2).collect();
        site.load(spent.iter().map(|(_, key, name)| args!["XHDEL", key, name]));
        for address in &spent {
            expected.0.remove(address);
        }

        let run = site.xhash("migrate user:*:otp --delete-source --delete-spent");
        assert_eq!(run.status, Some(0), "{run:?}");
        site.snapshot().assert_same(&expected);
        assert_eq!(site.count_keys("user:*:otp"), 0);
    });
}

#[test]
fn no_write_is_lost_beside_live_writers() {
    const USERS: usize = 100;
    each_site(|site| {
        // Old code writes the flat keys `a`; new code writes the fields `b`.
        let write = |round: usize| {
            site.load((0..USERS).flat_map(|n| {
                let flat = format!("SET user:{n}:a {round}");
                [flat, format!("XHSET user:{n} b {round}")]
            }));
        };
        let holds = |name: &str, round: usize| {
            let mut fields = site.snapshot();
            fields.0.retain(|address, _| address.2 == name.as_bytes());
            let address = |n| (0, format!("user:{n}").into(), name.into());
            let all = (0..USERS).map(|n| (address(n), field(round.to_string(), -1)));
            fields.assert_same(&Snapshot(all.collect()));
        };
        site.load((0..USERS).map(|n| format!("SET user:{n}:b stale")));

        let done = AtomicBool::new(false);
        let last_round = std::thread::scope(|scope| {
            let writer = scope.spawn(|| {
                (0..).find(|&round| {
                    write(round);
                    holds("b", round);
                    done.load(Relaxed)
                })
            });
            // Two at once, as when two operators have the same idea.
            let runs: Vec<_> = (0..5)
                .flat_map(|_| {
                    let start = |_| spawn(site.first(), "migrate user:*:* --delete-source");
                    [1, 2].map(start).map(Run::of)
                })
                .collect();
            done.store(true, Relaxed);
            for run in runs {
                assert!(matches!(run.status, Some(0 | 3)), "{run:?}");
            }
            writer.join().unwrap().unwrap()
        });

        let run = site.xhash("migrate user:*:* --delete-source");
        // Only flat keys whose fields the writer has changed may be left.
        let left = site.count_keys("user:*:b");
        assert_eq!(run.events("summary")[0]["superseded"], left, "{run:?}");
        assert_eq!(run.status, Some(if left > 0 { 3 } else { 0 }), "{run:?}");
        holds("a", last_round);
        holds("b", last_round);
        assert_eq!(site.count_keys("user:*:a"), 0);
    });
}
