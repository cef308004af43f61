//! The module in probe.c, which measures the floor: what a command costs if it does no work.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use xhash_testkit::repo_root;

/// Opens its key and replies. Both commands take any further words, and reply 1.
pub const READ: &str = "PROBEGET";
/// Also replicates and notifies.
pub const WRITE: &str = "PROBESET";
/// Appends to a stream, and replicates that.
pub const APPEND: &str = "PROBEADD";
/// Is shown each field of a native hash or set, and replies how many there are.
pub const WALK: &str = "PROBEWALK";

/// The line of configuration that loads it. The first call builds it.
pub fn load_line() -> String {
    static LIBRARY: LazyLock<PathBuf> = LazyLock::new(build);
    format!("loadmodule {:?}", *LIBRARY)
}

/// The same, with a command filter that does nothing.
pub fn load_line_with_filter() -> String {
    load_line() + " filter"
}

fn build() -> PathBuf {
    let dir = repo_root().join("target/bench");
    fs::create_dir_all(&dir).expect("make a directory");
    let library = dir.join("probe.so");
    let mut compiler = Command::new("cc");
    compiler.args(["-O2", "-shared", "-fPIC", "-Wall", "-o"]);
    compiler.arg(&library);
    compiler.arg(repo_root().join("testing/bench/src/probe/probe.c"));
    let status = compiler.status().expect("run cc");
    assert!(status.success(), "the probe module does not compile");
    library
}
