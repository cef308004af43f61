//! The server checks a user's right to the rewritten name. This checks the right to the native one.

use super::{Twin, twins};
use crate::host::ServerHost;
use crate::state::state;
use server_api::{Lock, Str, User, log};
use xhash_commands::{Access, Command, Error, Family};

const NOT_COVERED: Error = Error::fixed("ERR the key has no prefix of native-names");

/// Commands that do one kind of thing, each with the number of its arguments. The first that has not
/// been renamed speaks for all.
type Relatives = &'static [(&'static str, usize)];

const READERS: Relatives = &[("hget", 2), ("hmget", 2), ("hgetall", 1)];
const SETTERS: Relatives = &[("hset", 3), ("hmset", 3), ("hsetnx", 3)];
const DELETERS: Relatives = &[("hdel", 2), ("hset", 3), ("hmset", 3)];
const SET_READERS: Relatives = &[("sismember", 2), ("smembers", 1), ("sscan", 2)];
const SET_WRITERS: Relatives = &[("sadd", 2), ("srem", 2)];

/// What a user must be allowed instead of a command that this server lacks, and that no rule can
/// therefore name. Without this, `-@write` would let `HSETEX` through before 7.2.
fn stand_ins(command: &Command) -> &'static [Relatives] {
    match command.access {
        Access::Inspect | Access::Read if command.family == Family::Set => &[SET_READERS],
        _ if command.family == Family::Set => &[SET_WRITERS],
        Access::Inspect | Access::Read => &[READERS],
        Access::Insert | Access::Update => &[SETTERS],
        Access::ReadUpdate => &[READERS, SETTERS],
        Access::Delete | Access::ReadDelete => &[READERS, DELETERS],
    }
}

fn all_renamed(twin: &Twin, relatives: Relatives) -> String {
    let names: Vec<_> = relatives.iter().map(|(name, _)| *name).collect();
    format!(
        "the right to run '{}' cannot be checked, as these are all renamed or disabled: {}",
        twin.command.name,
        names.join(", ")
    )
}

pub fn warn_of_lost_stand_ins(lock: Lock) {
    let is_lost = |(name, _): &(&str, _)| state(lock).drop_in.lacks(name.as_bytes());
    let needs_stand_ins = |twin: &&Twin| lock.capabilities().checks_acl && !twin.is_on_server;
    for twin in twins().iter().filter(needs_stand_ins) {
        let mut stand_ins = stand_ins(&twin.command).iter();
        if let Some(relatives) = stand_ins.find(|relatives| relatives.iter().all(is_lost)) {
            log::warning(&all_renamed(twin, relatives));
        }
    }
}

pub fn check_twin(host: &mut ServerHost, twin: &Twin) -> Result<(), Error> {
    let (lock, arguments, words) = (
        host.server.lock(),
        host.arguments.strings,
        host.arguments.bytes,
    );
    if !lock.capabilities().checks_acl {
        // Someone who calls XHASH.HSET by that name must at least not reach other native hashes.
        return super::mode_of(host, &twin.command)
            .map(drop)
            .ok_or(NOT_COVERED);
    }
    let Some(user) = host.server.user() else {
        return Ok(());
    };
    let first_key = twin.command.key_positions(words).start;
    let (name, key) = (twin.command.name, arguments[first_key]);
    match user.may_run_named(twin.word.get(lock), arguments) {
        Some(false) => return Err(deny(&user, name)),
        Some(true) if twin.is_on_server => return Ok(()),
        _ => {}
    }
    for relatives in stand_ins(&twin.command) {
        let ask = |&(name, count)| Some((name, user.may_run(name, &[key; 3][..count])?));
        match relatives.iter().find_map(ask) {
            Some((_, true)) => {}
            Some((stand_in, false)) => return Err(deny(&user, stand_in)),
            None => return Err(Error::new(format!("ERR {}", all_renamed(twin, relatives)))),
        }
    }
    Ok(())
}

/// A write with `GET` shows values, so its caller must be allowed to read them.
#[inline]
pub fn check_old_values(host: &mut ServerHost, command: &Command) -> Result<(), Error> {
    match host.arguments.bytes {
        [_, args @ ..] if command.returns_old_values(args) => check_reader(host, command),
        _ => Ok(()),
    }
}

#[cold]
fn check_reader(host: &mut ServerHost, command: &Command) -> Result<(), Error> {
    let key = host.arguments.strings[0];
    let Some(user) = host.server.user() else {
        return Ok(());
    };
    let readers = match command.name.starts_with('x') {
        true => &[("xhget", 2)],
        false => READERS,
    };
    let ask = |&(name, count)| Some((name, user.may_run(name, &[key; 2][..count])?));
    match readers
        .iter()
        .find_map(ask)
        .unwrap_or((readers[0].0, false))
    {
        (_, true) => Ok(()),
        (reader, false) => {
            user.log_denial(reader);
            let rest =
                format!(" has no permissions to run '{reader}' on this key, which GET needs");
            Err(Error::new(
                [b"NOPERM User ", user.name(), rest.as_bytes()].concat(),
            ))
        }
    }
}

/// For a command that every server has, such as `type`. On 6.x nothing can be checked.
pub fn check_native(host: &mut ServerHost, name: &str) -> Result<(), Error> {
    check_call(host, name, host.arguments.strings)
}

/// As [`check_native`], where the native command has other arguments than the running one.
pub fn check_call(host: &mut ServerHost, name: &str, arguments: &[&Str]) -> Result<(), Error> {
    match host.server.user() {
        Some(user) if user.may_run(name, arguments) != Some(true) => Err(deny(&user, name)),
        _ => Ok(()),
    }
}

fn deny(user: &User, command: &str) -> Error {
    user.log_denial(command);
    let rest = format!(" has no permissions to run the '{command}' command");
    Error::new([b"NOPERM User ", user.name(), rest.as_bytes()].concat())
}
