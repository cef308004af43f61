//! The package in `clients/python`, and `examples/login`. The scripts are in `clients/python/tests`.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use xhash_testkit::{
    Builder, Cluster, Hardened, PATIENCE, Server, Version, args, each_version, each_version_where,
    repo_root, wait_until,
};

use crate::script::libraries_are_installed;

fn package() -> PathBuf {
    repo_root().join("clients/python")
}

fn with_stream(version: &'static Version) -> Builder {
    version.server().module_args("expiry-stream cart:=expired")
}

/// Python sees only `library` and the pinned packages (-S), and leaves no files behind (-B).
fn set_up(python: &mut Command, script: &str, library: &Path, server: &Server) {
    let login = match server.is_hardened() {
        true => format!("{}:{}@", Hardened::USER, Hardened::PASSWORD),
        false => String::new(),
    };
    let path = [library, &repo_root().join(".cache/clients/python")];
    python
        .args(["-S", "-B"])
        .arg(package().join("tests").join(script))
        .env("REDIS_URL", format!("redis://{login}{}", server.address()))
        .env("PYTHONPATH", env::join_paths(path).unwrap())
        .env_remove("PYTHONOPTIMIZE");
}

/// A worker reconnects for ever if the server has crashed.
fn patient_python() -> Command {
    let mut python = Command::new("timeout");
    python.args([&PATIENCE.as_secs().to_string(), "python3"]);
    python
}

#[track_caller]
fn succeed(command: &mut Command) {
    let output = command.output().expect("timeout runs");
    let (status, errors) = (output.status, String::from_utf8_lossy(&output.stderr));
    assert!(status.success(), "{command:?}: {status}\n{errors}");
}

#[track_caller]
fn run(script: &str, arguments: &[&str], server: &Server) {
    let mut python = patient_python();
    set_up(&mut python, script, &package().join("src"), server);
    succeed(python.args(arguments));
}

#[test]
fn on_a_lone_server() {
    if libraries_are_installed() {
        each_version(|version| {
            let server = with_stream(version).start();
            run("commands.py", &[], &server);
            run("expirations.py", &[], &server);
        });
    }
}

#[test]
fn a_wait_outlasts_the_socket_timeout_and_a_lost_connection() {
    if libraries_are_installed() {
        let server = with_stream(Version::any()).start();
        run("expirations.py", &["waits"], &server);
    }
}

#[test]
fn the_login_example_on_a_hardened_server() {
    if libraries_are_installed() {
        let mut pair = Version::any().server().start_hardened();
        run("login.py", &[], &pair.primary);
        pair.assert_copies_agree();
    }
}

#[test]
fn the_wheel_works_outside_the_checkout() {
    if !libraries_are_installed() {
        return;
    }
    let outside = tempfile::tempdir().unwrap();
    let pip = |words: &str| {
        let mut pip = patient_python();
        pip.args(["-B", "-m", "pip"])
            .args(words.split(' '))
            .args(["--no-deps", "--no-index", "--no-cache-dir"])
            .env("PYTHONPATH", repo_root().join(".cache/clients/python"))
            .current_dir(&outside);
        pip
    };
    succeed(pip("wheel --no-build-isolation").arg(package()));
    succeed(&mut pip("install --find-links . --target site xhash"));

    let (server, mut python) = (Version::any().start(), patient_python());
    set_up(
        &mut python,
        "installed.py",
        &outside.path().join("site"),
        &server,
    );
    python.env("XHASH_VERSION", env!("CARGO_PKG_VERSION"));
    succeed(python.current_dir(&outside));
}

/// A process of `worker.py`. Its kind is also the name of its group.
struct Worker {
    process: Child,
    output: tempfile::NamedTempFile,
}

const KINDS: [&str; 2] = ["blocking", "asyncio"];

impl Worker {
    fn start(kind: &str, server: &Server) -> Self {
        let (mut python, output) = (
            Command::new("python3"),
            tempfile::NamedTempFile::new().unwrap(),
        );
        set_up(&mut python, "worker.py", &package().join("src"), server);
        python
            .arg(kind)
            .stdin(Stdio::piped())
            .stdout(output.reopen().unwrap());
        let process = python.spawn().expect("python3 runs");
        Self { process, output }
    }

    #[track_caller]
    fn wait_for(&mut self, keys: &[String], field: &str) {
        wait_until(&format!("the worker has printed each {field}"), || {
            assert_eq!(self.process.try_wait().unwrap(), None, "the worker ended");
            let output = fs::read_to_string(&self.output).unwrap();
            let lines: BTreeSet<_> = output.lines().collect();
            keys.iter()
                .all(|key| lines.contains(&*format!("{key} {field}")))
        });
    }

