//! Runs that stand still halfway, while a test does something to their servers.

use std::io::Write;
use std::process::Child;

use xhash_testkit::{Snapshot, wait_until};

use super::{Run, Site, load_codes};

/// A `migrate` whose reports of skipped keys have filled its unread pipe.
pub struct HeldMigration(pub Child);

impl HeldMigration {
    pub const CODES: i64 = 2000;

    /// Loads the flat keys, and returns the fields that they should become.
    pub fn load(site: &Site) -> Snapshot {
        // Their parent is a list, and their name sorts among the others'.
        let long = "x".repeat(8000);
        site.load((0..100).map(|n| format!("SET user:2list:{n}{long} x")));
        site.ok("RPUSH user:2list x");
        load_codes(site, Self::CODES)
    }

    /// `spawn` is given the command line, without an address.
    pub fn start(site: &Site, spawn: impl FnOnce(&str) -> Child) -> Self {
        // The rate makes the batches small.
        let child = spawn("migrate user:*:* --delete-source --json --rate 3000");
        let left = || site.count_keys("user:*:otp");
        wait_until("the run has begun", || left() < Self::CODES as usize);
        assert!(left() > 0);
        Self(child)
    }

    /// Lets it run to the end. The skipped keys are left out of its output.
    pub fn finish(self) -> Run {
        let mut run = Run::of(self.0);
        let lines = run.stdout.split_inclusive('\n');
        run.stdout = lines.filter(|line| !line.contains("user:2list")).collect();
        run
    }
}

/// Gives an `import` a batch of new keys, numbered from `batch * 1000`.
pub fn feed(import: &mut Child, batch: usize) {
    let line = |n| format!("{{\"key\":\"k{n}\",\"field\":\"f\",\"value\":\"v\"}}\n");
    let lines: String = (batch * 1000..(batch + 1) * 1000).map(line).collect();
    let input = import.stdin.as_mut().unwrap();
    input.write_all(lines.as_bytes()).unwrap();
}

impl Run {
    /// Asserts that no error stopped the run, and the reasons of its warnings and of its
    /// `incomplete` events, in order. Waiting for a server depends on timing, so it is left out.
    #[track_caller]
    pub fn check_resumed(&self, expected: &[&str]) {
        let summary = self.events("summary").pop().expect("a summary");
        assert!(
            summary["error"].is_null() && summary["failed"] == 0,
            "{self:?}"
        );
        let known = ["reconnected", "takeover", "starting_again"];
        let mut events = self.events("warning");
        events.retain(|event| known.iter().any(|reason| event["reason"] == *reason));
        events.extend(self.events("incomplete"));
        let reasons: Vec<_> = events.iter().map(|event| &event["reason"]).collect();
        assert_eq!(reasons, expected, "{self:?}");
    }
}
