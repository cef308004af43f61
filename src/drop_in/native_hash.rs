//! Serves a native hash, and converts it only for a write that the server's own commands do not cover.

use super::{Twin, large_replies};
use crate::convert::read::{self, Deadlines, Values};
use crate::host::ServerHost;
use crate::reply::ToClient;
use crate::{convert, dispatch};
use server_api::Answer;
use xhash_commands::{Age, Clock, Discard, Error, Looks, Reclaim, Reply, parse};
use xhash_engine::Host;
use xhash_store::Hash;

pub fn serve(host: &mut ServerHost, twin: &Twin) -> Result<(), Error> {
    let (name, args) = (host.arguments.strings[0], &host.arguments.bytes[1..]);
    let clock = Clock::at(host.command_time());
    // Runs the command on a copy of some fields, and says whether it would change them.
    let run_on = |copy: Hash, reply: &mut dyn Reply| {
        let copy = &mut Some(copy).filter(|copy| !copy.is_empty());
        let (outcome, change) = twin
            .command
            .run_on(copy, args, clock, Reclaim::Names, reply);
        outcome.map(|()| !change.is_empty())
    };

    if twin.looks == Looks::AtRandomFields {
        // The limit on the count holds for a native hash too.
        run_on(Hash::default(), &mut Discard)?;
    }
    if (twin.looks == Looks::AtOnePage && scan_without_values(host))
        || large_replies::list_in_pages(host, twin)
    {
        return Ok(());
    }
    if !large_replies::repeats_fields(host, twin) {
        if twin.age != Age::SetsDeadlines && twin.forward(host) {
            return Ok(());
        }
        if twin.age == Age::Classic {
            return Err(Error::new(format!(
                "ERR the server refused '{}'",
                twin.command.name
            )));
        }
    }

    let copy = copy_what_is_looked_at(host, twin.looks)?;
    if twin.command.writes() && run_on(copy.clone(), &mut Discard)? {
        convert::from_hash(host, name)?;
        return dispatch::run(host, &twin.command);
    }
    run_on(copy, &mut ToClient::of(host.server.context())).map(drop)
}

/// Every field that a command names is among its arguments, so those are the ones to look for.
fn copy_what_is_looked_at(host: &mut ServerHost, looks: Looks) -> Result<Hash, Error> {
    let (name, args) = (host.arguments.strings[0], &host.arguments.bytes[1..]);
    let compares = || {
        args.iter()
            .any(|word| parse::is(word, "IFEQ") || parse::is(word, "IFNE"))
    };
    let (values, deadlines) = match looks {
        Looks::AtRandomFields | Looks::AtOnePage | Looks::AtEveryField { .. } => {
            return read::whole(host, name, Deadlines::Dropped);
        }
        Looks::AtEachMention => (Values::Copied, Deadlines::Dropped),
        Looks::AtValues => (Values::Copied, Deadlines::Kept),
        Looks::AtComparedValues if compares() => (Values::Copied, Deadlines::Kept),
        Looks::AtComparedValues | Looks::AtNames => (Values::Dropped, Deadlines::Kept),
    };
    read::named(host, name, args, values, deadlines)
}

/// Answers a valid `HSCAN` that has `NOVALUES`, which Redis lacks before 7.4, and says whether it did.
fn scan_without_values(host: &mut ServerHost) -> bool {
    let words = host.arguments.bytes;
    let (mut kept, mut options) = (words[..2].to_vec(), words[2..].iter().copied());
    while let Some(option) = options.next() {
        if !parse::is(option, "NOVALUES") {
            kept.push(option);
            kept.extend(options.next());
        }
    }
    if kept.len() == words.len() {
        return false;
    }
    let page = host.call(c"HSCAN", &kept);
    let Some((cursor, pairs)) = page.as_deref().and_then(Answer::page) else {
        return false;
    };
    let client = host.server.client();
    client.array(2);
    client.bulk(cursor);
    client.array(pairs.len() / 2);
    pairs.iter().step_by(2).for_each(|name| client.bulk(name));
    true
}
