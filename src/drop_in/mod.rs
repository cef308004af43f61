//! The native names: `HSETEX` on a key under `native-names` is rewritten to `XHASH.HSETEX`, which
//! serves an xhash or a native hash.
//!
//! The rewrite looks only at the key's name. Its type is decided when the command runs, since it can
//! change between `MULTI` and `EXEC`.

mod acl;
pub mod filter;
mod large_replies;
mod native_hash;
mod twin;

pub use twin::{TWINS, Twin};

use crate::data_type::Xhash;
use crate::dispatch;
use crate::host::ServerHost;
use server_api::Touch;
use xhash_commands::Error;

pub fn run(host: &mut ServerHost, twin: &Twin) -> Result<(), Error> {
    let (command, strings) = (&twin.command, host.arguments.strings);
    if host.server.is_replaying() {
        return replay(host, twin);
    }
    if !command.accepts(strings.len() + 1) {
        return Err(Error::arity(command.name));
    }
    acl::check(host, twin)?;
    // On a replica, opening a key to write could delete it. Elsewhere that is the quieter way.
    let is_native = match command.writes() || host.server.is_primary() {
        true => host
            .server
            .open_to_write(strings[0], Touch::No)
            .is_native_hash(),
        false => host
            .server
            .open_to_read(strings[0], Touch::No)
            .is_native_hash(),
    };
    if is_native {
        native_hash::serve(host, twin)
    } else {
        dispatch::run(host, command)
    }
}

/// A primary replicates an xhash's changes under the XH names, so this key was native there.
fn replay(host: &mut ServerHost, twin: &Twin) -> Result<(), Error> {
    let holds_xhash = host.arguments.strings.first().is_some_and(|name| {
        host.server
            .open_to_read(name, Touch::No)
            .read::<Xhash, _>(|found| matches!(found, Ok(Some(_))))
    });
    if holds_xhash {
        return dispatch::run(host, &twin.command);
    }
    let unknown = || Error::new(format!("ERR unknown command '{}'", twin.command.name));
    twin.forward(host).then_some(()).ok_or_else(unknown)
}
