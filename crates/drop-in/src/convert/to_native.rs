//! An xhash or xset becomes a native value, here and on replicas.

use super::change::{Conversion, Direction};
use super::{check_replaceable, exchange, need, own_ttl};
use crate::native::{Holding, Manner, Native, ask};
use std::ffi::CStr;
use std::mem;
use xhash_commands::{Emit, Error, Family, MAX_BYTES, MAX_WORDS, in_plain_runs};
use xhash_engine::{Collection, Holds, Touch, follow, reclaim_all, stream_in_slot};
use xhash_slots::slot_of;
use xhash_store::{Deadline, Field, Hash};

const WOULD_DROP_DEADLINES: Error = Error::fixed(
    "ERR the hash has fields with a deadline, which a native hash cannot hold on this server",
);
const WOULD_DROP_MEMBER_DEADLINES: Error =
    Error::fixed("ERR the set has members with a deadline, which a native set cannot hold");

/// Says whether the key held a `P` with a live field. Its expired fields are reclaimed first.
pub fn to_native<H: Native + Holds<P>, P: Collection>(
    host: &mut H,
    key: &H::Name,
) -> Result<bool, Error> {
    match host.holding(key) {
        Holding::Ours(found) if found == P::FAMILY => {}
        Holding::Native(found) if found == P::FAMILY => return Ok(false),
        Holding::Nothing => return Ok(false),
        _ => return Err(Error::WRONG_TYPE),
    }
    // A native hash takes no deadline in the present millisecond, so such a field expires here.
    let (now, ttl) = (host.command_time() + 1, own_ttl::<H, P>(host, key));
    let has_deadlines = Holds::<P>::read(host, key, Touch::No, |found| {
        let is_timed = |field: Field| field.deadline != Deadline::NEVER;
        matches!(found, Ok(Some(value)) if value.hash().live_fields(now).any(is_timed))
    });
    if has_deadlines {
        match P::FAMILY {
            Family::Set => Err(WOULD_DROP_MEMBER_DEADLINES),
            _ if !host.features().has_field_expiry => Err(WOULD_DROP_DEADLINES),
            _ => need(host, P::FAMILY, &[c"HPEXPIREAT"]),
        }?;
    }
    let delete = check_replaceable(host, P::FAMILY, ttl)?;
    let set = match P::FAMILY {
        Family::Hash => need(host, P::FAMILY, &[c"HSET", c"HMSET"])?,
        Family::Set => check_set_creatable(host, key).map(|()| c"SADD")?,
    };
    reclaim_all::<H, P>(host, key, now)?;
    if host.holding(key) == Holding::Nothing {
        return Ok(false);
    }
    let direction = Direction::ToNative {
        delete,
        set,
        hash: Hash::default(),
    };
    let conversion = Conversion {
        direction,
        ttl,
        has_fields: true,
    };
    let (engine, usage) = (host.engine(), host.usage(key));
    exchange::<H, P>(host, key, conversion, usage, |stored, conversion| {
        if let Direction::ToNative { hash, .. } = &mut conversion.direction {
            *hash = mem::take(stored.get_or_insert_default()).into_hash();
            follow::taken_out(&engine, hash);
        }
    });
    Ok(true)
}

pub(crate) fn need_for_set(host: &mut impl Native, command: &CStr) -> Result<(), Error> {
    let name = command.to_string_lossy();
    let error = || {
        Error::new(format!(
            "ERR a native set needs {name}, which this server has renamed"
        ))
    };
    host.has_command(command).then_some(()).ok_or_else(error)
}

/// Fails if the server would refuse `SADD` on this key once it is missing.
pub(crate) fn check_set_creatable<H: Native>(host: &mut H, key: &H::Name) -> Result<(), Error> {
    need_for_set(host, c"SADD")?;
    if !host.engine().settings().in_cluster {
        return Ok(());
    }
    need_for_set(host, c"SREM")?;
    // The server routes a call before it runs it, and this one removes nothing.
    let missing = stream_in_slot(b"xhash:no-such-key", slot_of(key.as_ref()));
    let probe = ask(host, Manner::Quiet, c"SREM", &[&missing, b""]);
    probe.map(drop).or(Err(Error::fixed(
        "TRYAGAIN a native set cannot be made while its slot is migrating",
    )))
}

/// Runs a write that is known to succeed, without replicating it.
pub(crate) fn write<H: Native>(host: &mut H, command: &CStr, key: &H::Name, words: &[&[u8]]) {
    let words = [&[key.as_ref()], words].concat();
    if ask(host, Manner::Quiet, command, &words).is_err() {
        host.report_failure(command);
    }
}

/// The key is missing, and becomes a native value with the fields and deadlines of `hash`.
pub(super) fn build<H: Native>(host: &mut H, key: &H::Name, family: Family, hash: &Hash) {
    let set = match family {
        Family::Hash => c"HSET",
        Family::Set => c"SADD",
    };
    encode(family, hash, set, &mut |command, words| {
        if command != c"HSET" {
            return write(host, command, key, words);
        }
        // Unlike a call of `HSET`, this cannot be redirected while the key's slot migrates.
        for pair in words.chunks_exact(2) {
            host.write_field(key, pair[0], Some(pair[1]));
        }
    });
}

/// Emits the commands that do the same on a replica. `set` is the one that sets fields or adds members.
pub(super) fn encode(family: Family, hash: &Hash, set: &'static CStr, emit: Emit) {
    in_plain_runs(hash, |fields| match family {
        Family::Hash => in_batches(fields.map(|it| [it.name, it.value]), |all| emit(set, all)),
        Family::Set => in_batches(fields.map(|it| [it.name]), |all| emit(set, all)),
    });
    encode_deadlines(hash, emit);
}

fn encode_deadlines(hash: &Hash, emit: Emit) {
    let mut timed: Vec<_> = hash
        .fields()
        .filter_map(|field| Some((field.deadline.millis()?, field.name)))
        .collect();
    timed.sort_unstable_by_key(|&(time, _)| time);
    let groups = timed.chunk_by(|(first, _), (second, _)| first == second);
    for group in groups.flat_map(|group| group.chunks(MAX_WORDS)) {
        let time = group[0].0.to_string();
        let names: Vec<_> = group.iter().map(|(_, name)| name.bytes()).collect();
        in_batches(names.iter().map(|name| [&**name]), |names| {
            let count = names.len().to_string();
            let head = [time.as_bytes(), b"FIELDS", count.as_bytes()];
            emit(c"HPEXPIREAT", &[&head, names].concat());
        });
    }
}

/// Hands `emit` the items' words, as many as fit one command at a time.
pub(crate) fn in_batches<'a, W: AsRef<[u8]> + ?Sized + 'a, const N: usize>(
    items: impl Iterator<Item = [&'a W; N]>,
    mut emit: impl FnMut(&[&'a W]),
) {
    let (mut items, mut words, mut bytes) = (items.peekable(), Vec::new(), 0);
    while let Some(item) = items.next() {
        bytes += item.iter().map(|word| word.as_ref().len()).sum::<usize>();
        words.extend(item);
        if words.len() >= MAX_WORDS || bytes >= MAX_BYTES || items.peek().is_none() {
            emit(&words);
            words.clear();
            bytes = 0;
        }
    }
}
