//! Serves a native hash, or a native set as one with empty values. The server's own command does that where
//! there is one. Otherwise xhash's handler runs on a copy of the fields concerned, and what it changes is
//! either done to the native value or is the reason to convert it.

use super::{Twin, is_missing, large_replies, native_write};
use crate::convert::read::{self, Deadlines, Values};
use crate::host::ServerHost;
use crate::prefixes::Mode;
use crate::reply::ToClient;
use crate::{convert, dispatch};
use server_api::{Answer, Arguments, Client, OwnedStr};
use xhash_commands::{
    Age, Clock, Command, Conditions, Discard, Error, Family, Looks, Reclaim, Reply,
    SMALL_HASH_FIELDS, is_empty_container, is_own_cursor, only_leaf, parse,
};
use xhash_engine::Host;
use xhash_store::{Deadline, Hash};

/// A command on a key that holds a native hash or set or, under `drop-in`, nothing.
#[derive(Clone, Copy)]
pub struct Call<'c> {
    pub command: &'c Command,
    /// The native command that means the same, if there is one.
    pub twin: Option<&'c Twin>,
    pub client: Client<'c>,
    pub mode: Mode,
}

pub fn serve(host: &mut ServerHost, call: Call) -> Result<(), Error> {
    let Call {
        command,
        twin,
        client,
        mode,
    } = call;
    let (name, args) = (host.arguments.strings[0], &host.arguments.bytes[1..]);
    if command.looks == Looks::AtOnePage && is_own_cursor(args[0]) {
        return scan_from_the_start(host, call);
    }
    let (mut clock, is_hash) = (
        Clock::at(host.command_time()),
        command.family == Family::Hash,
    );
    if is_hash {
        clock.default_seconds = host.state().engine.default_seconds(name);
    }
    let run_on = |copy: &mut Option<Hash>, reply: &mut dyn Reply| {
        let (outcome, change) = command.run_on(copy, args, clock, Reclaim::Names, reply);
        outcome.map(|()| change)
    };
    let check_syntax = || run_on(&mut None, &mut Discard).map(drop);

    if is_hash && command.looks == Looks::AtOnePage && scan_with_options(host, call, clock)? {
        return Ok(());
    }
    // The server knows nothing of `default-ttl`.
    let takes_default = clock.default_seconds > 0
        && command.grows
        && twin.is_some()
        && copy_what_is_looked_at(host, command, clock).is_ok_and(|copy| {
            let copy = &mut Some(copy).filter(|copy| !copy.is_empty());
            run_on(copy, &mut Discard).is_ok_and(|change| change.took_default)
        });
    if let Some(twin) = twin.filter(|_| !takes_default)
        && let_the_server_answer(host, twin, call, check_syntax)?
    {
        return Ok(());
    }

    if command.looks == Looks::AtRandomFields {
        // A count past the limit is refused before the hash is copied.
        check_syntax()?;
    }
    let mut copy =
        Some(copy_what_is_looked_at(host, command, clock)?).filter(|copy| !copy.is_empty());
    if command.writes() {
        let mut result = copy.clone();
        let change = run_on(&mut result, &mut Discard)?;
        // The XH names promise what only an xhash can give a deadline, such as the expiry stream.
        let keeps_deadlines = is_hash
            && twin.is_some_and(|twin| twin.command.name == command.name)
            && host.state().server.has_field_expiry.get();
        let stays_native = mode == Mode::DropIn && (keeps_deadlines || !change.gives_deadline());
        let is_done = !(command.looks == Looks::AtASecret
            && some_guess_converts(host, mode, &copy))
            && (change.is_empty()
                || (stays_native
                    && native_write::apply(
                        host,
                        command.family,
                        &change,
                        &result.unwrap_or_default(),
                    )?));
        if !is_done {
            convert::from_native(host, name, command.family)?;
            return dispatch::run(host, command, client);
        }
    }
    run_on(&mut copy, &mut ToClient(client)).map(drop)
}

/// A conversion can fail, so if a right or a wrong guess at a code needs one, both must meet it.
fn some_guess_converts(host: &mut ServerHost, mode: Mode, copy: &Option<Hash>) -> bool {
    let has_counter = host.arguments.bytes.len() > 3;
    copy.as_ref().is_some_and(|copy| {
        mode != Mode::DropIn
            || !host.has_command(c"HDEL")
            || (has_counter && (copy.earliest() != Deadline::NEVER || !host.has_command(c"HSET")))
    })
}

/// The key has become native in the middle of a scan, whose cursor would make the server skip fields.
fn scan_from_the_start(host: &mut ServerHost, call: Call) -> Result<(), Error> {
    let (mut strings, mut bytes) = (
        host.arguments.strings.to_vec(),
        host.arguments.bytes.to_vec(),
    );
    let start = OwnedStr::new(b"0");
    (strings[1], bytes[1]) = (&start, start.bytes());
    let arguments = Arguments {
        strings: &strings,
        bytes: &bytes,
    };
    serve(&mut ServerHost::for_command(host.server, arguments), call)
}

