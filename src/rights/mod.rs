//! Keeps the module's commands from giving a user a new power.
//!
//! Before 7.2 they are in no ACL category, so the server lets `+@all -@write` run them all. There a user
//! must be allowed the nearest native command too, unless a rule has granted ours by name. The same goes
//! on every server once a setting lets our commands reach native keys.

pub mod nearest;
mod rules;

pub use rules::{Rules, Selector, fact};

use crate::host::ServerHost;
use nearest::{Denial, Relatives};
use server_api::{Str, User};
use xhash_commands::Error;

/// Whether the server's own check of a command's name and categories is enough.
#[inline]
pub fn is_checked_by_server(host: &ServerHost) -> bool {
    host.server.lock().capabilities().has_acl_categories
        && !host.state().engine.settings().has_native_names()
}

/// For a call of the command that is registered as `name`.
#[inline(never)]
pub fn check(
    host: &mut ServerHost,
    name: &str,
    judge: impl FnOnce(&User) -> Result<(), Denial>,
) -> Result<(), Error> {
    // On 6.x, rules that do not start from `+@all` have named each of our commands that they allow.
    let user = (host.server.user()).filter(|user| user.starts_from_all() != Some(false));
    match user.map_or(Ok(()), |user| judge(&user)) {
        Err(denial) if !is_granted(host, name, host.arguments.strings) => {
            Err(refuse(host, name, denial))
        }
        _ => Ok(()),
    }
}

/// As [`check`], by relatives alone.
pub fn check_by(host: &mut ServerHost, name: &str, needs: &[Relatives]) -> Result<(), Error> {
    match host.arguments.strings.first() {
        Some(key) => check(host, name, |user| nearest::judge(user, needs, key)),
        None => Err(Error::arity(name)),
    }
}

pub fn refuse(host: &mut ServerHost, name: &str, denial: Denial) -> Error {
    let name = name.trim_start_matches("xhash.");
    let user = host.server.user();
    user.map_or(Error::fixed("NOPERM"), |user| denial.refuse(&user, name))
}

/// Whether a call that the server allows is allowed on purpose. Before 7.2 it forgets a `+name` that follows
/// `+@all`, so such a rule cannot count.
pub fn is_granted(host: &mut ServerHost, name: &str, arguments: &[&Str]) -> bool {
    let Some(user) = host.server.user() else {
        return true;
    };
    if let Some(starts_from_all) = user.starts_from_all() {
        return !starts_from_all;
    }
    // From 7.0, a rewritten call always needs the right to its native command.
    if name.starts_with("xhash.") {
        return false;
    }
    let user_name = user.name().to_vec();
    drop(user);
    let Some(rules) = Rules::of(host.server, &user_name) else {
        return false;
    };
    let selectors = rules.selectors();
    let names_it = |selector: &&Selector| {
        let is_it = |rule: &[u8]| {
            let granted = rule.strip_prefix(b"+").unwrap_or_default();
            granted.split(|&byte| byte == b'|').next() == Some(name.as_bytes())
        };
        selector.commands().any(is_it) || selector.commands().eq([b"+@all"])
    };
    selectors.iter().filter(names_it).any(|selector| {
        // With only one selector, that is the one that allows it.
        selectors.len() == 1
            || (host.server)
                .trial_user(selector.scope().chain(selector.commands()))
                .is_some_and(|user| user.may_run(name, arguments) == Some(true))
    })
}
