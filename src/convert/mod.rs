//! `XHCONVERT key FROMHASH|TOHASH`: a native hash becomes an xhash, or back, under the same key.
//!
//! Replicas and the AOF get `UNLINK` and then the commands that build the new value. They could not
//! convert their own copy: which of its fields they see depends on their clock and their version.

mod change;
pub mod read;
mod write;

use crate::data_type::Xhash;
use crate::host::ServerHost;
use change::{Conversion, Direction};
use read::Deadlines;
use server_api::{Str, Touch, log};
use std::ffi::CStr;
use std::mem;
use xhash_commands::syntax::{Argument, KEY, flag, one_of};
use xhash_commands::{Clock, Error, parse};
use xhash_engine::{Cause, Host, edit_then, follow, follows, reclaim_all};
use xhash_store::{Deadline, Hash};

pub const NAME: &str = "xhconvert";

pub const ARGUMENTS: &[Argument] = &[
    KEY,
    one_of("direction", &[flag("FROMHASH"), flag("TOHASH")]),
];

const WOULD_DROP_DEADLINES: Error = Error::fixed(
    "ERR the hash has fields with a deadline, which a native hash cannot hold on this server",
);

pub fn run(host: &mut ServerHost) -> Result<(), Error> {
    let converted = match (host.arguments.strings, host.arguments.bytes) {
        (&[name, _], [_, direction]) if parse::is(direction, "FROMHASH") => from_hash(host, name),
        (&[name, _], [_, direction]) if parse::is(direction, "TOHASH") => to_hash(host, name),
        ([_, _], _) => Err(Error::SYNTAX),
        _ => Err(Error::arity(NAME)),
    }?;
    host.server.client().integer(converted.into());
    Ok(())
}

/// What a key holds, if it is a hash of either kind or nothing.
struct Found {
    is_native: bool,
    is_xhash: bool,
    /// The TTL that a client gave the key, as a time.
    expires_at: Option<i64>,
}

fn look(host: &mut ServerHost, name: &Str) -> Result<Found, Error> {
    let key = host.server.open_to_write(name, Touch::No);
    let expires_at = key.expires_at();
    let is_followed = |hash: &Hash| expires_at.is_some_and(|at| follows(hash, at.unsigned_abs()));
    let is_followed = key.read::<Xhash, _>(|found| found.ok().flatten().map(is_followed));
    let (is_xhash, is_native) = (is_followed.is_some(), key.is_native_hash());
    let found = Found {
        is_native,
        is_xhash,
        expires_at: expires_at.filter(|_| is_followed != Some(true)),
    };
    (found.is_native || is_xhash || key.is_missing())
        .then_some(found)
        .ok_or(Error::WRONG_TYPE)
}

