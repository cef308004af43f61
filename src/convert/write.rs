//! Builds a native hash, here and on replicas.

use super::replicate;
use crate::server::{Context, OpenKey, Str, log};
use std::ffi::CStr;
use xhash_commands::{MAX_BYTES, MAX_WORDS};
use xhash_store::Hash;

pub const SET_DEADLINE: &CStr = c"HPEXPIREAT";

/// `open` is missing, and becomes a native hash. Replicas get its fields with the command `set`.
pub fn fields(context: Context, set: &CStr, key: Str, mut open: OpenKey, hash: &Hash) {
    for field in hash.fields() {
        open.set_native_field(field.name, field.value);
    }
    if open.native_len() != hash.len() {
        log::failure("RedisModule_HashSet");
    }
    let pairs = hash.fields().map(|field| [field.name, field.value]);
    in_batches(pairs, |words| replicate(context, set, key, words));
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
            match context.call(SET_DEADLINE, &words) {
                Some(reply) if !reply.is_error() => {
                    replicate(context, SET_DEADLINE, key, &words[1..])
                }
                _ => log::failure("HPEXPIREAT"),
            }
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
