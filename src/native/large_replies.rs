//! Reads of a native hash whose reply is too large to forward.
//!
//! The server buffers a forwarded reply whole, and applies the client's output limit only afterwards.
//! These replies go out a piece at a time instead, so the limit holds as it does without the module.

use super::Twin;
use crate::convert::read;
use crate::server::{Arguments, Client, Context, Mode, OpenKey, Str, has_command, log};
use std::collections::BTreeSet;
use xhash_commands::{Reply, parse};

/// A reply of this many values is forwarded without a second look.
const FEW_VALUES: usize = 8;
const LARGE_HASH_BYTES: i64 = 1 << 20;

fn field_count(context: Context, key: Str) -> usize {
    OpenKey::new(context, key, Mode::Peek).native_len()
}

/// Whether the reply may hold the same value many times, and so be far larger than the hash.
pub fn repeats_fields(context: Context, twin: &Twin, arguments: Arguments) -> bool {
    match (twin.command.name, &arguments.bytes[1..]) {
        ("hmget", names) => {
            names.len() > FEW_VALUES && names.iter().collect::<BTreeSet<_>>().len() < names.len()
        }
        ("hrandfield", [count, ..]) => parse::integer(count).is_some_and(|count| {
            let fields = FEW_VALUES.max(field_count(context, arguments.strings[0]));
            count < 0 && count.unsigned_abs() > fields as u64
        }),
        _ => false,
    }
}

fn is_large(context: Context, key: Str) -> bool {
    let bytes = || context.call(c"MEMORY", &[b"USAGE", key.bytes()])?.integer();
    field_count(context, key) > FEW_VALUES && bytes().is_none_or(|bytes| bytes > LARGE_HASH_BYTES)
}

/// Answers `HGETALL`, `HKEYS` or `HVALS` on a large hash a page at a time, and says whether it did.
pub fn list_in_pages(context: Context, twin: &Twin, key: Str) -> bool {
    let columns = match twin.command.name {
        "hgetall" => 0..2,
        "hkeys" => 0..1,
        "hvals" => 1..2,
        _ => return false,
    };
    if !is_large(context, key) || !has_command(c"HSCAN") || !has_command(&twin.native_name) {
        return false;
    }
    Client(context).counted_later(columns.len() == 2, |client| {
        let mut count = 0;
        let outcome = read::pages(context, key, |pairs| {
            let words = pairs.iter().flat_map(|pair| &pair[columns.clone()]);
            words.for_each(|word| client.bulk(word));
            count += pairs.len() * columns.len();
            Ok(())
        });
        if outcome.is_err() {
            log::failure("HSCAN");
        }
        count
    });
    true
}
