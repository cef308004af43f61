//! Runs the commands of the table.

use crate::collection::Collection;
use crate::edit::{Cause, edit};
use crate::host::{Holds, Touch};
use crate::reclaim;
use crate::xsets::Xsets;
use std::cell::Cell;
use xhash_commands::{
    Change, Clock, Command, Discard, Error, Family, Handler, Key, Reclaim, Reply, View,
};
use xhash_store::{Hash, Set};

/// `names` and `words` are both the words after the command's name. With `must_exist`, a write to one
/// key gets `WRONGTYPE` if that is missing.
#[inline(always)]
pub fn run<H: Holds<Hash> + Holds<Set>>(
    host: &mut H,
    command: &Command,
    names: &[&H::Name],
    words: &[&[u8]],
    must_exist: bool,
    reply: &mut dyn Reply,
) -> Result<(), Error> {
    // Before 7.0 the server leaves the arity to the module.
    let ([name, ..], [_, args @ ..]) = (names, words) else {
        return Err(Error::arity(command.name));
    };
    match (command.family, command.handler) {
        (Family::Hash, _) => on_one_key::<H, Hash>(host, command, name, args, must_exist, reply),
        (_, Handler::OverSets(handler)) if command.accepts(1 + words.len()) => {
            handler(words, &mut Xsets::new(host, names), reply)
        }
        (Family::Set, _) => on_one_key::<H, Set>(host, command, name, args, must_exist, reply),
    }
}

#[inline(always)]
fn on_one_key<H: Holds<P>, P: Collection>(
    host: &mut H,
    command: &Command,
    name: &H::Name,
    args: &[&[u8]],
    must_exist: bool,
    reply: &mut dyn Reply,
) -> Result<(), Error> {
    let mut clock = Clock::at(host.command_time());
    if command.writes() {
        clock.replaying = host.is_replaying();
        clock.default_seconds = match P::FAMILY {
            _ if clock.replaying => 0,
            Family::Hash => host.engine().default_seconds(name),
            Family::Set => {
                (host.engine().settings().default_member_ttls).seconds_for(name.as_ref())
            }
        };
    }
    let (request, saw_expired) = (command.request(args, clock)?, Cell::new(false));
    let mut outcome = Ok(());
    match command.handler {
        Handler::Read(read) => host.read(name, Touch::Yes, |found| {
            outcome = read(
                request,
                found.map(|hash| View::new(hash.map(P::hash), clock, &saw_expired)),
                reply,
            );
        }),
        Handler::Write(write) => {
            if command.grows && !must_exist && !host.has_held_values() {
                check_first_write::<H, P>(host, command, name, args, clock)?;
            }
            // A replica makes a native value for a native name, so such a call must not create the key.
            let may_repeat = must_exist || !command.has_native_name();
            let cause = Cause::Command {
                is_plain: command.is_plain && may_repeat && clock.default_seconds == 0,
                // A newer primary's command may have a syntax that only its native name takes.
                new_name: command.row_name.filter(|_| !clock.replaying),
            };
            edit(
                host,
                name,
                cause,
                clock,
                &mut Change::default(),
                |editing| {
                    let policy = editing.policy();
                    outcome = match editing.value {
                        Ok(None) if must_exist => Err(Error::WRONG_TYPE),
                        Ok(value) => P::lend(value, |hash| {
                            let key = Key::new(hash, clock, policy, &saw_expired, editing.change);
                            write(request, Ok(key), reply)
                        }),
                        Err(wrong) => write(request, Err(wrong), reply),
                    };
                },
            );
        }
        Handler::OverSets(_) => unreachable!("only a wrong arity leads here, and that was refused"),
    }
    if saw_expired.get() {
        reclaim::soon(host, name.as_ref());
    }
    outcome
}

/// Tries a write out on a missing key, so that the host is asked only about one that has an effect.
#[cold]
fn check_first_write<H: Holds<P>, P: Collection>(
    host: &mut H,
    command: &Command,
    name: &H::Name,
    args: &[&[u8]],
    clock: Clock,
) -> Result<(), Error> {
    let is_missing = host.read(name, Touch::No, |found| matches!(found, Ok(None)));
    let change = || {
        command
            .run_on(&mut None, args, clock, Reclaim::Names, &mut Discard)
            .1
    };
    match is_missing && !change().is_empty() {
        true => host.check_may_create(),
        false => Ok(()),
    }
}
