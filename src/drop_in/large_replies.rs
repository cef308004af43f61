//! Reads of a native hash whose reply is too large to forward.
//!
//! The server buffers a forwarded reply whole, and applies the client's output limit only afterwards.
//! These replies go out a piece at a time instead, so the limit holds as it does without the module.

use super::Twin;
use crate::convert::read;
use crate::host::ServerHost;
use server_api::{Client, log};
use std::collections::BTreeSet;
use xhash_commands::{Looks, parse};

/// A reply of this many values is forwarded without a second look.
const FEW_VALUES: usize = 8;
const LARGE_HASH_BYTES: i64 = 1 << 20;

fn field_count(host: &mut ServerHost) -> usize {
    host.peek(host.arguments.strings[0]).native_len()
}

/// Whether the reply may hold the same value many times, and so be far larger than the hash.
pub fn repeats_fields(host: &mut ServerHost, twin: &Twin) -> bool {
    match (twin.command.looks, &host.arguments.bytes[1..]) {
        (Looks::AtEachMention, names) => {
            names.len() > FEW_VALUES
                && names.len() - names.iter().collect::<BTreeSet<_>>().len() >= FEW_VALUES
        }
        (Looks::AtRandomFields, [count, ..]) => parse::integer(count).is_some_and(|count| {
            count < 0 && count.unsigned_abs() > FEW_VALUES.max(field_count(host)) as u64
        }),
        _ => false,
    }
}

fn is_large(host: &mut ServerHost) -> bool {
    let words = [b"USAGE", host.arguments.bytes[0]];
    field_count(host) > FEW_VALUES
        && (host
            .call(c"MEMORY", &words)
            .and_then(|reply| reply.integer()))
        .is_none_or(|bytes| bytes > LARGE_HASH_BYTES)
}

/// Answers `HGETALL`, `HKEYS` or `HVALS` on a large hash a page at a time, and says whether it did.
pub fn list_in_pages(host: &mut ServerHost, twin: &Twin, client: Client) -> bool {
    let Looks::AtEveryField { names, values } = twin.command.looks else {
        return false;
    };
    if !is_large(host) || !host.has_command(c"HSCAN") {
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