/// The first of these commands that the server has under its own name.
fn need(host: &mut ServerHost, commands: &[&'static CStr]) -> Result<&'static CStr, Error> {
    let found = commands
        .iter()
        .copied()
        .find(|command| host.has_command(command));
    found.ok_or_else(|| {
        let name = commands[0].to_string_lossy();
        Error::new(format!(
            "ERR cannot convert the hash: that needs {name}, which this server has renamed"
        ))
    })
}

/// Checks that replicas can be told to replace the key, and returns the command that deletes it.
fn check_replaceable(host: &mut ServerHost, found: &Found) -> Result<&'static CStr, Error> {
    if found.expires_at.is_some() {
        need(host, &[c"PEXPIREAT"])?;
    }
    need(host, &[c"UNLINK", c"DEL"])
}

/// Says whether there was a native hash with a live field. Its expired fields are dropped.
pub fn from_hash(host: &mut ServerHost, name: &Str) -> Result<bool, Error> {
    let found = look(host, name)?;
    if !found.is_native {
        return Ok(false);
    }
    let delete = check_replaceable(host, &found)?;
    let hash = read::whole(host, name, Deadlines::Kept)?;
    let has_fields = !hash.is_empty();
    replace_native(host, name, hash, found, Direction::FromNative { delete });
    Ok(has_fields)
}

/// Converts a native hash that a write from the primary or the AOF has met, where the primary had an
/// xhash or nothing. Says whether that was the case.
#[cold]
pub fn for_replay(host: &mut ServerHost, name: &Str) -> bool {
    let found = host.is_replaying().then(|| look(host, name).ok());
    let Some(found) = found.flatten().filter(|found| found.is_native) else {
        return false;
    };
    let mut hash = read::whole(host, name, Deadlines::Kept).unwrap_or_else(|_| {
        let name = name.bytes().escape_ascii();
        log::warning(&format!(
            "cannot read the native hash \"{name}\", so a replicated write replaces it"
        ));
        Hash::default()
    });
    while hash.reclaim_page(host.now(), |_| true) > 0 {}
    replace_native(host, name, hash, found, Direction::ForReplay);
    true
}

fn replace_native(
    host: &mut ServerHost,
    name: &Str,
    hash: Hash,
    found: Found,
    direction: Direction,
) {
    host.server.open_to_write(name, Touch::No).unlink();
    let conversion = Conversion {
        direction,
        expires_at: found.expires_at,
        has_fields: !hash.is_empty(),
    };
    convert(host, name, conversion, |stored, _| *stored = Some(hash));
}

/// Says whether there was an xhash with a live field. Its expired fields are reclaimed first.
fn to_hash(host: &mut ServerHost, name: &Str) -> Result<bool, Error> {
    let found = look(host, name)?;
    if !found.is_xhash {
        return Ok(false);
    }
    // A native hash takes no deadline in the present millisecond, so such a field expires here.
    let now = host.command_time() + 1;
    let has_deadlines = |hash: &Hash| {
        hash.live_fields(now)
            .any(|field| field.deadline != Deadline::NEVER)
    };
    let key = host.server.open_to_write(name, Touch::No);
    let has_deadlines =
        key.read::<Xhash, _>(|found| found.ok().flatten().is_some_and(has_deadlines));
    drop(key);
    if has_deadlines {
        host.state()
            .server
            .has_field_expiry
            .get()
            .then_some(())
            .ok_or(WOULD_DROP_DEADLINES)?;
        need(host, &[write::SET_DEADLINE])?;
    }
    let (delete, set) = (
        check_replaceable(host, &found)?,
        need(host, &[c"HSET", c"HMSET"])?,
    );
    reclaim_all::<_, Hash>(host, name, now)?;
    if !look(host, name)?.is_xhash {
        return Ok(false);
    }

    let engine = host.engine();
    let direction = Direction::ToNative {
        delete,
        set,
        hash: Hash::default(),
    };
    let conversion = Conversion {
        direction,
        expires_at: found.expires_at,
        has_fields: true,
    };
    convert(host, name, conversion, |stored, conversion| {
        if let Direction::ToNative { hash, .. } = &mut conversion.direction {
            *hash = mem::take(stored.get_or_insert_default());
            follow::taken_out(engine, hash);
        }
    });
    Ok(true)
}

/// The key is missing or holds an xhash. `swap` exchanges that for what the conversion leaves.
fn convert(
    host: &mut ServerHost,
    name: &Str,
    mut conversion: Conversion,
    swap: impl FnOnce(&mut Option<Hash>, &mut Conversion),
) {
    let clock = Clock {
        replaying: host.is_replaying(),
        ..Clock::at(host.command_time())
    };
    let finish = |host: &mut ServerHost, conversion: &Conversion| {
        if let Direction::ToNative { hash, .. } = &conversion.direction {
            write::build(host, name, hash);
        }
        if let Some(time) = conversion.expires_at.filter(|_| conversion.has_fields) {
            host.server.open_to_write(name, Touch::No).expire_at(time);
        }
    };
    let action = |editing: xhash_engine::Editing<ServerHost, Hash, Conversion>| {
        if let Ok(stored) = editing.value {
            swap(stored, editing.change);
        }
    };
    edit_then(
        host,
        name,
        Cause::Conversion,
        clock,
        &mut conversion,
        action,
        finish,
    );
}
