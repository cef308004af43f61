//! The server checks a user's right to the name that a call has when it runs. This checks the right to
//! the native command behind it.

use super::names::{NativeName, Role, role_of, twins};
use crate::host::ServerHost;
use crate::rights::nearest::{self, Denial, READERS, all_renamed, stand_ins};
use crate::rights::{self, Rules};
use crate::state::state;
use server_api::{Call, Lock, Str, User, log};
use xhash_commands::{COMMANDS, Command, Error, Keys};
use xhash_drop_in::{Presence, Twin};

const NOT_COVERED: Error = Error::fixed("ERR the key has no prefix of drop-in or native-names");

pub fn warn_of_lost_stand_ins(lock: Lock) {
    let is_lost = |(name, _): &(&str, _)| state(lock).server.lacking.borrow().contains(name);
    let needs_stand_ins =
        |twin: &&Twin| lock.capabilities().checks_acl && twin.presence != Presence::Present;
    for twin in twins()
        .iter()
        .map(|name| &name.twin)
        .filter(needs_stand_ins)
    {
        let mut stand_ins = stand_ins(&twin.command).iter();
        if let Some(relatives) = stand_ins.find(|relatives| relatives.iter().all(is_lost)) {
            log::warning(&all_renamed(twin.command.name, relatives));
        }
    }
}

/// Goes by the native command, and by its stand-ins too unless the server has it.
fn judge(user: &User, lock: Lock, name: &NativeName, arguments: &[&Str]) -> Result<(), Denial> {
    let command = &name.twin.command;
    match user.may_run_named(name.word.get(lock), arguments) {
        Some(false) => Err(Denial::ByName(command.name)),
        Some(true) if name.twin.presence != Presence::Lacking => Ok(()),
        _ => {
            let key = arguments[usize::from(command.keys == Keys::Counted)];
            nearest::judge(user, stand_ins(command), key)
        }
    }
}

/// For the command of a row, under its XH or XS name.
#[inline(never)]
pub fn check_row(
    host: &mut ServerHost,
    row: usize,
    name: Option<&NativeName>,
) -> Result<(), Error> {
    let (command, lock, arguments) = (&COMMANDS[row], host.server.lock(), host.arguments.strings);
    if !command.accepts(1 + arguments.len()) {
        return Err(Error::arity(command.name));
    }
    check_once(host, row, command, command.name, |user| match name {
        Some(name) => judge(user, lock, name, arguments),
        None => nearest::judge(user, stand_ins(command), arguments[0]),
    })
}

#[inline]
pub fn check_twin(host: &mut ServerHost, name: &NativeName) -> Result<(), Error> {
    let (command, lock, arguments) = (&name.twin.command, host.server.lock(), host.arguments);
    let judge = |user: &User| judge(user, lock, name, arguments.strings);
    check_once(host, name.row, command, &name.registered_name, judge)?;
    if lock.capabilities().checks_acl {
        return Ok(());
    }
    // A user who has only XHASH.HSET must not reach other native hashes by that name.
    let settings = state(lock).engine.settings();
    let keys = &arguments.bytes[command.key_positions(arguments.bytes)];
    let is_covered = keys.iter().any(|key| settings.covers(command.family, key));
    (is_covered || host.server.is_replaying())
        .then_some(())
        .ok_or(NOT_COVERED)
}

/// As [`rights::check`], unless the caller is known to have this right for every key.
#[inline]
fn check_once(
    host: &mut ServerHost,
    row: usize,
    command: &Command,
    registered_name: &str,
    judge: impl FnOnce(&User) -> Result<(), Denial>,
) -> Result<(), Error> {
    let (lock, grants) = (host.server.lock(), &host.state().drop_in.grants);
    // On 6.x the check is quicker than finding the user's name.
    let can_remember = lock.capabilities().checks_acl && grants.borrow().is_trusted();
    let user = can_remember.then(|| host.server.user_name()).flatten();
    if matches!(&user, Some(user) if grants.borrow().has(user.bytes(), row, command)) {
        return Ok(());
    }
    rights::check(host, registered_name, judge)?;
    if let Some(user) = user {
        grants.borrow_mut().add(user.bytes(), row, command, || {
            Rules::of(host.server, user.bytes()).is_some_and(goes_by_command_alone)
        });
    }
    Ok(())
}

/// For a command that every server has, such as `type`, under its new name.
pub fn check_native(
    host: &mut ServerHost,
    registered_name: &str,
    name: &'static str,
    arguments: &[&Str],
) -> Result<(), Error> {
    rights::check(host, registered_name, |user| {
        let is_allowed = user.may_run(name, arguments) == Some(true);
        is_allowed.then_some(()).ok_or(Denial::ByName(name))
    })
}

/// Whether a user's right to a hash or set command is the same for every key. A selector, or a rule
/// such as `+hget|key`, could allow it for one.
fn goes_by_command_alone(rules: Rules) -> bool {
    let names_a_key = |rule: &[u8]| {
        let bar = rule.iter().position(|&byte| byte == b'|');
        matches!(
            bar.and_then(|bar| role_of(rule.get(1..bar)?)),
            Some(Role::Twin(_))
        )
    };
    matches!(&rules.selectors()[..], [only] if !only.commands().any(names_a_key))
}

/// Whether to rewrite a call that may be queued. Only the server can abort a transaction, so a call that
/// the user may not make is left for it to refuse. So is one that would fail for its new name alone.
pub fn lets_queue(lock: Lock, call: &mut Call, name: &'static str, is_needed_now: bool) -> bool {
    let Some(user) = call.user(lock) else {
        return true;
    };
    let arguments: Vec<_> = (1..).map_while(|at| call.string(at)).collect();
    let denial = match role_of(name.as_bytes()) {
        Some(Role::Twin(name)) if name.twin.command.accepts(call.word_count()) => {
            judge(&user, lock, name, &arguments).err()
        }
        _ => (user.may_run(name, &arguments) == Some(false)).then_some(Denial::ByName(name)),
    };
    match denial {
        Some(Denial::ByName(_)) => false,
        Some(Denial::ByStandIn(stand_in, count)) if count < call.word_count() => {
            let words = vec![call.word(1).unwrap_or_default().to_vec(); count];
            drop(user);
            call.shorten_to(stand_in, &words);
            false
        }
        _ => is_needed_now || user.may_run(&format!("xhash.{name}"), &arguments) != Some(false),
    }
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
    let is_checked = rights::is_checked_by_server(host);
    let Some(user) = host.server.user() else {
        return Ok(());
    };
    let reads_natively = nearest::judge(&user, &[READERS], key).is_ok();
    let (reader, may_read) = match command.has_native_name() {
        true => ("hget", reads_natively),
        false => ("xhget", user.may_run("xhget", &[key; 2]) == Some(true)),
    };
    drop(user);
    if may_read && (reads_natively || is_checked || rights::is_granted(host, reader, &[key; 2])) {
        return Ok(());
    }
    let Some(user) = host.server.user() else {
        return Ok(());
    };
    user.log_denial(reader);
    let rest = format!(" has no permissions to run '{reader}' on this key, which GET needs");
    Err(Error::new(
        [b"NOPERM User ", user.name(), rest.as_bytes()].concat(),
    ))
}
