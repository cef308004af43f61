//! `SORT` and `SORT_RO`, whose `BY` and `GET` see the live fields of a covered xhash, and which sort the
//! live members of an xset.
//!
//! The server's own command judges each call. It would buffer the whole reply, so it serves only a call
//! that stores its result and can meet none of our values.

mod order;
mod pattern;
mod request;

use crate::convert::in_batches;
use crate::copy::check_readable;
use crate::forward::{ELEMENT_BYTES, REPLY_BYTES, fit_one_reply, room};
use crate::native::{Failure, Holding, Manner, Native, ask, strings, touch};
use pattern::Pattern;
use request::{Clause, Request, clauses};
use std::cmp::Ordering;
use std::ffi::CStr;
use xhash_commands::{Error, Family, Reply, Sets};
use xhash_engine::{EventClass, Replicator, Settings, Xsets};

pub use request::{store_count, with_destination_second};

/// What only `SORT` asks of the server.
pub trait Sorter: Native {
    fn is_in_script(&self) -> bool;
    /// Reads a weight as the server's `SORT` does.
    fn number(&self, text: &Self::Name) -> Option<f64>;
    /// The order of two texts in the server's locale.
    fn collate(first: &Self::Name, second: &Self::Name) -> Ordering;
    /// The value of a key that holds a string.
    fn string(&mut self, key: &Self::Name) -> Option<Self::OwnedName>;
    /// Makes these the elements of a list, or of a missing key. Nothing is replicated or announced.
    fn fill_list(&mut self, key: &Self::Name, elements: &[Self::OwnedName]);
}

/// Whether a `BY` or a `GET` can name a field of a covered key.
pub(crate) fn may_read_xhash(words: &[&[u8]], settings: &Settings) -> bool {
    clauses(words).any(|(clause, _)| {
        matches!(clause, Clause::By(word) | Clause::Get(word) if Pattern::parse(word).may_name_field(settings))
    })
}

/// `names` and `words` are both the words after the name of `command`.
pub fn sort<H: Sorter>(
    host: &mut H,
    command: &CStr,
    names: &[&H::Name],
    words: &[&[u8]],
    reply: &mut dyn Reply,
) -> Result<(), Error> {
    let (key, engine) = (names[0], host.engine());
    let refusal = |failure: Failure| failure.of(command);
    let mut pass_on = |host: &mut H, manner| host.call(manner, command, names, reply);
    // A primary replicates `SORT` itself only when that has met none of our values.
    if host.is_replaying() {
        return pass_on(host, Manner::Replicated).map_err(refusal);
    }
    let request = Request::parse(words).filter(|it| it.store.is_none() || command == c"SORT");
    let Some(mut request) = request else {
        // Errors are the server's to give.
        return pass_on(host, Manner::AsCaller).map_err(refusal);
    };
    let holding = host.holding(key);
    let is_xset =
        holding == Holding::Ours(Family::Set) && engine.settings().covers(Family::Set, words[0]);
    match judge(host, command, words, true) {
        // While its slot migrates, a call is refused for a key that is missing.
        Err(Failure::Refused) if holding == Holding::Nothing => {}
        Err(Failure::Refused) => judge(host, command, words, false).map_err(refusal)?,
        verdict => verdict.map_err(refusal)?,
    }
    let may_meet_ours =
        is_xset || (host.value_count() > 0 && may_read_xhash(words, &engine.settings()));
    if request.store.is_some() && !may_meet_ours {
        match pass_on(host, Manner::Replicated) {
            Err(Failure::Refused) => {}
            outcome => return outcome.map_err(refusal),
        }
    }
    let is_set = is_xset || holding == Holding::Native(Family::Set);
    // The server's own order decides ties, so it lists a set that fits one reply.
    let is_by_own_text = request.is_alpha && request.by.is_none();
    let is_small = (holding == Holding::Native(Family::Set)
        || (holding == Holding::SortedSet && is_by_own_text))
        && fit_one_reply(host, &[key]);
    if !is_small && !matches!(holding, Holding::List | Holding::SortedSet) {
        touch(host, key, false);
        if !is_set && holding != Holding::Nothing {
            return Err(Error::WRONG_TYPE);
        }
    }
    // A set has no order of its own, so the server gives it one where the result has to be repeatable.
    if request.is_unsorted && is_set && (request.store.is_some() || host.is_in_script()) {
        (request.is_unsorted, request.is_alpha, request.by) = (false, true, None);
    }

    // The elements lie end to end, which takes less than the server's own `SORT` holds.
    let (mut bytes, mut ends) = (Vec::new(), Vec::new());
    let mut keep = |element: &[u8]| {
        bytes.extend_from_slice(element);
        ends.push(bytes.len());
    };
    if is_xset {
        Xsets::new(host, names).list(0, usize::MAX, &mut |member, _| keep(member))?;
    } else if is_small {
        let order: &[&[u8]] = match is_set {
            true => &[b"BY", b"nosort"],
            false => &[b"ALPHA"],
        };
        let all = ask(host, Manner::Quiet, command, &[&words[..1], order].concat());
        strings(&all.map_err(refusal)?).into_iter().for_each(keep);
    } else if is_set {
        check_readable(host, Family::Set)?;
        host.walk(key, &mut |member, _| (keep(member), true).1);
    } else {
        list_in_pages(host, command, key, &mut request, &mut keep).map_err(refusal)?;
    }
    let mut start = 0;
    let elements = ends
        .into_iter()
        .map(|end| &bytes[std::mem::replace(&mut start, end)..end]);
    let elements = match request.is_unsorted {
        true => request.select(elements).collect(),
        false => order::sorted(host, &request, elements)?,
    };

    let count = elements.len() * request.gets.len();
    let values = (elements.iter())
        .flat_map(|element| request.gets.iter().map(move |&get| (get, element)))
        .map(|(get, element)| get.value(host, element));
    if let Some(destination) = request.store {
        let values: Vec<_> = values
            .map(|value| value.unwrap_or_else(|| H::name(b"")))
            .collect();
        store(host, key, &H::name(destination), &values)?;
        reply.integer(count as i64);
    } else {
        reply.array(count);
        values.for_each(|value| match value {
            Some(value) => reply.bulk((*value).as_ref()),
            None => reply.null(),
        });
    }
    Ok(())
}

