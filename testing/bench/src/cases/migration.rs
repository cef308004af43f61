//! The `xhash` tool, with its default options, moving flat keys on a server that has another client.

use std::process::Command;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use serde_json::Value;
use xhash_testkit::repo_root;

use super::{Case, Rounds, Size, short};
use crate::bench::{Bench, info};
use crate::dialect::Operation;
use crate::pipeline;
use crate::results::{Reading, Section, Target};
use crate::shape::{Field, Shape};
use crate::subject::Subject;

const IDLE_TIME: Duration = Duration::from_secs(3);
/// The other client waits this long after each reply.
const GAP: Duration = Duration::from_millis(1);
const CALLS_BETWEEN_MEMORY_READINGS: usize = 20;

pub fn cases(size: Size) -> Vec<Case> {
    let shape = Shape::lasting_sessions(size.million().div_ceil(3));
    let case = Case::fresh("migration", Rounds::each(1), move |subject| {
        migrate(subject, &shape, size.million())
    });
    vec![case.only(&[Subject::Xhash])]
}

/// Migrates the first `keys` fields of the shape.
fn migrate(subject: Subject, shape: &Shape, keys: u64) -> Vec<Reading> {
    let (bench, empty) = Bench::for_memory(subject);
    // The slow log would keep the arguments of long scripts, which are not data.
    let no_slow_log = "CONFIG SET slowlog-log-slower-than -1";
    bench.server.client().ok(no_slow_log);
    let mut field = Field::default();
    for operation in [Operation::Set, Operation::Get] {
        pipeline::run(&bench.server, 0..keys, |batch, number| {
            shape.fill(number, &mut field);
            Subject::Flat.add(batch, operation, &field);
        });
    }
    let used = || empty.used + bench.growth_since(empty).used;
    let start = used();
    let plan = tool(&bench, &["plan", "user:*:*"]);
    let planned = |name: &str| plan[name].as_f64().expect("a number of bytes");

    let idle = watch(&bench, || sleep(IDLE_TIME));
    let busy = watch(&bench, || {
        let summary = tool(&bench, &["migrate", "user:*:*", "--delete-source"]);
        assert_eq!(summary["deleted"], keys, "flat keys deleted");
    });
    let with_ledger = used();
    tool(&bench, &["migrate", "--forget"]);
    let end = used();
    assert_eq!(bench.keys(), shape.keys, "keys after the migration");
    bench.apply(Operation::Get, shape, 0..keys);

    let label = |what| format!("{} flat keys: {what}", short(keys));
    let seconds = |what, value| Section::Migration.seconds(label(what), value);
    let plain = |what, value| Section::Migration.plain(label(what), value);
    let ledger = (with_ledger - end) / keys as f64;
    let estimate = (planned("bytes_now") - planned("bytes_after")) / (start - end);
    let planned_peak = planned("bytes_peak_delete_source");
    vec![
        seconds("time to migrate", busy.seconds).target(Target::Limit(120.0)),
        seconds("another client's p99 when idle", idle.p99),
        seconds("another client's p99 meanwhile", busy.p99).target(Target::Limit(0.003)),
        plain("server CPU / wall time", busy.cpu / busy.seconds),
        plain("peak memory / start", busy.peak / start).target(Target::Limit(1.15)),
        (Section::Migration.bytes(label("ledger, per key"), ledger)).target(Target::Limit(30.0)),
        plain("plan's saving / true saving", estimate),
        plain("plan's error / true saving", (estimate - 1.0).abs()).target(Target::Limit(0.2)),
        plain("plan's peak / true peak", planned_peak / busy.peak),
    ]
}

/// Runs the tool, and returns its summary.
fn tool(bench: &Bench, arguments: &[&str]) -> Value {
    let built = repo_root().join("target/release/xhash");
    let mut command = Command::new(std::env::var_os("XHASH_TOOL").unwrap_or(built.into()));
    command.args(["--json", "-p", &bench.server.port().to_string()]);
    let output = command.args(arguments).env_remove("REDISCLI_AUTH").output();
    let output = output.expect("`make tool` has built the tool");
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{arguments:?}: {errors}");
    let events = String::from_utf8_lossy(&output.stdout);
    serde_json::from_str(events.lines().last().unwrap_or_default()).expect("a summary")
}

/// What another client saw during some work.
struct Watched {
    seconds: f64,
    p99: f64,
    /// The server's CPU seconds, which include its replies to this client.
    cpu: f64,
    /// The highest `used_memory`.
    peak: f64,
}

fn watch(bench: &Bench, work: impl FnOnce() + Send) -> Watched {
    let mut client = bench.server.client();
    let (mut waits, mut peak) = (Vec::new(), 0.0);
    let start = Instant::now();
    let cpu = bench.cpu_of(|| {
        scope(|scope| {
            let worker = scope.spawn(work);
            while waits.is_empty() || !worker.is_finished() {
                let sent = Instant::now();
                assert!(client.ok(["GET", "absent"]).is_nil());
                waits.push(sent.elapsed());
                if waits.len() % CALLS_BETWEEN_MEMORY_READINGS == 1 {
                    peak = info(&mut client, "memory", ["used_memory"])[0].max(peak);
                }
                sleep(GAP);
            }
            if let Err(panic) = worker.join() {
                std::panic::resume_unwind(panic);
            }
        });
    });
    waits.sort_unstable();
    Watched {
        seconds: start.elapsed().as_secs_f64(),
        p99: waits[waits.len() * 99 / 100].as_secs_f64(),
        cpu,
        peak,
    }
}
