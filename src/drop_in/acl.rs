//! The server checks a user's right to the rewritten name. This checks the right to the native one.

use super::Twin;
use crate::host::ServerHost;
use server_api::{Str, User};
use xhash_commands::{Access, Error};

const NOT_COVERED: Error = Error::fixed("ERR the key has no prefix of native-names");

/// What a user must be allowed instead of a command that this server lacks, and that no rule can
/// therefore name. Without this, `-@write` would let `HSETEX` through before 7.2.
///
/// Each comes with the number of its arguments.
fn stand_ins(access: Access) -> &'static [(&'static str, usize)] {
    match access {
        Access::Inspect | Access::Read => &[("hget", 2)],
        Access::Insert | Access::Update => &[("hset", 3)],
        Access::ReadUpdate => &[("hget", 2), ("hset", 3)],
        Access::Delete | Access::ReadDelete => &[("hget", 2), ("hdel", 2)],
    }
}

pub fn check_twin(host: &mut ServerHost, twin: &Twin) -> Result<(), Error> {
    let (lock, arguments) = (host.server.lock(), host.arguments.strings);
    if !lock.capabilities().checks_acl {
        // Someone who calls XHASH.HSET by that name must at least not reach other native hashes.
        return super::mode_of(host).map(drop).ok_or(NOT_COVERED);
    }
    let Some(user) = host.server.user() else {
        return Ok(());
    };
    let (name, key) = (twin.command.name, arguments[0]);
    let denied = match user.may_run_named(twin.word.get(lock), arguments) {
        Some(false) => Some(name),
        Some(true) if twin.is_on_server => None,
        _ => (stand_ins(twin.command.access).iter())
            .find(|(stand_in, count)| user.may_run(stand_in, &[key; 3][..*count]) != Some(true))
            .map(|(stand_in, _)| *stand_in),
    };
    denied.map_or(Ok(()), |denied| Err(deny(&user, denied)))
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