    fn release(&mut self) {
        writeln!(self.process.stdin.as_mut().unwrap()).unwrap();
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("A worker printed: {:?}", fs::read_to_string(&self.output));
        }
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Returns once the field of each key is in its stream.
fn expire(cluster: &Cluster, keys: &[String], field: &str) {
    for key in keys {
        let reply = cluster.run(format!("XHSETEX {key} PX 1 FIELDS 1 {field} v"));
        assert_eq!(reply.int(), 1);
    }
    for key in keys {
        wait_until("the field is reclaimed", || {
            cluster.run(["EXISTS", key]).int() == 0
        });
    }
}

/// Moves the slot of `key`, with its stream, from the first node to the second.
fn move_slot(cluster: &Cluster, key: &str) {
    let (slot, from, to) = (cluster.slot(key), 0, 1);
    let mut source = cluster.nodes[from].client();
    cluster.open_slot(slot, from, to);
    let keys = source.ok(args!["CLUSTER", "GETKEYSINSLOT", slot, 10]);
    let [stream] = keys.items() else {
        panic!("the slot holds more than its stream: {keys}");
    };
    let port = cluster.nodes[to].port();
    source.ok(args![
        "MIGRATE",
        "127.0.0.1",
        port,
        stream.text(),
        0,
        60_000
    ]);
    cluster.set_slot(to, slot, "NODE", to);
    cluster.set_slot(from, slot, "NODE", to);
}

fn wait_until_all_is_acknowledged(primary: &Server) {
    let mut client = primary.client();
    for stream in client.ok("KEYS expired:*").items() {
        for group in KINDS {
            client.wait_for(args!["XPENDING", stream.text(), group, "-", "+", 1], "[]");
        }
    }
}

/// At each blow, the workers hold one entry and have yet to read many.
fn workers_miss_nothing(cluster: &mut Cluster) {
    let keys: Vec<_> = (0..20).map(|number| format!("cart:{number}")).collect();
    let on_first = keys.iter().filter(|key| cluster.owner(key) == 0);
    let moving: Vec<_> = on_first.take(3).cloned().collect();
    let held = &moving[..1];
    let start = |cluster: &Cluster| KINDS.map(|kind| Worker::start(kind, &cluster.nodes[1]));
    let hold = |cluster: &Cluster, workers: &mut [Worker; 2], blow: &str| {
        expire(cluster, held, &format!("hold-{blow}"));
        for worker in workers {
            worker.wait_for(held, &format!("hold-{blow}"));
        }
        expire(cluster, &keys, blow);
    };
    let resume = |cluster: &Cluster, workers: &mut [Worker; 2], blow: &str| {
        for worker in workers.iter_mut() {
            worker.release();
            worker.wait_for(&keys, blow);
        }
        expire(cluster, &keys, &format!("after-{blow}"));
        for worker in workers {
            worker.wait_for(&keys, &format!("after-{blow}"));
        }
    };

    hold(cluster, &mut start(cluster), "crash");
    let mut workers = start(cluster);
    for worker in &mut workers {
        worker.wait_for(held, "hold-crash");
    }
    resume(cluster, &mut workers, "crash");

    hold(cluster, &mut workers, "resharding");
    moving.iter().for_each(|key| move_slot(cluster, key));
    resume(cluster, &mut workers, "resharding");

    hold(cluster, &mut workers, "failover");
    let (primary, replica) = (1, 3);
    cluster.nodes[replica].catch_up_with(&cluster.nodes[primary]);
    cluster.nodes[primary].kill();
    cluster.nodes[replica]
        .client()
        .ok("CLUSTER FAILOVER TAKEOVER");
    wait_until("the replica is promoted", || {
        cluster.owner(&held[0]) == replica
    });
    resume(cluster, &mut workers, "failover");

    wait_until_all_is_acknowledged(&cluster.nodes[0]);
    wait_until_all_is_acknowledged(&cluster.nodes[replica]);
}

/// Redis 6.2, Redis 8.8 and Valkey. A cluster takes seconds to start.
fn is_oldest_or_newest(version: &Version) -> bool {
    !version.at_least(7, 0) || version.at_least(8, 0)
}

#[test]
fn commands_in_a_cluster() {
    if libraries_are_installed() {
        each_version_where(is_oldest_or_newest, |version| {
            let cluster = version.server().start_cluster(2, 0);
            run("commands.py", &[], &cluster.nodes[0]);
        });
    }
}

#[test]
fn expirations_through_a_crash_a_resharding_and_a_failover() {
    if libraries_are_installed() {
        each_version_where(is_oldest_or_newest, |version| {
            workers_miss_nothing(&mut with_stream(version).start_cluster(2, 1));
        });
    }
}
