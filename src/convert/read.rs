//! Copies fields out of a native hash, with their deadlines where the server has any.

use crate::server::{Answer, Context, Str};
use xhash_commands::Error;
use xhash_store::{Deadline, Field, Hash};

const UNREADABLE: Error = Error::fixed(
    "ERR cannot read the native hash: the server refused HSCAN, HMGET or HPEXPIRETIME",
);
const TOO_LATE: Error = Error::fixed("ERR a field's deadline is later than an xhash can hold");

/// All the live fields, read in batches so that no reply grows with the hash.
pub fn whole(context: Context, key: Str) -> Result<Hash, Error> {
    let (mut hash, mut cursor) = (Hash::default(), b"0".to_vec());
    loop {
        let page = context.call(c"HSCAN", &[key.bytes(), &cursor, b"COUNT", b"512"]);
        let (next, words) = page.as_deref().and_then(Answer::page).ok_or(UNREADABLE)?;
        add(context, key, words.as_chunks().0, &mut hash)?;
        if next == b"0" {
            return Ok(hash);
        }
        cursor = next.to_vec();
    }
}

/// Those of `names` that are live fields.
pub fn named(context: Context, key: Str, names: &[&[u8]]) -> Result<Hash, Error> {
    let reply = context.call(c"HMGET", &[&[key.bytes()], names].concat());
    let values = reply
        .as_deref()
        .and_then(Answer::strings)
        .ok_or(UNREADABLE)?;
    let pairs: Vec<_> = (names.iter().zip(values))
        .filter_map(|(&name, value)| Some([name, value?]))
        .collect();
    let mut hash = Hash::default();
    add(context, key, &pairs, &mut hash)?;
    Ok(hash)
}

fn add(context: Context, key: Str, pairs: &[[&[u8]; 2]], hash: &mut Hash) -> Result<(), Error> {
    if pairs.is_empty() {
        return Ok(());
    }
    let count = pairs.len().to_string();
    let mut words = vec![key.bytes(), b"FIELDS", count.as_bytes()];
    words.extend(pairs.iter().map(|&[name, _]| name));
    // The key was just read, so only a server without the command refuses it.
    let times = context.call(c"HPEXPIRETIME", &words);
    if times.is_none() && context.call(c"HTTL", &words).is_some() {
        // The server has deadlines, but `rename-command` hides them.
        return Err(UNREADABLE);
    }
    for (index, &[name, value]) in pairs.iter().enumerate() {
        let time = times
            .as_ref()
            .map(|times| times.element(index, Answer::integer).ok_or(UNREADABLE));
        let deadline = match time.transpose()? {
            None | Some(-1) => Deadline::NEVER,
            Some(time @ 0..) => Deadline::at(time.unsigned_abs()).ok_or(TOO_LATE)?,
            Some(_) => continue,
        };
        hash.put(Field {
            name,
            value,
            deadline,
        });
    }
    Ok(())
}
