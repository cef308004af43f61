//! Reads and builds native sets. The API can only list one, so the rest takes the server's commands.

use super::write::in_batches;
use crate::host::ServerHost;
use server_api::{Str, log};
use std::ffi::CStr;
use xhash_commands::Error;
use xhash_engine::stream_in_slot;
use xhash_slots::slot_of;
use xhash_store::{Hash, PlainField};

/// Fails on a server whose own sets can have deadlines, which a copy would lose.
pub fn check_readable(host: &ServerHost) -> Result<(), Error> {
    match host.state().server.has_member_expiry.get() {
        true => Err(Error::fixed(
            "ERR xhash does not read the native sets of a server that has member expiry of its own",
        )),
        false => Ok(()),
    }
}

pub fn each_member(
    host: &mut ServerHost,
    key: &Str,
    enough: usize,
    visit: &mut dyn FnMut(&[u8]),
) -> Result<(), Error> {
    check_readable(host)?;
    host.peek(key).each_member(enough, visit);
    Ok(())
}

pub fn whole(host: &mut ServerHost, key: &Str) -> Result<Hash, Error> {
    let mut copy = Hash::default();
    each_member(host, key, usize::MAX, &mut |member| {
        copy.put(PlainField::member(member))
    })?;
    Ok(copy)
}

pub fn contains(host: &mut ServerHost, key: &Str, member: &[u8]) -> Result<bool, Error> {
    check_readable(host)?;
    let answer = host.call(c"SISMEMBER", &[key.bytes(), member]);
    let unreadable = Error::fixed("ERR cannot read the native set: the server refused SISMEMBER");
    Ok(answer
        .and_then(|answer| answer.integer())
        .ok_or(unreadable)?
        == 1)
}

/// Those of `names` that are members.
pub fn named(host: &mut ServerHost, key: &Str, names: &[&[u8]]) -> Result<Hash, Error> {
    let mut copy = Hash::default();
    for name in names {
        if contains(host, key, name)? {
            copy.put(PlainField::member(name));
        }
    }
    Ok(copy)
}

pub fn need(host: &mut ServerHost, command: &CStr) -> Result<(), Error> {
    let name = command.to_string_lossy();
    let error = || {
        Error::new(format!(
            "ERR a native set needs {name}, which this server has renamed"
        ))
    };
    host.has_command(command).then_some(()).ok_or_else(error)
}

/// Fails if the server would refuse `SADD` on this key once it is missing.
pub fn check_creatable(host: &mut ServerHost, key: &Str) -> Result<(), Error> {
    need(host, c"SADD")?;
    if !host.server.is_cluster() {
        return Ok(());
    }
    need(host, c"SREM")?;
    // The server routes a call before it runs it, and this one removes nothing.
    let missing = stream_in_slot(b"xhash:no-such-key", slot_of(key.bytes()));
    match host.call(c"SREM", &[&missing, b""]) {
        Some(_) => Ok(()),
        None => Err(Error::fixed(
            "TRYAGAIN a native set cannot be made while its slot is migrating",
        )),
    }
}

/// Runs `SADD` or `SREM`, without replicating it.
pub fn write(host: &mut ServerHost, command: &CStr, key: &Str, members: &[&[u8]]) {
    let answer = host.call(command, &[&[key.bytes()], members].concat());
    if answer.is_none_or(|answer| answer.is_error()) {
        log::failure(&command.to_string_lossy());
    }
}

/// The key is missing, and becomes a native set with the names in `hash`.
pub fn build(host: &mut ServerHost, key: &Str, hash: &Hash) {
    let members = hash.fields().map(|member| [member.name]);
    in_batches(members, |members| write(host, c"SADD", key, members));
}