/// Has the server judge the patterns by its ACL and cluster rules, which differ by version. It does that
/// as it parses, so a stray last word stops it before it reads a key.
fn judge(
    host: &mut impl Native,
    command: &CStr,
    words: &[&[u8]],
    with_store: bool,
) -> Result<(), Failure> {
    if !clauses(words).any(|(clause, _)| matches!(clause, Clause::By(_) | Clause::Get(_))) {
        return Ok(());
    }
    let kept =
        clauses(words).filter(|(clause, _)| with_store || !matches!(clause, Clause::Store(_)));
    let mut asked = vec![words[0]];
    asked.extend(kept.flat_map(|(_, its_words)| its_words));
    asked.push(b"?");
    match ask(host, Manner::AsCaller, command, &asked) {
        // Redis 6.0 looks at the key's type first.
        Err(Failure::Error(error)) if error == Error::SYNTAX || error == Error::WRONG_TYPE => {
            Ok(())
        }
        verdict => verdict.map(drop),
    }
}

/// Reads a list or a sorted set. Pages start at one element, and grow while the elements prove small. If
/// nothing is to be sorted, it reads only what `LIMIT` selects, and takes that out of `request`.
fn list_in_pages<H: Native>(
    host: &mut H,
    command: &CStr,
    key: &H::Name,
    request: &mut Request,
    keep: &mut dyn FnMut(&[u8]),
) -> Result<(), Failure> {
    let (mut unread, mut size) = (0..host.len(key), 1);
    if request.is_unsorted {
        unread = request.range(unread.end);
        request.limit = None;
    }
    // Unlike a list, a sorted set can be measured beforehand.
    let room = room(host, key, unread.len());
    while !unread.is_empty() {
        let taken = size.min(unread.len());
        let [offset, count] = [unread.start, taken].map(|number| number.to_string());
        let mut words = vec![key.as_ref(), b"LIMIT", offset.as_bytes(), count.as_bytes()];
        words.extend([&b"BY"[..], b"nosort"]);
        words.extend((request.is_unsorted && request.is_descending).then_some(&b"DESC"[..]));
        let page = ask(host, Manner::Quiet, command, &words)?;
        let elements = strings(&page);
        elements.iter().for_each(|element| keep(element));
        let bytes: usize = elements.iter().map(|it| it.len() + ELEMENT_BYTES).sum();
        if bytes < REPLY_BYTES / 8 {
            size = room.min(size * 8);
        }
        unread.start += taken;
    }
    Ok(())
}

/// Replicas and the AOF get the list itself, since which fields they would see in a sort of their own
/// depends on their clock and their settings.
fn store<H: Sorter>(
    host: &mut H,
    source: &H::Name,
    key: &H::Name,
    values: &[H::OwnedName],
) -> Result<(), Error> {
    let delete = host.delete_command().filter(|_| host.has_command(c"RPUSH"));
    let delete = delete.ok_or(Error::fixed(
        "ERR SORT with STORE cannot be replicated: RPUSH, or both UNLINK and DEL, are renamed",
    ))?;
    // If the server can store one element first, it drops the old value and sends its own events.
    let options = ["BY", "nosort", "LIMIT", "0", "1", "STORE"].map(str::as_bytes);
    let words = [&[source.as_ref()], &options[..], &[key.as_ref()]].concat();
    let is_announced = !values.is_empty() && ask(host, Manner::Quiet, c"SORT", &words).is_ok();
    if !is_announced && !host.delete_key(key) && values.is_empty() {
        return Ok(());
    }
    host.fill_list(key, values);
    let mut replicator = host.replicator();
    replicator.replicate_names(delete, &[key]);
    in_batches(values.iter().map(|value| [&**value]), |values| {
        replicator.replicate_names(c"RPUSH", &[&[key], values].concat())
    });
    match values.is_empty() {
        _ if is_announced => {}
        true => host.notify(EventClass::Generic, c"del", key, &[]),
        false => host.notify(EventClass::List, c"sortstore", key, &[]),
    }
    Ok(())
}
