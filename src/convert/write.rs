//! Builds a native hash, here and on replicas.

use crate::host::ServerHost;
use server_api::{OwnedStr, Str, Touch, log};
use std::ffi::CStr;
use xhash_commands::{Emit, Family, MAX_BYTES, MAX_WORDS, in_plain_runs};
use xhash_store::Hash;

pub const SET_DEADLINE: &CStr = c"HPEXPIREAT";

/// The key is missing, and becomes a native hash with the fields and deadlines of `hash`.
pub fn build(host: &mut ServerHost, name: &Str, hash: &Hash) {
    let mut key = host.server.open_to_write(name, Touch::Yes);
    for field in hash.fields() {
        key.set_native_field(&OwnedStr::new(field.name), &field.value.read(OwnedStr::new));
    }
    if key.native_len() != hash.len() {
        log::failure("RedisModule_HashSet");
    }
    drop(key);
    encode_deadlines(hash, &mut |command, words| {
        if host
            .call(command, &[&[name.bytes()], words].concat())
            .is_none_or(|reply| reply.is_error())
        {
            log::failure("HPEXPIREAT");
        }
    });
}

/// Emits the commands that do the same on a replica. `set` is the one that sets fields or adds members.
pub fn encode(family: Family, hash: &Hash, set: &'static CStr, emit: Emit) {
    if family == Family::Set {
        let members = hash.fields().map(|member| [member.name]);
        return in_batches(members, |members| emit(set, members));
    }
    in_plain_runs(hash, |fields| {
        let pairs = fields.map(|field| [field.name, field.value]);
        in_batches(pairs, |words| emit(set, words));
    });
    encode_deadlines(hash, emit);
}

fn encode_deadlines(hash: &Hash, emit: Emit) {
    let mut timed: Vec<_> = hash
        .fields()
        .filter_map(|field| Some((field.deadline.millis()?, field.name)))
        .collect();
    timed.sort_unstable_by_key(|&(time, _)| time);
    for group in timed.chunk_by(|(first, _), (second, _)| first == second) {
        let time = group[0].0.to_string();
        in_batches(group.iter().map(|&(_, name)| [name]), |names| {
            let count = names.len().to_string();
            emit(
                SET_DEADLINE,
                &[&[time.as_bytes(), b"FIELDS", count.as_bytes()], names].concat(),
            );
        });
    }
}

/// Hands `emit` the items' words, as many as fit one command at a time.
pub fn in_batches<'a, const N: usize>(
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
