//! What an expiry stream holds, and what it should hold.

use xhash_testkit::{Client, Family, Reply, sorted};

/// The entries of a stream, each as `key field value` or `key member`, sorted.
pub fn logged(client: &mut Client, stream: &str) -> Vec<String> {
    let describe = |entry: &Reply| {
        let item = |name| entry.items()[1].get(name).expect(name).text();
        match entry.items()[1].get("member") {
            Some(_) => ["key", "member"].map(item).join(" "),
            None => ["key", "field", "value"].map(item).join(" "),
        }
    };
    let entries = client.ok(["XRANGE", stream, "-", "+"]);
    sorted(entries.items().iter().map(describe))
}

/// What [`logged`] gives for the fields that `Client::fill` writes with the prefix `f`.
pub fn filled(key: &str, count: usize) -> Vec<String> {
    sorted((0..count).map(|number| format!("{key} f{number} v{number}")))
}

/// The same for `Client::fill_as`.
pub fn filled_as(family: Family, key: &str, count: usize) -> Vec<String> {
    match family {
        Family::Hash => filled(key, count),
        Family::Set => sorted((0..count).map(|number| format!("{key} f{number}"))),
    }
}
