//! Copies fields out of a native hash, or members out of a native set, into a [`Hash`].

use crate::native::{Failure, Holding, Manner, Native, ask};
use std::collections::BTreeSet;
use xhash_commands::{Error, Family, Value};
use xhash_store::{Deadline, Edit, Hash, PlainField};

const UNREADABLE: Error =
    Error::fixed("ERR cannot read the native hash: the server refused HPEXPIRETIME");
const TOO_LATE: Error = Error::fixed("ERR a field's deadline is later than an xhash can hold");

/// One question about deadlines names about this many fields.
const FIELDS_PER_CALL: usize = 512;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Values {
    Copied,
    /// Each is left empty.
    Dropped,
}

/// Fails on a server whose own sets can have deadlines, which a copy would lose.
pub(crate) fn check_readable(host: &impl Native, family: Family) -> Result<(), Error> {
    match family == Family::Set && host.features().has_member_expiry {
        true => Err(Error::fixed(
            "ERR xhash does not read the native sets of a server that has member expiry of its own",
        )),
        false => Ok(()),
    }
}

fn lasting<'f>(name: &'f [u8], value: &'f [u8], values: Values) -> PlainField<'f> {
    PlainField {
        name,
        value: if values == Values::Copied { value } else { b"" },
        deadline: Deadline::NEVER,
    }
}

pub(crate) fn put(copy: &mut Hash, name: &[u8], value: &[u8]) {
    copy.put(lasting(name, value, Values::Copied));
}

/// The live fields, or the first `enough` of them.
pub(crate) fn first<H: Native>(host: &mut H, key: &H::Name, enough: usize, values: Values) -> Hash {
    Hash::build(host.len(key).min(enough), |add| {
        let mut count = 0;
        host.walk(key, &mut |name, value| {
            add(lasting(name, value, values));
            count += 1;
            count < enough
        })
    })
}

pub(crate) fn whole<H: Native>(host: &mut H, key: &H::Name, values: Values) -> Hash {
    first(host, key, usize::MAX, values)
}

/// The API can only list a set, so this takes a command.
pub(crate) fn has_member<H: Native>(
    host: &mut H,
    key: &H::Name,
    member: &[u8],
) -> Result<bool, Failure> {
    Ok(ask(host, Manner::Quiet, c"SISMEMBER", &[key.as_ref(), member])? == [Value::Integer(1)])
}

/// At least those of `names` that are live. Each is read once, however often it is named.
pub(crate) fn named<H: Native>(
    host: &mut H,
    key: &H::Name,
    names: &[&[u8]],
    values: Values,
) -> Hash {
    let (holding, mut copy) = (host.holding(key), Hash::default());
    for name in BTreeSet::from_iter(names) {
        match (holding, values) {
            (Holding::Native(Family::Set), _) => match has_member(host, key, name) {
                Ok(true) => put(&mut copy, name, b""),
                Ok(false) => {}
                Err(_) => return whole(host, key, values),
            },
            (_, Values::Copied) => {
                if let Some(value) = host.field(key, name) {
                    put(&mut copy, name, (*value).as_ref());
                }
            }
            (_, Values::Dropped) if host.has_field(key, name) => put(&mut copy, name, b""),
            _ => {}
        }
    }
    copy
}

/// Gives the fields of a copy the deadlines that the server keeps for them.
pub(crate) fn add_deadlines<H: Native>(
    host: &mut H,
    key: &H::Name,
    copy: &mut Hash,
) -> Result<(), Error> {
    if copy.is_empty() || !host.may_have_deadlines(key) {
        return Ok(());
    }
    let (mut cursor, mut names) = (0, Vec::new());
    loop {
        let (page, next) = copy.scan(cursor);
        names.extend(page.map(|field| field.name.to_vec()));
        cursor = next;
        if !names.is_empty() && (names.len() >= FIELDS_PER_CALL || cursor == 0) {
            let count = names.len().to_string();
            let mut words = vec![key.as_ref(), b"FIELDS", count.as_bytes()];
            words.extend(names.iter().map(Vec::as_slice));
            let times = ask(host, Manner::Quiet, c"HPEXPIRETIME", &words).or(Err(UNREADABLE))?;
            for (name, time) in names.drain(..).zip(&times[1..]) {
                let edit = match *time {
                    Value::Integer(-1) => continue,
                    Value::Integer(time @ 0..) => {
                        Edit::Retime(Deadline::at(time.unsigned_abs()).ok_or(TOO_LATE)?)
                    }
                    // It has expired by this node's clock, but the primary may yet extend it.
                    _ if host.is_replaying() => Edit::Retime(Deadline::at(1).ok_or(TOO_LATE)?),
                    _ => Edit::Remove,
                };
                copy.edit(&name, |_| edit);
            }
        }
        if cursor == 0 {
            return Ok(());
        }
    }
}
