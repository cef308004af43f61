//! Serves a native hash, and converts it only for a write that its own commands do not cover.

use super::{Origin, Twin, large_replies};
use crate::convert::read::{Deadlines, Values};
use crate::convert::{self, read};
use crate::dispatch;
use crate::server::{Answer, Arguments, Client, Context, clock, has_command};
use xhash_commands::{Clock, Discard, Error, Key, Reclaim, Reply, Request, Stored, parse};
use xhash_store::Hash;

pub fn serve(context: Context, twin: &Twin, arguments: Arguments) -> Result<(), Error> {
    let (name, args) = (arguments.strings[0], &arguments.bytes[1..]);
    let clock = Clock {
        now: clock::for_command(context),
        replaying: false,
    };
    // Runs the command on a copy of some fields, and says whether it would change them.
    let run_on = |copy: Hash, reply: &mut dyn Reply| {
        let stored = if copy.is_empty() {
            Stored::Nothing
        } else {
            Stored::Hash(copy)
        };
        let mut key = Key::new(stored, clock, Reclaim::Names);
        let name = twin.command.name;
        twin.command.run(Request { name, args }, &mut key, reply)?;
        Ok::<_, Error>(!key.change().is_empty())
    };

    let samples = twin.command.name == "hrandfield";
    if samples {
        // The limit on the count holds for a native hash too.
        run_on(Hash::default(), &mut Discard)?;
    }
    if twin.command.name == "hscan" && scan_without_values(context, arguments.bytes) {
        return Ok(());
    }
    if large_replies::list_in_pages(context, twin, name) {
        return Ok(());
    }
    let repeats =
        large_replies::repeats_fields(context, twin, arguments) && has_command(&twin.native_name);
    if !repeats && twin.origin != Origin::SetsDeadlines && twin.forward(context, arguments) {
        return Ok(());
    }
    if !repeats && twin.origin == Origin::Classic {
        let name = twin.command.name;
        return Err(Error::new(format!("ERR the server refused '{name}'")));
    }

    let compares = || {
        args.iter()
            .any(|word| parse::is(word, "IFEQ") || parse::is(word, "IFNE"))
    };
    // Every field that the command names is among its arguments.
    let copy = match twin.command.name {
        "hrandfield" => read::whole(context, name, Deadlines::Dropped),
        "hmget" => read::named(context, name, args, Values::Copied, Deadlines::Dropped),
        "hgetex" | "hgetdel" => read::named(context, name, args, Values::Copied, Deadlines::Kept),
        "hsetex" if compares() => read::named(context, name, args, Values::Copied, Deadlines::Kept),
        _ => read::named(context, name, args, Values::Dropped, Deadlines::Kept),
    }?;
    if twin.command.writes() && run_on(copy.clone(), &mut Discard)? {
        convert::from_hash(context, name)?;
        dispatch::run(context, &twin.command, arguments);
        return Ok(());
    }
    run_on(copy, &mut Client(context)).map(drop)
}

/// Answers a valid `HSCAN` that has `NOVALUES`, which Redis lacks before 7.4, and says whether it did.
fn scan_without_values(context: Context, words: &[&[u8]]) -> bool {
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
    let page = context.call(c"HSCAN", &kept);
    let Some((cursor, pairs)) = page.as_deref().and_then(Answer::page) else {
        return false;
    };
    let mut client = Client(context);
    client.array(2);
    client.bulk(cursor);
    client.array(pairs.len() / 2);
    pairs.iter().step_by(2).for_each(|name| client.bulk(name));
    true
}
