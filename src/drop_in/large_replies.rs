//! Reads of a native hash or set whose reply is too large to forward.
//!
//! The server buffers a forwarded reply whole, and applies the client's output limit only afterwards.
//! These replies go out a piece at a time instead, so the limit holds as it does without the module.

use super::Twin;
use crate::convert::{native_set, read};
use crate::host::ServerHost;
use server_api::{Client, OwnedStr, log};
use std::collections::BTreeSet;
use xhash_commands::{Family, Looks, parse};

/// A reply may repeat this many values and still be forwarded, if they are small.
const FEW_VALUES: usize = 8;
const LARGE_HASH_BYTES: i64 = 1 << 20;
const LARGE_VALUE_BYTES: usize = LARGE_HASH_BYTES as usize / FEW_VALUES;

fn field_count(host: &mut ServerHost) -> usize {
    host.peek(host.arguments.strings[0]).native_len()
}

/// Whether the reply may hold the same value many times, and so be far larger than the hash.
pub fn repeats_fields(host: &mut ServerHost, twin: &Twin) -> bool {
    match (twin.command.looks, &host.arguments.bytes[1..]) {
        (Looks::AtEachMention, names) => {
            let repeats = repeats(names);
            repeats.len() >= FEW_VALUES || repeats.iter().any(|name| has_large_value(host, name))
        }
        (Looks::AtRandomFields, [count, ..]) => {
            let Some(count @ ..-1) = parse::integer(count) else {
                return false;
            };
            let draws = count.unsigned_abs() as usize;
            draws > field_count(host) && (draws > FEW_VALUES || is_large(host))
        }
        _ => false,
    }
}

/// Each mention of a name after its first. For a few names, with no repeat, this allocates nothing.
fn repeats<'n>(names: &[&'n [u8]]) -> Vec<&'n [u8]> {
    let mut seen = BTreeSet::new();
    let is_repeat = |&(at, name): &(usize, &'n [u8])| match names.len() > FEW_VALUES {
        true => !seen.insert(name),
        false => names[..at].contains(&name),
    };
    let repeats = names.iter().copied().enumerate().filter(is_repeat);
    repeats.map(|(_, name)| name).collect()
}

fn has_large_value(host: &mut ServerHost, field: &[u8]) -> bool {
    let key = host.peek(host.arguments.strings[0]);
    (key.native_field(&OwnedStr::new(field)))
        .is_some_and(|value| value.bytes().len() > LARGE_VALUE_BYTES)
}

fn is_large(host: &mut ServerHost) -> bool {
    let words = [b"USAGE", host.arguments.bytes[0], b"SAMPLES", b"8"];
    host.call(c"MEMORY", &words).is_none_or(|reply| {
        !reply.is_null() && reply.integer().is_none_or(|bytes| bytes > LARGE_HASH_BYTES)
    })
}

/// Answers `HGETALL`, `HKEYS`, `HVALS` or `SMEMBERS` on a large value a page at a time, and says whether it did.
pub fn list_in_pages(host: &mut ServerHost, twin: &Twin, client: Client) -> bool {
    let Looks::AtEveryField { names, values } = twin.command.looks else {
        return false;
    };
    if field_count(host) <= FEW_VALUES || !is_large(host) {
        return false;
    }
    if twin.command.family == Family::Set {
        return list_members(host, client);
    }
    if !host.has_command(c"HSCAN") {
        return false;
    }
    let columns = usize::from(!names)..1 + usize::from(values);
    let (name, fields) = (host.arguments.strings[0], field_count(host));
    let mut list = || {
        let mut count = 0;
        let outcome = read::pages(host, name, |_, pairs| {
            let words = pairs.iter().flat_map(|pair| &pair[columns.clone()]);
            words.for_each(|word| client.bulk(word));
            count += pairs.len() * columns.len();
            Ok(())
        });
        if outcome.is_err() {
            log::failure("HSCAN");
        }
        count
    };
    if names && values && client.needs_reshaping() {
        // Redis 6 cannot count a map later, but none of its fields expire, so the count is known.
        client.map(fields);
        list();
    } else {
        client.counted_later(names && values, list);
    }
    true
}

fn list_members(host: &mut ServerHost, client: Client) -> bool {
    if native_set::check_readable(host).is_err() {
        return false;
    }
    let key = host.peek(host.arguments.strings[0]);
    client.set(key.native_len());
    key.each_member(usize::MAX, &mut |member| client.bulk(member));
    true
}
