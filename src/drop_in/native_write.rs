//! Does to a native hash what a handler did to a copy of its fields.

use crate::host::ServerHost;
use server_api::log;
use std::ffi::CStr;
use xhash_commands::Change;
use xhash_store::Hash;

/// The server's own commands make the change, so they also replicate and announce it. False, with
/// nothing changed, if one of them is renamed.
pub fn apply(host: &mut ServerHost, change: &Change, result: &Hash) -> bool {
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
            // Each of the others is a native command with an X in front.
            _ => add(&command[1..], words),
        },
    );
    if !calls.iter().all(|(command, _)| host.has_command(command)) {
        return false;
    }
    for (command, words) in calls {
        let words: Vec<_> = words.iter().map(Vec::as_slice).collect();
        if host
            .server
            .call_replicated(command, &words)
            .is_none_or(|answer| answer.is_error())
        {
            log::failure(&command.to_string_lossy());
        }
    }
    true
}
