//! The server checks a user's right to the rewritten name. This checks the right to the native one.

use super::{TWINS, Twin};
use crate::host::ServerHost;
use server_api::{Lock, log};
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

pub fn check(host: &mut ServerHost, twin: &Twin) -> Result<(), Error> {
    let (arguments, drop_in) = (host.arguments.strings, &host.state().drop_in);
    let key = arguments[0];
    if !host.server.lock().capabilities().checks_acl {
        // Someone who calls XHASH.HSET by that name must at least not reach other native hashes.
        return drop_in
            .native_names
            .borrow()
            .cover(key.bytes())
            .then_some(())
            .ok_or(NOT_COVERED);
    }
    let Some(user) = host.server.user() else {
        return Ok(());
    };
    let name = twin.command.name;
    let denied = match user.may_run(name, arguments) {
        Some(false) => Some(name),
        Some(true) if !drop_in.is_placeholder(name.as_bytes()) => None,
        _ => (stand_ins(twin.command.access).iter())
            .find(|(stand_in, count)| user.may_run(stand_in, &[key; 3][..*count]) != Some(true))
            .map(|(stand_in, _)| *stand_in),
    };
    let Some(denied) = denied else { return Ok(()) };
    user.log_denial(denied);
    let rest = format!(" has no permissions to run the '{denied}' command");
    Err(Error::new(
        [b"NOPERM User ", user.name(), rest.as_bytes()].concat(),
    ))
}

/// For a server that loads with `native-names` on.
pub fn warn_of_gap(lock: Lock) {
    if lock.capabilities().checks_acl {
        return;
    }
    let writers = TWINS.iter().filter(|twin| twin.command.writes());
    let rule: String = writers
        .map(|twin| format!(" -{}", twin.registered_name))
        .collect();
    log::warning(&format!(
        "this server checks ACL rules against the names that native-names rewrites to. Where a \
         user has a rule such as -hset, add -xhash.hset. Where a user has -@write, add:{rule}"
    ));
}
