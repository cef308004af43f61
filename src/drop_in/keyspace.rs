//! `TYPE` and `SCAN ... TYPE hash`, which take an xhash for a hash under `drop-in`, and `XHTYPE`, which
//! does not. They do the same for sets.

use super::sort::{SORT, SORT_RO};
use super::{Holding, acl, holding};
use crate::data_type::{has_had_values, name_of};
use crate::host::ServerHost;
use crate::state::state;
use server_api::{Call, Lock, Touch};
use std::ffi::CStr;
use xhash_commands::{Error, Family, parse};

/// The commands that are rewritten beside the hash and set commands.
pub const NAMES: [&str; 4] = ["type", "scan", SORT.name, SORT_RO.name];

/// Two scans from one cursor end at the same one, unless the first deleted expired keys or the server
/// began or ended a resize in between.
const SCAN_TRIES: usize = 16;

/// The name that a call is rewritten to, if it could meet an xhash under `drop-in`.
#[inline(never)]
pub fn new_name(lock: Lock, name: &[u8], call: &Call) -> Option<&'static str> {
    let drop_in = &state(lock).drop_in;
    let prefixes = &drop_in.coverage.borrow().drop_in;
    let new_name = if name.eq_ignore_ascii_case(b"type") {
        (call.word_count() == 2 && prefixes.cover(call.word(1)?)).then_some("xhash.type")
    } else if name.eq_ignore_ascii_case(b"scan") {
        let words = call.arguments();
        let pattern = last_option(&words, "MATCH").map_or(&[][..], |at| words[at]);
        let start = pattern.split(|byte| b"*?[\\".contains(byte)).next()?;
        (asked_family(&words).is_some() && prefixes.may_cover(start)).then_some("xhash.scan")
    } else {
        None
    };
    new_name.filter(|_| !drop_in.lacks(name))
}

/// Where the value of an option of `SCAN` is among the words after the command's name.
fn last_option(words: &[&[u8]], option: &str) -> Option<usize> {
    (2..words.len())
        .step_by(2)
        .rfind(|&at| parse::is(words[at - 1], option))
}

/// The family that `TYPE` asks for, and where that word is.
fn asked_family(words: &[&[u8]]) -> Option<(Family, usize)> {
    let at = last_option(words, "TYPE")?;
    let family = Family::ALL
        .into_iter()
        .find(|family| parse::is(words[at], family.name()));
    Some((family?, at))
}

pub(super) fn refusal(command: &CStr) -> Error {
    Error::new(format!(
        "ERR the server refused '{}'",
        command.to_string_lossy()
    ))
}

fn forward(host: &mut ServerHost, command: &CStr) -> Result<(), Error> {
    let answer = host
        .server
        .call_for_client(command, host.arguments.strings, false);
    answer
        .map(|answer| host.server.client().relay(&answer))
        .ok_or_else(|| refusal(command))
}

/// `XHTYPE key`.
pub fn real_type(host: &mut ServerHost) -> Result<(), Error> {
    reply_with_type(host, "xhtype", false)
}

/// `XHASH.TYPE key`.
pub fn apparent_type(host: &mut ServerHost) -> Result<(), Error> {
    acl::check_native(host, "type")?;
    let drop_in = &host.state().drop_in;
    let is_covered = (host.arguments.bytes.first()).is_some_and(|key| drop_in.covers(key));
    reply_with_type(host, "type", is_covered)
}

fn reply_with_type(
    host: &mut ServerHost,
    command: &str,
    passes_for_native: bool,
) -> Result<(), Error> {
    let &[name] = host.arguments.strings else {
        return Err(Error::arity(command));
    };
    // While writes are paused, 6.2 hides a key that is past its TTL only from a read.
    let is_hidden = |host: &mut ServerHost| {
        host.server.writes_are_paused() && host.server.open_to_read(name, Touch::No).is_missing()
    };
    let ours =
        (Family::ALL.into_iter()).find(|&family| holding(host, name, family) == Holding::Ours);
    if let Some(family) = ours.filter(|_| !is_hidden(host)) {
        host.server.client().status(match family {
            Family::Hash if passes_for_native => c"hash",
            Family::Set if passes_for_native => c"set",
            _ => name_of(family),
        });
    } else if let Err(refused) = forward(host, c"TYPE") {
        // `TYPE` is renamed, or the key has just been deleted in a slot that is migrating.
        let native_type = host.server.open_to_read(name, Touch::No).native_type();
        host.server.client().status(native_type.ok_or(refused)?);
    }
    Ok(())
}

/// `XHASH.SCAN cursor ...` scans the same stretch once for each kind of hash or set. Looking at the keys
/// instead would miss some in a cluster, where a transaction or a script can open only its own slot.
pub fn scan(host: &mut ServerHost) -> Result<(), Error> {
    let (words, drop_in) = (host.arguments.bytes, &host.state().drop_in);
    if drop_in.coverage.borrow().drop_in.is_empty() {
        return Err(Error::fixed(
            "ERR XHASH.SCAN works only while drop-in is set",
        ));
    }
    acl::check_native(host, "scan")?;
    let Some((family, at)) = asked_family(words).filter(|&(family, _)| has_had_values(family))
    else {
        return forward(host, c"SCAN");
    };
    let mut for_ours = words.to_vec();
    for_ours[at] = name_of(family).to_bytes();
    let client = host.server.client();
    for tries_left in (0..SCAN_TRIES).rev() {
        let [native, ours] = [words, &for_ours].map(|words| host.call(c"SCAN", words));
        let (native, ours) = native.zip(ours).ok_or_else(|| refusal(c"SCAN"))?;
        let Some(((cursor, mut keys), (our_cursor, our_keys))) = native.page().zip(ours.page())
        else {
            client.relay(&native);
            break;
        };
        // After deletions the second scan has gone further, so the first one's cursor skips nothing.
        if cursor == our_cursor || tries_left == 0 {
            keys.extend(our_keys.into_iter().filter(|key| drop_in.covers(key)));
            client.array(2);
            client.bulk(cursor);
            client.array(keys.len());
            keys.into_iter().for_each(|key| client.bulk(key));
            break;
        }
    }
    Ok(())
}
