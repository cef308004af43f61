//! The entry points of the commands: each checks the caller's rights, and passes the call on.

use super::acl;
use super::names::{NativeName, SORT_RO, SORT_STORE, Sort};
use crate::host::ServerHost;
use crate::reply::ToClient;
use crate::rights;
use server_api::{Client, Lock, OwnedStr, Str};
use std::ffi::CStr;
use xhash_commands::{Command, Error, Keys};
use xhash_drop_in::{Call, Holding, Native, Twin, keyspace, sort};
use xhash_slots::slot_of;

/// Runs the command of a row, under its XH or XS name.
#[inline]
pub fn row(
    host: &mut ServerHost,
    row: usize,
    command: &Command,
    name: Option<&NativeName>,
) -> Result<(), Error> {
    if !rights::is_checked_by_server(host) {
        acl::check_row(host, row, name)?;
    }
    serve(host, command, name.map(|it| &it.twin), host.server.client())
}

/// Runs a command under its native name.
pub fn twin(host: &mut ServerHost, name: &NativeName) -> Result<(), Error> {
    let command = &name.twin.command;
    note_command(host);
    if !command.accepts(1 + host.arguments.strings.len()) {
        return Err(Error::arity(command.name));
    }
    acl::check_twin(host, name)?;
    let client = host.server.client().as_the_server_would();
    serve(host, command, Some(&name.twin), client)
}

#[inline]
fn note_command(host: &ServerHost) {
    // On 6.0 a script can look like a transaction.
    let is_in_exec = || {
        host.server.is_in_transaction_or_script()
            && !host.server.is_in_script()
            && !host.server.is_loading()
    };
    let mut transactions = host.state().drop_in.transactions.borrow_mut();
    transactions.note_command(|| host.server.client_id(), is_in_exec);
}

#[inline(never)]
fn serve(
    host: &mut ServerHost,
    command: &Command,
    twin: Option<&Twin>,
    client: Client,
) -> Result<(), Error> {
    let (names, words) = (host.arguments.strings, host.arguments.bytes);
    acl::check_old_values(host, command)?;
    if command.keys == Keys::Counted {
        check_routing(host, command, &names[command.key_positions(words)])?;
    }
    let call = Call {
        command,
        twin,
        words,
    };
    xhash_drop_in::serve(host, call, names, &mut ToClient(client))
}

/// Some servers route counted keys by the first, and track only that one for clients' caches. A read of
/// them all makes up for both.
fn check_routing(host: &mut ServerHost, command: &Command, keys: &[&Str]) -> Result<(), Error> {
    if keys.len() < 2 || host.server.lock().capabilities().asks_for_keys_safely {
        return Ok(());
    }
    let is_apart = |pair: &[&Str]| slot_of(pair[0].bytes()) != slot_of(pair[1].bytes());
    if host.server.is_cluster() && keys.windows(2).any(is_apart) {
        return Err(Error::fixed(
            "CROSSSLOT Keys in request don't hash to the same slot",
        ));
    }
    let is_ours = |key: &&Str| matches!(host.holding(key), Holding::Ours(_));
    if command.has_native_name() && !keys.iter().any(is_ours) && !host.server.is_cluster() {
        // The server's own command will read them.
        return Ok(());
    }
    match host.server.call_strings(c"EXISTS", keys).is_none() && host.has_command(c"EXISTS") {
        true => Err(Error::fixed(
            "TRYAGAIN Multiple keys request during rehashing of slot",
        )),
        false => Ok(()),
    }
}

/// `XHTYPE key`.
pub fn real_type(host: &mut ServerHost) -> Result<(), Error> {
    reply_with_type(host, "xhtype")
}

/// `XHASH.TYPE key`.
pub fn apparent_type(host: &mut ServerHost) -> Result<(), Error> {
    acl::check_native(host, "xhash.type", "type", host.arguments.strings)?;
    reply_with_type(host, "type")
}

fn reply_with_type(host: &mut ServerHost, command: &str) -> Result<(), Error> {
    let (&[key], client) = (host.arguments.strings, host.server.client()) else {
        return Err(Error::arity(command));
    };
    keyspace::reply_with_type(host, key, command == "type", &mut ToClient(client))
}

/// A scan or a pattern can read any key, so its new name must be no way round what bars the native one.
fn check_present(host: &ServerHost, registered_name: &str, command: &CStr) -> Result<(), Error> {
    if !host.state().server.lacks(command) {
        return Ok(());
    }
    let [name, command] = [registered_name, &command.to_string_lossy()].map(str::to_uppercase);
    Err(Error::new(format!(
        "ERR {name} works only where the server has {command}"
    )))
}

/// `XHASH.SCAN cursor ...`, or `XHASH.CLUSTERSCAN`.
pub fn scan(host: &mut ServerHost, command: &'static CStr) -> Result<(), Error> {
    let (name, client) = (command.to_str().unwrap_or_default(), host.server.client());
    let registered_name = format!("xhash.{name}");
    check_present(host, &registered_name, command)?;
    acl::check_native(host, &registered_name, name, host.arguments.strings)?;
    keyspace::scan(host, command, host.arguments.bytes, &mut ToClient(client))
}

/// False on the first releases of 7.0. They have ACL rules for patterns, but give a module no way to
/// apply them.
pub fn can_sort(lock: Lock) -> bool {
    let can = lock.capabilities();
    can.calls_as_user || !can.checks_acl
}

pub fn sort(host: &mut ServerHost, kind: Sort) -> Result<(), Error> {
    let (keyword, client) = (OwnedStr::new(b"STORE"), host.server.client());
    let names = match (kind == SORT_STORE, host.arguments.strings) {
        (true, [key, rest @ ..]) if !rest.is_empty() => [&[*key, &keyword], rest].concat(),
        (false, all @ [_, ..]) => all.to_vec(),
        _ => return Err(Error::arity(kind.registered_name)),
    };
    let words: Vec<_> = names.iter().map(|word| word.bytes()).collect();
    if !host.server.is_replaying() {
        check_present(host, kind.registered_name, kind.command)?;
        if !can_sort(host.server.lock()) {
            let name = kind.registered_name.to_uppercase();
            return Err(Error::new(format!(
                "ERR {name} works only on later releases of Redis 7.0"
            )));
        }
        acl::check_native(host, kind.registered_name, kind.name, &names)?;
    }
    // A `STORE` among the options names a key that the server has not checked. `SORT_RO` refuses it itself.
    if kind != SORT_RO && sort::store_count(&words) > usize::from(kind == SORT_STORE) {
        return Err(Error::SYNTAX);
    }
    sort::sort(host, kind.command, &names, &words, &mut ToClient(client))
}
