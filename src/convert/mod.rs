//! `XHCONVERT key FROMHASH|TOHASH`: a native hash becomes an xhash, or back, in place.
//!
//! Replicas and the AOF get `UNLINK` and then the commands that build the new value. They could not
//! convert their own copy: which of its fields they see depends on their clock and their version.

pub mod read;
mod write;

use crate::commit::Commit;
use crate::expiry::{follow, stream, timer};
use crate::server::{
    Arguments, Client, Context, Mode, OpenKey, Str, clock, has_command, log, status,
};
use crate::stats::Cause;
use read::Deadlines;
use std::ffi::CStr;
use xhash_commands::syntax::{Argument, KEY, flag, one_of};
use xhash_commands::{Clock, Error, Key, Reclaim, Reply, Stored, encode_hash, parse};
use xhash_store::{Deadline, Hash};

pub const NAME: &str = "xhconvert";

pub const ARGUMENTS: &[Argument] = &[
    KEY,
    one_of("direction", &[flag("FROMHASH"), flag("TOHASH")]),
];

const WOULD_DROP_DEADLINES: Error = Error::fixed(
    "ERR the hash has fields with a deadline, which a native hash cannot hold on this server",
);

/// The first of these commands that the server has under its own name.
fn need(commands: &[&'static CStr]) -> Result<&'static CStr, Error> {
    let found = commands
        .iter()
        .copied()
        .find(|command| has_command(command));
    found.ok_or_else(|| {
        let name = commands[0].to_string_lossy();
        Error::new(format!(
            "ERR cannot convert the hash: that needs {name}, which this server has renamed"
        ))
    })
}

/// Checks that replicas can be told to replace the key, and returns the command that deletes it.
fn check_replaceable(context: Context, name: Str) -> Result<&'static CStr, Error> {
    if OpenKey::new(context, name, Mode::Quiet)
        .expires_at()
        .is_some()
    {
        need(&[c"PEXPIREAT"])?;
    }
    need(&[c"UNLINK", c"DEL"])
}

pub fn run(context: Context, arguments: Arguments) {
    let outcome = match (arguments.strings, arguments.bytes) {
        (&[name, _], [_, direction]) if parse::is(direction, "FROMHASH") => {
            from_hash(context, name)
        }
        (&[name, _], [_, direction]) if parse::is(direction, "TOHASH") => to_hash(context, name),
        ([_, _], _) => Err(Error::SYNTAX),
        _ => Err(Error::arity(NAME)),
    };
    match outcome {
        Ok(converted) => Client(context).integer(converted.into()),
        Err(error) => Client(context).error(&error),
    }
}

#[derive(PartialEq)]
enum Held {
    Nothing,
    NativeHash,
    Xhash,
}

fn held(context: Context, name: Str) -> Result<Held, Error> {
    let mut open = OpenKey::new(context, name, Mode::Quiet);
    match open.with_hash(|_| ()) {
        Some(()) => Ok(Held::Xhash),
        None if open.is_native_hash() => Ok(Held::NativeHash),
        None if open.is_missing() => Ok(Held::Nothing),
        None => Err(Error::WRONG_TYPE),
    }
}

/// Says whether there was a native hash with a live field. Its dead fields are dropped.
pub fn from_hash(context: Context, name: Str) -> Result<bool, Error> {
    if held(context, name)? != Held::NativeHash {
        return Ok(false);
    }
    let delete = check_replaceable(context, name)?;
    let mut hash = read::whole(context, name, Deadlines::Kept)?;
    let mut open = OpenKey::new(context, name, Mode::Write);
    let expires_at = open.expires_at();
    open.unlink();
    replicate(context, delete, name, &[]);
    if hash.is_empty() {
        drop(open);
        context.signal_modified(name);
        context.notify_deleted(name);
        return Ok(false);
    }
    encode_hash(&hash, &mut |command, words| {
        replicate(context, command, name, words)
    });
    follow::file(&mut hash, context.db(), name.bytes());
    timer::note_written(|| (hash.len(), hash.memory(1)));
    open.put_back(hash);
    drop(open);
    finish(context, name, expires_at);
    timer::schedule(context);
    Ok(true)
}

/// Converts a native hash that a write from the primary or the AOF has met, where the primary had
/// an xhash or nothing. Copies further down get the same write and do the same, so this is not
/// replicated.
#[cold]
pub fn for_replay(context: Context, name: Str) {
    let mut hash = read::whole(context, name, Deadlines::Kept).unwrap_or_else(|_| {
        let name = name.bytes().escape_ascii();
        log::warning(&format!(
            "cannot read the native hash \"{name}\", so a replicated write replaces it"
        ));
        Hash::default()
    });
    while hash.reclaim_page(clock::live(), |_| true) > 0 {}
    let mut open = OpenKey::new(context, name, Mode::Quiet);
    let expires_at = open.expires_at().filter(|_| !hash.is_empty());
    open.unlink();
    follow::file(&mut hash, context.db(), name.bytes());
    open.put_back(hash);
    if let Some(time) = expires_at {
        open.expire_at(time);
    }
}

/// Says whether there was an xhash with a live field. Its dead fields are reclaimed first.
fn to_hash(context: Context, name: Str) -> Result<bool, Error> {
    if held(context, name)? != Held::Xhash {
        return Ok(false);
    }
    // A native hash takes no deadline in the present millisecond, so such a field expires here.
    let now = clock::for_command(context) + 1;
    let has_deadlines = OpenKey::new(context, name, Mode::Quiet).with_hash(|hash| {
        hash.live_fields(now)
            .any(|field| field.deadline != Deadline::NEVER)
    });
    if has_deadlines == Some(true) {
        status::has_field_expiry()
            .then_some(())
            .ok_or(WOULD_DROP_DEADLINES)?;
        need(&[write::SET_DEADLINE])?;
    }
    let (delete, set) = (
        check_replaceable(context, name)?,
        need(&[c"HSET", c"HMSET"])?,
    );
    reclaim_all(context, name, now)?;

    let mut open = OpenKey::new(context, name, Mode::Write);
    let expires_at = open.expires_at();
    let Stored::Hash(hash) = open.lend() else {
        return Ok(false);
    };
    open.put_back(Hash::default());
    if let Some(slot) = hash.entry_id() {
        follow::INDEX.with(|index| index.release(slot));
    }
    replicate(context, delete, name, &[]);
    write::fields(context, set, name, open, &hash);
    write::deadlines(context, name, &hash);
    finish(context, name, expires_at);
    Ok(true)
}

fn reclaim_all(context: Context, name: Str, now: u64) -> Result<(), Error> {
    let log = stream::for_write(context, name, now);
    let policy = stream::policy(log.as_ref());
    if let Reclaim::Held(error) = policy {
        return Err(error);
    }
    let clock = Clock {
        now,
        replaying: false,
    };
    let mut open = OpenKey::new(context, name, Mode::Quiet);
    let mut key = Key::new(open.lend(), clock, policy);
    key.reclaim(usize::MAX, usize::MAX);
    let commit = Commit {
        context,
        name,
        arguments: Arguments::default(),
        verbatim: false,
        log,
        cause: Cause::Access,
    };
    commit.finish(open, &mut key);
    Ok(())
}

/// Gives the key its expiry time back, and announces the conversion.
fn finish(context: Context, name: Str, expires_at: Option<i64>) {
    if let Some(time) = expires_at {
        OpenKey::new(context, name, Mode::Quiet).expire_at(time);
        replicate(context, c"PEXPIREAT", name, &[time.to_string().as_bytes()]);
    }
    context.signal_modified(name);
    context.notify_generic(c"xhconvert", name);
}

fn replicate(context: Context, command: &CStr, name: Str, words: &[&[u8]]) {
    context.replicate(command, name.bytes(), words, &mut Arguments::default());
}
