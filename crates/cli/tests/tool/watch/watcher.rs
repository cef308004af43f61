//! A `watch` that runs beside a test.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::Child;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use serde_json::Value;
use xhash_testkit::{Server, wait_until};

use crate::support::{Run, signal, spawn};

pub struct Watcher {
    running: Option<(Child, JoinHandle<()>)>,
    lines: Arc<Mutex<Vec<String>>>,
}

impl Watcher {
    /// A worker of the group `g`, with `--json`.
    pub fn start(server: &Server, options: &str) -> Self {
        Self::run(server, &format!("watch expired --group g --json {options}"))
    }

    pub fn run(server: &Server, line: &str) -> Self {
        let mut child = spawn(server, line);
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let lines = Arc::new(Mutex::new(Vec::new()));
        let shared = lines.clone();
        let reader = thread::spawn(move || {
            for line in stdout.lines() {
                shared.lock().unwrap().push(line.unwrap());
            }
        });
        let running = Some((child, reader));
        Self { running, lines }
    }

    /// What it has printed so far. It must still be running.
    #[track_caller]
    pub fn lines(&self) -> Vec<String> {
        let lines = self.lines.lock().unwrap().clone();
        let has_ended = self.running.as_ref().unwrap().1.is_finished();
        assert!(!has_ended, "it has ended with {:?}", lines.last());
        lines
    }

    pub fn keys(&self) -> Vec<String> {
        let key = |line: &String| {
            let event: Value = serde_json::from_str(line).unwrap();
            event["key"].as_str().map(String::from)
        };
        self.lines().iter().filter_map(key).collect()
    }

    #[track_caller]
    pub fn wait_for_keys(&self, keys: &BTreeSet<String>) {
        wait_until("it has printed the keys", || {
            keys.is_subset(&BTreeSet::from_iter(self.keys()))
        });
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        wait_until(&format!("it has printed {text}"), || {
            self.lines().iter().any(|line| line.contains(text))
        });
    }

    /// Presses Ctrl-C, and asserts that the run ends well.
    #[track_caller]
    pub fn finish(self) -> Run {
        signal(&self.running.as_ref().unwrap().0, "INT");
        let run = self.wait_for_exit();
        assert_eq!(run.status, Some(0), "{run:?}");
        run
    }

    #[track_caller]
    pub fn wait_for_exit(mut self) -> Run {
        wait_until("it ends", || self.running.as_ref().unwrap().1.is_finished());
        let mut run = Run::of(self.running.take().unwrap().0);
        run.stdout = self.lines.lock().unwrap().join("\n");
        run
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        if let Some((child, _)) = &mut self.running {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}
