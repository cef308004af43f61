//! A `sync --follow` that runs beside a test.

use std::io::{BufRead, BufReader};
use std::process::Child;
use std::sync::mpsc::{Receiver, channel};

use serde_json::Value;
use xhash_testkit::{PATIENCE, Server, wait_until};

use super::to;
use crate::support::{Run, Site, signal, spawn};

pub struct Follower {
    child: Option<Child>,
    lines: Receiver<String>,
    seen: String,
}

impl Follower {
    /// Returns once it has caught up.
    pub fn start(source: &Site, options: &str, target: &Site) -> Self {
        Self::on(
            source.first(),
            &format!("sync {options} --follow {}", to(target)),
        )
    }

    pub fn on(server: &Server, line: &str) -> Self {
        let mut child = spawn(server, &format!("{line} --json"));
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            stdout
                .lines()
                .try_for_each(|line| sender.send(line.unwrap()))
        });
        let mut follower = Self {
            child: Some(child),
            lines,
            seen: String::new(),
        };
        follower.wait_for(r#""event":"caught_up""#);
        follower
    }

    /// Returns the next line that holds this text.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> Value {
        while let Ok(line) = self.lines.recv_timeout(PATIENCE) {
            self.seen += &format!("{line}\n");
            if line.contains(text) {
                return serde_json::from_str(&line).unwrap();
            }
        }
        panic!("no {text} in:\n{}", self.seen);
    }

    /// Freezes the tool while something happens.
    pub fn unaware_of(&self, action: impl FnOnce()) {
        let child = self.child.as_ref().unwrap();
        signal(child, "STOP");
        wait_until("the tool is frozen", || {
            let status = std::fs::read_to_string(format!("/proc/{}/status", child.id()));
            status.unwrap().contains("State:\tT")
        });
        action();
        signal(child, "CONT");
    }

    pub fn interrupt(&self) {
        signal(self.child.as_ref().unwrap(), "INT");
    }

    /// Presses Ctrl-C, and asserts that the run ends well.
    #[track_caller]
    pub fn finish(self) -> Run {
        self.interrupt();
        let run = self.wait_for_exit();
        assert_eq!(run.status, Some(0), "{run:?}");
        run
    }

    #[track_caller]
    pub fn wait_for_exit(mut self) -> Run {
        self.wait_for(r#""event":"summary""#);
        let mut run = Run::of(self.child.take().unwrap());
        run.stdout = std::mem::take(&mut self.seen);
        run
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}
