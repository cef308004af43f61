//! Does to a native hash or set what a handler did to a copy of its fields.

use super::is_missing;
use super::keyspace::refusal;
use crate::host::ServerHost;
use server_api::{EventClass, OwnedStr, Replicator, Touch, log};
use std::ffi::CStr;
use xhash_commands::{Change, Error, Event, Family};
use xhash_store::Hash;

/// The server's own commands make the change, so they also replicate and announce it. False, with
/// nothing changed, if one of them is renamed.
pub fn apply(
    host: &mut ServerHost,
    family: Family,
    change: &Change,
    result: &Hash,
) -> Result<bool, Error> {
    let (key, mut calls) = (host.arguments.bytes[0], Vec::<(&CStr, Vec<Vec<u8>>)>::new());
    let mut add = |command, words: &[&[u8]]| {
        calls.push((
            command,
            [&[key], words]
                .concat()
                .into_iter()
                .map(Vec::from)
                .collect(),
        ))
    };
    change.encode(
        family,
        result,
        &mut |command, words| match (command.to_bytes(), words) {
            (b"XHSETEX", [_, time, label, count, pairs @ ..]) => {
                add(c"HSET", pairs);
                let names = pairs.iter().step_by(2);
                add(
                    c"HPEXPIREAT",
                    &[time, label, count]
                        .into_iter()
                        .chain(names)
                        .copied()
                        .collect::<Vec<_>>(),
                );
            }
            // A native set is given no deadline.
            (b"XSADDEX", [_, _, members @ ..]) => add(c"SADD", members),
            // Each of the others is a native command with an X in front.
            _ => add(&command[1..], words),
        },
    );
    if !calls.iter().all(|(command, _)| host.has_command(command)) {
        return Ok(false);
    }
    for (command, words) in calls {
        let words: Vec<_> = words.iter().map(Vec::as_slice).collect();
        let answer = host.server.call_replicated(command, &words);
        let error = match answer.map(|answer| answer.error().map(Error::new)) {
            Some(None) => continue,
            Some(Some(error)) => error,
            // The API cannot make a native set, so it has to be an xset.
            None if is_missing(host) && command == c"SADD" => return Ok(false),
            None if is_missing(host) => {
                // No other command does anything to a missing key.
                if command == c"HSET" {
                    create(host, change, &words[1..]);
                }
                continue;
            }
            None => refusal(command),
        };
        log::failure(&command.to_string_lossy());
        return Err(error);
    }
    Ok(true)
}

/// Does the work of an `HSET` on a missing key, which the server has refused to route.
fn create(host: &mut ServerHost, change: &Change, pairs: &[&[u8]]) {
    let name = host.arguments.strings[0];
    let mut key = host.server.open_to_write(name, Touch::Yes);
    for [field, value] in pairs.as_chunks().0 {
        key.set_native_field(&OwnedStr::new(field), &OwnedStr::new(value));
    }
    key.close_modified();
    Replicator::new(host.server, host.arguments).replicate(c"HSET", name.bytes(), pairs);
    let names: Vec<_> = pairs.iter().copied().step_by(2).collect();
    let event = change.events().next().unwrap_or(Event::Set);
    host.server
        .notify(EventClass::Hash, event.name(Family::Hash), name, &names);
}
