//! What an expiry stream holds, and what it should hold.

use xhash_testkit::{Client, Reply, sorted};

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
