//! The native names, on the keys that `drop-in` or `native-names` covers.
//!
//! A filter rewrites `HSETEX` to `XHASH.HSETEX`, which serves an xhash or a native hash. The rewrite
//! looks only at the key's name. Its type is decided when the command runs, since it can change
//! between `MULTI` and `EXEC`.

pub mod acl;
mod advice;
pub mod filter;
pub mod keyspace;
mod large_replies;
mod native_hash;
mod native_write;
mod original_names;
mod shortcuts;
pub mod sort;
mod twin;

pub use twin::{Twin, find_twins, twins};

use crate::data_type::Xhash;
use crate::dispatch;
use crate::host::ServerHost;
use crate::prefixes::Mode;
use native_hash::Call;
use xhash_commands::{Age, Command, Error, Looks};

#[derive(Clone, Copy, PartialEq)]
enum Holding {
    Nothing,
    NativeHash,
    Xhash,
    Other,
}

fn holding(host: &mut ServerHost, name: &server_api::Str) -> Holding {
    let key = host.peek(name);
    match key.read::<Xhash, _>(|found| found.map(|hash| hash.is_some())) {
        Ok(true) => Holding::Xhash,
        Ok(false) => Holding::Nothing,
        Err(_) if key.is_native_hash() => Holding::NativeHash,
        Err(_) => Holding::Other,
    }
}

/// The server routes each call of the module anew. While a slot migrates, it refuses one for a key that
/// the running transaction has deleted, and the module must then do the work itself.
fn is_missing(host: &mut ServerHost) -> bool {
    host.peek(host.arguments.strings[0]).is_missing()
}

fn mode_of(host: &ServerHost) -> Option<Mode> {
    host.state()
        .drop_in
        .coverage
        .borrow()
        .mode_of(host.arguments.bytes.first()?)
}

/// Runs a command under its native name.
pub fn run_twin(host: &mut ServerHost, twin: &Twin) -> Result<(), Error> {
    let (command, client) = (&twin.command, host.server.client().as_the_server_would());
    if host.server.is_replaying() {
        return replay(host, twin);
    }
    if !command.accepts(host.arguments.strings.len() + 1) {
        return Err(Error::arity(command.name));
    }
    acl::check_twin(host, twin)?;
    acl::check_old_values(host, command)?;
    // The setting may have changed since the call was queued. A hash then stays native if it can.
    let mode = mode_of(host).unwrap_or(Mode::DropIn);
    if mode == Mode::DropIn && shortcuts::serve(host, twin) {
        return Ok(());
    }
    let call = Call {
        command,
        twin: Some(twin),
        client,
        mode,
    };
    match (holding(host, host.arguments.strings[0]), mode) {
        (Holding::NativeHash, _) | (Holding::Nothing, Mode::DropIn) => {
            native_hash::serve(host, call)
        }
        (Holding::Other, Mode::DropIn) if !host.has_touched_key && twin.forward(host, client) => {
            Ok(())
        }
        _ => dispatch::run(host, command, client),
    }
}

/// Runs a command under its XH name. On a covered key it serves a native hash too.
#[inline]
pub fn run_row(host: &mut ServerHost, command: &Command) -> Result<(), Error> {
    acl::check_old_values(host, command)?;
    match dispatch::run(host, command, host.server.client()) {
        Err(error) if error == Error::WRONG_TYPE => run_row_on_other_type(host, command),
        outcome => outcome,
    }
}

#[cold]
fn run_row_on_other_type(host: &mut ServerHost, command: &Command) -> Result<(), Error> {
    let is_served =
        |host: &mut ServerHost| holding(host, host.arguments.strings[0]) == Holding::NativeHash;
    let mode = mode_of(host)
        .filter(|_| is_served(host))
        .ok_or(Error::WRONG_TYPE)?;
    // Only these are sure to mean the same as their rows, and to know all the same options.
    let words = host.arguments.strings.len() + 1;
    let is_same = |twin: &&Twin| {
        twin.command.name == &command.name[1..]
            && (twin.age == Age::Classic
                || (twin.is_on_server && command.looks == Looks::AtRandomFields))
            && twin.command.accepts(words)
    };
    let twin = twins().iter().find(is_same);
    native_hash::serve(
        host,
        Call {
            command,
            twin,
            client: host.server.client(),
            mode,
        },
    )
}

/// A primary replicates an xhash's changes under the XH names, so this key was native there.
fn replay(host: &mut ServerHost, twin: &Twin) -> Result<(), Error> {
    let client = host.server.client();
    if host
        .arguments
        .strings
        .first()
        .is_some_and(|name| holding(host, name) == Holding::Xhash)
    {
        return dispatch::run(host, &twin.command, client);
    }
    let unknown = || Error::new(format!("ERR unknown command '{}'", twin.command.name));
    twin.forward(host, client).then_some(()).ok_or_else(unknown)
}
