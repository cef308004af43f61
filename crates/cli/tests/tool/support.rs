//! Running the tool, and running one test on a lone server and on a cluster.

use std::io::Write;
use std::process::{Child, Command as Process, Stdio};

use serde_json::Value;
use xhash_testkit::{Builder, Cluster, Command, Reply, Server, Snapshot, Version, each_version};

/// In the year 3000, and not on a whole second.
pub const FAR: i64 = 32_503_680_000_123;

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

#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(child: Child) -> Run {
        let output = child.wait_with_output().unwrap();
        Run {
            status: output.status.code(),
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

/// A lone server or a cluster.
pub enum Site {
    Lone(Box<Server>),
    Cluster(Cluster),
}

/// Runs a test on every version alone, and on clusters of the oldest and the newest.
pub fn each_site(mut test: impl FnMut(&Site)) {
    each_version(|version| test(&Site::lone(version.server())));
    each_cluster(test);
}

pub fn each_cluster(mut test: impl FnMut(&Site)) {
    let mut versions = Version::all();
    versions.drain(1..versions.len().max(2) - 1);
    for version in versions {
        eprintln!("on a cluster of {version}");
        test(&Site::Cluster(version.server().start_cluster(3, 0)));
    }
}

impl Site {
    pub fn lone(builder: Builder) -> Site {
        Site::Lone(Box::new(builder.start()))
    }

    pub fn nodes(&self) -> &[Server] {
        match self {
            Site::Lone(server) => std::slice::from_ref(server),
            Site::Cluster(cluster) => &cluster.nodes,
        }
    }

    pub fn first(&self) -> &Server {
        &self.nodes()[0]
    }

    pub fn xhash(&self, line: &str) -> Run {
        xhash(self.first(), line)
    }

    #[track_caller]
    pub fn ok(&self, command: impl Into<Command>) -> Reply {
        let reply = match self {
            Site::Lone(server) => server.client().run(command),
            Site::Cluster(cluster) => cluster.run(command),
        };
        assert!(!reply.is_error(), "{reply}");
        reply
    }

    #[track_caller]
    pub fn check(&self, command: impl Into<Command>, expected: &str) {
        let command = command.into();
        assert_eq!(self.ok(&command).to_string(), expected, "{command}");
    }

    pub fn on_every_node(&self, command: &str) {
        for node in self.nodes() {
            node.client().ok(command);
        }
    }

    /// Pipelines the commands to every node, of which exactly one must accept each.
    pub fn load(&self, commands: impl IntoIterator<Item: Into<Command>>) {
        let commands: Vec<Command> = commands.into_iter().map(Into::into).collect();
        let replies = (self.nodes().iter()).flat_map(|node| node.client().pipeline(&commands));
        let accepted = replies.filter(|reply| !reply.is_error());
        assert_eq!(accepted.count(), commands.len());
    }

    pub fn snapshot(&self) -> Snapshot {
        let fields = self.nodes().iter().flat_map(|node| node.snapshot().0);
        Snapshot(fields.collect())
    }

    /// Grows with every write.
    pub fn changes(&self) -> i64 {
        let changes = |node: &Server| node.client().info_int("rdb_changes_since_last_save");
        self.nodes().iter().map(changes).sum()
    }

    pub fn count_keys(&self, glob: &str) -> usize {
        let count = |node: &Server| node.client().ok(["KEYS", glob]).items().len();
        self.nodes().iter().map(count).sum()
    }
}

pub fn field(value: impl Into<Vec<u8>>, deadline: i64) -> xhash_testkit::Field {
    let value = value.into();
    xhash_testkit::Field { value, deadline }
}

/// Sets `user:N:otp` for each N below `count`, and returns the fields that they should become.
pub fn load_codes(site: &Site, count: i64) -> Snapshot {
    site.load((0..count).map(|n| format!("SET user:{n}:otp code{n} PXAT {}", FAR + n)));
    let place = |n| (0, format!("user:{n}").into(), "otp".into());
    let fields = (0..count).map(|n| (place(n), field(format!("code{n}"), FAR + n)));
    Snapshot(fields.collect())
}
