//! Copies fields out of a native hash, with their deadlines where the server has any. [`whole`] and
//! [`named`] take a native set too.

use super::native_set;
use crate::host::ServerHost;
use server_api::{Answer, OwnedStr, Str, Touch};
use std::collections::BTreeSet;
use xhash_commands::Error;
use xhash_store::{Deadline, Hash, PlainField};

const UNREADABLE: Error =
    Error::fixed("ERR cannot read the native hash: the server refused HSCAN or HPEXPIRETIME");
const TOO_LATE: Error = Error::fixed("ERR a field's deadline is later than an xhash can hold");

const MAX_PAGE_FIELDS: usize = 512;
const PAGE_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Deadlines {
    Kept,
    Dropped,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Values {
    Copied,
    /// Each is left empty, for a command that does not look at them.
    Dropped,
}

/// Shows `visit` the live fields a page at a time, so that no reply grows with the hash. Pages start
/// at one field, and grow for as long as the values prove small.
pub fn pages(
    host: &mut ServerHost,
    key: &Str,
    mut visit: impl FnMut(&mut ServerHost, &[[&[u8]; 2]]) -> Result<(), Error>,
) -> Result<(), Error> {
    pages_while(host, key, |host, pairs| visit(host, pairs).map(|()| true))
}

/// As [`pages`], for as long as `visit` asks for more.
fn pages_while(
    host: &mut ServerHost,
    key: &Str,
    mut visit: impl FnMut(&mut ServerHost, &[[&[u8]; 2]]) -> Result<bool, Error>,
) -> Result<(), Error> {
    let (mut cursor, mut count) = (b"0".to_vec(), 1_usize);
    loop {
        let page = host.call(
            c"HSCAN",
            &[key.bytes(), &cursor, b"COUNT", count.to_string().as_bytes()],
        );
        let (next, words) = page.as_deref().and_then(Answer::page).ok_or(UNREADABLE)?;
        if !visit(host, words.as_chunks().0)? || next == b"0" {
            return Ok(());
        }
        cursor = next.to_vec();
        count = match words.iter().map(|word| word.len()).sum() {
            0 => count,
            1..PAGE_BYTES => MAX_PAGE_FIELDS.min(count * 2),
            _ => count.div_ceil(2),
        };
    }
}

/// All the live fields.
pub fn whole(host: &mut ServerHost, key: &Str, deadlines: Deadlines) -> Result<Hash, Error> {
    if host.peek(key).is_set() {
        return native_set::whole(host, key);
    }
    let mut hash = Hash::default();
    pages(host, key, |host, pairs| {
        add(host, key, pairs, deadlines, &mut hash)
    })?;
    Ok(hash)
}

/// A few of the live fields, and none only if there is none.
pub fn first_page(host: &mut ServerHost, key: &Str) -> Result<Hash, Error> {
    let mut hash = Hash::default();
    pages_while(host, key, |host, pairs| {
        add(host, key, pairs, Deadlines::Kept, &mut hash).map(|()| hash.is_empty())
    })?;
    Ok(hash)
}

/// Those of `names` that are live fields. Each is read once, however often it is named.
pub fn named(
    host: &mut ServerHost,
    key: &Str,
    names: &[&[u8]],
    values: Values,
    deadlines: Deadlines,
) -> Result<Hash, Error> {
    let open = host.server.open_to_read(key, Touch::Yes);
    if open.is_set() {
        drop(open);
        return native_set::named(host, key, names);
    }
    let find = |name| match values {
        Values::Copied => Some((name, open.native_field(&OwnedStr::new(name))?)),
        Values::Dropped => open
            .has_native_field(&OwnedStr::new(name))
            .then(|| (name, OwnedStr::new(b""))),
    };
    let distinct: BTreeSet<_> = names.iter().copied().collect();
    let found: Vec<_> = distinct.into_iter().filter_map(find).collect();
    drop(open);
    let pairs: Vec<_> = found
        .iter()
        .map(|(name, value)| [name, value.bytes()])
        .collect();
    let mut hash = Hash::default();
    add(host, key, &pairs, deadlines, &mut hash)?;
    Ok(hash)
}

/// Puts pairs of name and value, just read from the key, into `hash`.
pub fn add(
    host: &mut ServerHost,
    key: &Str,
    pairs: &[[&[u8]; 2]],
    deadlines: Deadlines,
    hash: &mut Hash,
) -> Result<(), Error> {
    let times = if deadlines == Deadlines::Kept
        && !pairs.is_empty()
        && host.state().server.has_field_expiry.get()
    {
        let count = pairs.len().to_string();
        let mut words = vec![key.bytes(), b"FIELDS", count.as_bytes()];
        words.extend(pairs.iter().map(|&[name, _]| name));
        Some(host.call(c"HPEXPIRETIME", &words).ok_or(UNREADABLE)?)
    } else {
        None
    };
    for (index, &[name, value]) in pairs.iter().enumerate() {
        let time = times.as_ref().map(|times| {
            times
                .element(index)
                .and_then(Answer::integer)
                .ok_or(UNREADABLE)
        });
        let deadline = match time.transpose()? {
            None | Some(-1) => Deadline::NEVER,
            Some(time @ 0..) => Deadline::at(time.unsigned_abs()).ok_or(TOO_LATE)?,
            Some(_) => continue,
        };
        hash.put(PlainField {
            name,
            value,
            deadline,
        });
    }
    Ok(())
}
