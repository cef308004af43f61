//! Builds a native hash, here and on replicas.

use super::replicate;
use crate::server::{Context, OpenKey, Str};
use std::ffi::CStr;
use xhash_commands::{MAX_BYTES, MAX_WORDS};
use xhash_store::Hash;

const SET_DEADLINE: &CStr = c"HPEXPIREAT";

/// Whether native hashes have field expiry. `key` holds an xhash, so a server that knows the
/// command answers `WRONGTYPE`.
pub fn takes_deadlines(context: Context, key: Str) -> bool {
    let words = [key.bytes(), b"1", b"FIELDS", b"1", b"field"];
    context.call(SET_DEADLINE, &words).is_some()
}

/// `open` is missing, and becomes a native hash.
pub fn fields(context: Context, key: Str, mut open: OpenKey, hash: &Hash) {
    for field in hash.fields() {
        open.set_native_field(field.name, field.value);
    }
    let pairs = hash.fields().map(|field| [field.name, field.value]);
    in_batches(pairs, |words| replicate(context, c"HSET", key, words));
}

pub fn deadlines(context: Context, key: Str, hash: &Hash) {
    let mut timed: Vec<_> = hash
        .fields()
        .filter_map(|field| Some((field.deadline.millis()?, field.name)))
        .collect();
    timed.sort_unstable_by_key(|&(time, _)| time);
    for group in timed.chunk_by(|(first, _), (second, _)| first == second) {
        let time = group[0].0.to_string();
        in_batches(group.iter().map(|&(_, name)| [name]), |names| {
            let count = names.len().to_string();
            let start = [key.bytes(), time.as_bytes(), b"FIELDS", count.as_bytes()];
            let words = [&start, names].concat();
            context.call(SET_DEADLINE, &words);
            replicate(context, SET_DEADLINE, key, &words[1..]);
        });
    }
}

/// Hands `emit` the items' words, as many as fit one command at a time.
fn in_batches<'a, const N: usize>(
    items: impl Iterator<Item = [&'a [u8]; N]>,
    mut emit: impl FnMut(&[&'a [u8]]),
) {
    let (mut items, mut words, mut bytes) = (items.peekable(), Vec::new(), 0);
    while let Some(item) = items.next() {
        bytes += item.iter().map(|word| word.len()).sum::<usize>();
        words.extend(item);
        if words.len() >= MAX_WORDS || bytes >= MAX_BYTES || items.peek().is_none() {
            emit(&words);
            words.clear();
            bytes = 0;
        }
    }
}
