//! Runs one command of the table against the server's keyspace.

use crate::commit::Commit;
use crate::convert;
use crate::expiry::{reclaim, stream};
use crate::server::{Arguments, Client, Context, Mode, OpenKey, clock};
use crate::stats::Cause;
use xhash_commands::{Clock, Command, Error, Key, Request};

/// `arguments` are the words after the command's name.
#[inline]
pub fn run(context: Context, command: &Command, arguments: Arguments) {
    let mut client = Client(context);
    // Before 7.0 the server leaves the arity to the module.
    let ([name, ..], [_, args @ ..]) = (arguments.strings, arguments.bytes) else {
        return client.error(&Error::arity(command.name));
    };
    let writes = command.writes();
    let clock = Clock {
        now: clock::for_command(context),
        replaying: writes && context.is_replaying(),
    };
    let log = if writes && !clock.replaying {
        stream::for_write(context, *name, clock.now)
    } else {
        None
    };

    let mode = if writes { Mode::Write } else { Mode::Read };
    let mut open = OpenKey::new(context, *name, mode);
    if clock.replaying && open.is_native_hash() {
        drop(open);
        convert::for_replay(context, *name);
        open = OpenKey::new(context, *name, mode);
    }
    let mut key = Key::new(open.lend(), clock, stream::policy(log.as_ref()));
    let request = Request {
        name: command.name,
        args,
    };
    if let Err(error) = command.run(request, &mut key, &mut client) {
        client.error(&error);
    }
    let met_no_dead = log.is_none() && key.change().expired.is_empty();
    let commit = Commit {
        context,
        name: *name,
        arguments,
        verbatim: clock.replaying || (command.is_plain && met_no_dead),
        log,
        cause: Cause::Access,
    };
    commit.finish(open, &mut key);
    if key.saw_dead() {
        reclaim::soon(context, name.bytes());
    }
}