/// Says whether the client has its answer.
fn let_the_server_answer(
    host: &mut ServerHost,
    twin: &Twin,
    call: Call,
    check_syntax: impl Fn() -> Result<(), Error>,
) -> Result<bool, Error> {
    if !twin.is_on_server {
        return match twin.age {
            Age::Classic => Err(refusal(twin)),
            _ => Ok(false),
        };
    }
    if twin.age == Age::SetsDeadlines {
        // Each of xhash and the server takes some syntax that the other does not.
        if call.mode == Mode::NativeNames && check_syntax().is_ok()
            || large_replies::repeats_fields(host, twin)
        {
            return Ok(false);
        }
        let answer = twin
            .call(host)
            .filter(|answer| !answer.is_error() || check_syntax().is_err());
        return Ok(answer.map(|answer| call.client.relay(&answer)).is_some());
    }
    if large_replies::repeats_fields(host, twin) {
        return Ok(false);
    }
    let is_answered =
        large_replies::list_in_pages(host, twin, call.client) || twin.forward(host, call.client);
    match is_answered || is_missing(host) {
        true => Ok(is_answered),
        false => Err(refusal(twin)),
    }
}

fn refusal(twin: &Twin) -> Error {
    Error::new(format!("ERR the server refused '{}'", twin.command.name))
}

/// Every argument is taken for a name, since a word too many only costs a little time.
fn copy_what_is_looked_at(
    host: &mut ServerHost,
    command: &Command,
    clock: Clock,
) -> Result<Hash, Error> {
    let (name, args) = (host.arguments.strings[0], &host.arguments.bytes[1..]);
    let (values, deadlines) = match command.looks {
        Looks::AtRandomFields => return copy_whole(host, Deadlines::Dropped),
        Looks::AtAnyField | Looks::AtOnePage | Looks::AtEveryField { .. } => {
            return copy_whole(host, Deadlines::Kept);
        }
        Looks::AtPath => return copy_path(host, command),
        Looks::AsItsConditionsNeed => {
            return copy_for(host, Conditions::of(command.request(args, clock)?)?);
        }
        Looks::AtNames => (Values::Dropped, Deadlines::Kept),
        Looks::AtEachMention if !command.writes() => (Values::Copied, Deadlines::Dropped),
        Looks::AtValues | Looks::AtASecret | Looks::AtEachMention => {
            (Values::Copied, Deadlines::Kept)
        }
    };
    read::named(host, name, args, values, deadlines)
}

fn copy_whole(host: &mut ServerHost, deadlines: Deadlines) -> Result<Hash, Error> {
    let name = host.arguments.strings[0];
    match is_missing(host) {
        // This counts the miss, and needs no call.
        true => read::named(host, name, &[], Values::Dropped, deadlines),
        false => read::whole(host, name, deadlines),
    }
}

fn copy_path(host: &mut ServerHost, command: &Command) -> Result<Hash, Error> {
    let name = host.arguments.strings[0];
    let seeks_strays = command.grows && host.peek(name).native_len() <= SMALL_HASH_FIELDS;
    if let Some(leaf) = only_leaf(&host.arguments.bytes[1..]).filter(|_| !seeks_strays) {
        let copy = read::named(host, name, &[&leaf], Values::Copied, Deadlines::Kept)?;
        if copy.fields().any(|leaf| !is_empty_container(leaf.value)) {
            return Ok(copy);
        }
    }
    copy_whole(host, Deadlines::Kept)
}

fn copy_for(host: &mut ServerHost, conditions: Conditions) -> Result<Hash, Error> {
    let (name, args) = (host.arguments.strings[0], &host.arguments.bytes[1..]);
    if (conditions.room).is_some_and(|room| host.peek(name).native_len() > room) {
        return copy_whole(host, Deadlines::Kept);
    }
    let values = match conditions.compare_values || conditions.return_values {
        true => Values::Copied,
        false => Values::Dropped,
    };
    let named = read::named(host, name, args, values, Deadlines::Kept)?;
    match conditions.ask_for_any_field && named.is_empty() && !is_missing(host) {
        true => read::first_page(host, name),
        false => Ok(named),
    }
}

/// Answers a valid scan that has `NOVALUES`, which Redis lacks before 7.4, or xhash's `WITHPTTL`.
/// Says whether it did.
fn scan_with_options(host: &mut ServerHost, call: Call, clock: Clock) -> Result<bool, Error> {
    let words = host.arguments.bytes;
    let (mut kept, mut options) = (words[..2].to_vec(), words[2..].iter().copied());
    let (mut no_values, mut with_pttl) = (false, false);
    while let Some(option) = options.next() {
        if parse::is(option, "NOVALUES") {
            no_values = true;
        } else if parse::is(option, "WITHPTTL") {
            with_pttl = true;
        } else {
            kept.push(option);
            kept.extend(options.next());
        }
    }
    let page = (no_values != with_pttl)
        .then(|| host.call(c"HSCAN", &kept))
        .flatten();
    let Some((cursor, words)) = page.as_deref().and_then(Answer::page) else {
        return Ok(false);
    };
    let (client, pairs, mut timed) = (call.client, words.as_chunks().0, Hash::default());
    if with_pttl {
        read::add(
            host,
            host.arguments.strings[0],
            pairs,
            Deadlines::Kept,
            &mut timed,
        )?;
    }
    client.array(2);
    client.bulk(cursor);
    if no_values {
        client.array(pairs.len());
        pairs.iter().for_each(|[name, _]| client.bulk(name));
        return Ok(true);
    }
    let list = Command::named(b"xhgetall").expect("it is in the table");
    list.run_on(
        &mut Some(timed),
        &[b"WITHPTTL"],
        clock,
        Reclaim::Names,
        &mut ToClient(client),
    )
    .0
    .map(|()| true)
}
