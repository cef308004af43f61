//! Reading what a server has logged.

use std::fs;
use xhash_testkit::{Builder, Client, Reply, Server, Version};

/// Logs the keys that start with `user:` to the stream `expired`.
pub fn logging(version: &'static Version, settings: &str) -> Builder {
    let arguments = format!("expiry-stream user:=expired {settings}");
    version.server().module_args(arguments)
}

/// The entries of a stream, each as `key field value`, sorted.
pub fn logged(client: &mut Client, stream: &str) -> Vec<String> {
    let describe = |entry: &Reply| {
        let item = |name| entry.items()[1].get(name).expect(name).text();
        ["key", "field", "value"].map(item).join(" ")
    };
    let entries = client.ok(["XRANGE", stream, "-", "+"]);
    sorted(entries.items().iter().map(describe))
}

/// What [`logged`] gives for the fields that `Client::fill` writes with the prefix `f`.
pub fn filled(key: &str, count: usize) -> Vec<String> {
    sorted((0..count).map(|number| format!("{key} f{number} v{number}")))
}

pub fn sorted(items: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort();
    items
}

pub const DURABLE: &str = "appendonly yes\nappendfsync no";

/// The commands in the AOF of a stopped server that has never rewritten it.
pub fn aof_commands(server: &Server) -> Vec<Vec<String>> {
    let bytes = fs::read(server.first_aof()).unwrap();
    let mut rest = &bytes[..];
    std::iter::from_fn(|| (!rest.is_empty()).then(|| Reply::read(&mut rest).unwrap().texts()))
        .collect()
}

/// Asserts that a replica, and then the primary restarted from its AOF, answer as the primary did.
#[track_caller]
pub fn assert_copies_agree(primary: &mut Server, replica: &Server, questions: &[&str]) {
    let ask = |server: &Server| server.client().pipeline(questions.iter().copied());
    replica.catch_up_with(primary);
    let expected = ask(primary);
    assert!(!expected.iter().any(Reply::is_error), "{expected:?}");
    assert_eq!(ask(replica), expected, "on the replica");
    primary.restart();
    assert_eq!(ask(primary), expected, "after a restart");
}
