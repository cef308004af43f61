//! What the tests of this folder share.

use std::path::{Path, PathBuf};
use std::{fs, process};
use xhash_testkit::{Builder, Client, Reply, Server, Version, now_ms, repo_root, wait_past};

pub const AOF: &str = "appendonly yes\nappendfsync no\nauto-aof-rewrite-percentage 0";

/// Logs the keys that start with `user:` to the stream `expired`.
pub fn logging(version: &'static Version, settings: &str) -> Builder {
    version
        .server()
        .module_args(format!("expiry-stream user:=expired {settings}"))
}

/// Makes `count` hashes of one field, which has expired on return.
pub fn expired_hashes(client: &mut Client, prefix: &str, count: usize) {
    client.load((0..count).map(|key| format!("XHSETEX {prefix}{key} PX 1 FIELDS 1 f v")));
    wait_past(now_ms() + 1);
}

/// The commands of each transaction in the AOF of a stopped server. A tick is one transaction.
pub fn transactions(server: &Server) -> Vec<Vec<Reply>> {
    let path = match server.version().at_least(7, 0) {
        true => "appendonlydir/appendonly.aof.1.incr.aof",
        false => "appendonly.aof",
    };
    let bytes = fs::read(server.dir().join(path)).unwrap();
    let (mut rest, mut all, mut open) = (&bytes[..], Vec::new(), None);
    while !rest.is_empty() {
        let command = Reply::read(&mut rest).unwrap();
        match (&*command.items()[0].text().to_uppercase(), &mut open) {
            ("MULTI", _) => open = Some(Vec::new()),
            ("EXEC", _) => all.extend(open.take()),
            (_, Some(commands)) => commands.push(command),
            (_, None) => all.push(vec![command]),
        }
    }
    all
}

/// Builds a shared library from a C file of this folder.
pub fn compile(source: &str, dir: &Path) -> PathBuf {
    let library = dir.join(source).with_extension("so");
    let mut compiler = process::Command::new("cc");
    compiler
        .args(["-shared", "-fPIC", "-Wall", "-Werror", "-o"])
        .arg(&library);
    compiler
        .arg(repo_root().join("tests/production").join(source))
        .arg("-ldl");
    assert!(compiler.status().expect("run cc").success());
    library
}
