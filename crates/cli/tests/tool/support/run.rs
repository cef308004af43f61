//! Running the tool, and checking what it reports.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command as Process, Stdio};

use serde_json::Value;
use xhash_testkit::Server;

/// The tool with these arguments, split as a shell would. They must name a server.
pub fn process(line: &str) -> Process {
    let words = shlex::split(line).expect("balanced quotes");
    assert!(
        words
            .iter()
            .any(|word| ["-p", "-s", "-u"].contains(&&word[..]))
    );
    let mut process = Process::new(env!("CARGO_BIN_EXE_xhash"));
    process.args(words).env_remove("REDISCLI_AUTH");
    process.stdin(Stdio::piped());
    process.stdout(Stdio::piped()).stderr(Stdio::piped());
    process
}

pub fn spawn(server: &Server, line: &str) -> Child {
    let line = format!("-p {} {line}", server.port());
    process(&line).spawn().unwrap()
}

/// Runs the tool with `--json`.
pub fn xhash(server: &Server, line: &str) -> Run {
    plain(server, &format!("{line} --json"))
}

pub fn plain(server: &Server, line: &str) -> Run {
    Run::of(spawn(server, line))
}

pub fn import(server: &Server, options: &str, input: impl AsRef<[u8]>) -> Run {
    let mut child = spawn(server, &format!("import --json {options}"));
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
    std::thread::scope(|scope| {
        // The tool may stop reading early.
        scope.spawn(move || stdin.write_all(input).ok());
        Run::of(child)
    })
}

/// Sends a signal, such as `INT`, to a tool that has not been waited for.
pub fn signal(child: &Child, name: &str) {
    let kill = format!("kill -{name} {}", child.id());
    assert!(
        Process::new("sh")
            .args(["-c", &kill])
            .status()
            .unwrap()
            .success()
    );
}

#[derive(Debug)]
pub struct Run {
    /// As a shell gives it: 128 more than the signal, if one ended the tool.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(child: Child) -> Run {
        let output = child.wait_with_output().unwrap();
        Run {
            status: (output.status.code()).or(output.status.signal().map(|signal| 128 + signal)),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    pub fn events(&self, kind: &str) -> Vec<Value> {
        let events = (self.stdout.lines()).map(|line| serde_json::from_str::<Value>(line).unwrap());
        events.filter(|event| event["event"] == kind).collect()
    }

    /// Asserts the exit status and the summary's counts that are not zero, in alphabetical order.
    #[track_caller]
    pub fn check(&self, status: i32, counts: &str) -> &Run {
        assert_eq!(self.status, Some(status), "{self:?}");
        let summary = self.events("summary").pop().expect("a summary");
        assert_eq!(summary["ok"], status == 0);
        let mut found: Vec<_> = (summary.as_object().unwrap().iter())
            .filter(|(_, value)| value.as_u64().is_some_and(|count| count > 0))
            .map(|(name, count)| format!("{name} {count}"))
            .collect();
        found.sort();
        assert_eq!(found.join(", "), counts, "{}", self.stderr);
        self
    }

    /// Asserts which keys or lines were skipped, each as `what reason`, sorted.
    #[track_caller]
    pub fn check_skipped(&self, expected: &[&str]) {
        let describe = |event: Value| {
            let what = event.get("key").unwrap_or(&event["line"]);
            format!("{what} {}", event["reason"]).replace('"', "")
        };
        let mut found: Vec<_> = self.events("skipped").into_iter().map(describe).collect();
        found.sort();
        assert_eq!(found, expected);
    }

    #[track_caller]
    pub fn check_usage(&self, cause: &str) {
        assert_eq!(self.status, Some(2), "{self:?}");
        assert!(self.stderr.contains(cause), "{self:?}");
    }

    #[track_caller]
    pub fn check_error(&self, cause: &str) {
        assert_eq!(self.status, Some(1), "{self:?}");
        assert!(self.stderr.contains(cause), "{self:?}");
    }
}
