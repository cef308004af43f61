//! Drop-in names: `HSETEX` on a key under `native-names` is rewritten to `XHASH.HSETEX`, which
//! serves an xhash or a native hash.
//!
//! The rewrite looks only at the key's name. Its type is decided when the command runs, since it
//! can change between `MULTI` and `EXEC`.

mod acl;
mod large_replies;
mod prefixes;
mod unconverted;

pub use acl::warn_of_gap;
pub use prefixes::Prefixes;

use crate::server::{Arguments, Client, Context, Mode, OpenKey, has_command};
use crate::{dispatch, settings};
use std::ffi::CString;
use std::sync::LazyLock;
use xhash_commands::{COMMANDS, Command, Error};

/// A command under its native name.
pub struct Twin {
    /// Its name, which error texts quote, is the native one.
    pub command: Command,
    /// `xhash.hset`
    pub registered_name: String,
    native_name: CString,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// Every server has it.
    Classic,
    /// Only newer servers have it.
    Recent,
    /// As `Recent`, and it can give a field a deadline.
    SetsDeadlines,
}

pub static TWINS: LazyLock<Vec<Twin>> =
    LazyLock::new(|| COMMANDS.iter().filter_map(Twin::of).collect());

impl Twin {
    fn of(command: &Command) -> Option<Self> {
        let mut command = command.native_twin()?;
        if command.name == "hgetall" {
            // Only XHGETALL takes an option.
            command.arity = 2;
        }
        let origin = match command.name {
            "hsetex" | "hgetex" | "hexpire" | "hpexpire" | "hexpireat" | "hpexpireat" => {
                Origin::SetsDeadlines
            }
            "hgetdel" | "hpersist" | "httl" | "hpttl" | "hexpiretime" | "hpexpiretime"
            | "hrandfield" => Origin::Recent,
            _ => Origin::Classic,
        };
        Some(Self {
            registered_name: format!("xhash.{}", command.name),
            native_name: CString::new(command.name).ok()?,
            origin,
            command,
        })
    }

    /// Has the server run its own command, and says whether it would.
    fn forward(&self, context: Context, arguments: Arguments) -> bool {
        context.forward(&self.native_name, arguments.strings, self.command.writes())
    }
}

/// The commands that every server has, and that `rename-command` has taken from this one.
pub fn renamed_commands() -> impl Iterator<Item = &'static str> {
    let is_renamed =
        |twin: &&Twin| twin.origin == Origin::Classic && !has_command(&twin.native_name);
    TWINS
        .iter()
        .filter(is_renamed)
        .map(|twin| twin.command.name)
}

fn covers(key: &[u8]) -> bool {
    settings::read(|settings| settings.native_names.cover(key))
}

/// The new name for a call of `words` words, if it gets one.
pub fn rewrite<'k>(
    name: &[u8],
    words: usize,
    key: impl FnOnce() -> &'k [u8],
) -> Option<&'static str> {
    if words < 2 || !matches!(name, [b'h' | b'H', ..]) || !covers(key()) {
        return None;
    }
    let is_named = |twin: &&Twin| name.eq_ignore_ascii_case(twin.command.name.as_bytes());
    let twin = TWINS.iter().find(is_named)?;
    // The server's own refusal of a wrong arity also aborts a transaction.
    (twin.origin != Origin::Classic || twin.command.accepts(words)).then_some(&twin.registered_name)
}

/// `arguments` are the words after the command's name.
pub fn run(context: Context, twin: &Twin, arguments: Arguments) {
    if let Err(error) = serve(context, twin, arguments) {
        Client(context).error(&error);
    }
}

fn serve(context: Context, twin: &Twin, arguments: Arguments) -> Result<(), Error> {
    let command = &twin.command;
    // A primary replicates an xhash's changes under the XH names, so this one was native there.
    if context.is_replaying() {
        let holds_xhash = |&key| {
            OpenKey::new(context, key, Mode::Peek)
                .with_hash(|_| ())
                .is_some()
        };
        if arguments.strings.first().is_some_and(holds_xhash) {
            dispatch::run(context, command, arguments);
            return Ok(());
        }
        let unknown = || Error::new(format!("ERR unknown command '{}'", command.name));
        return twin
            .forward(context, arguments)
            .then_some(())
            .ok_or_else(unknown);
    }
    if !command.accepts(arguments.strings.len() + 1) {
        return Err(Error::arity(command.name));
    }
    let key = arguments.strings[0];
    acl::check(context, twin, arguments.strings)?;
    let mode = match command.writes() || context.is_primary() {
        true => Mode::Quiet,
        false => Mode::Peek,
    };
    if OpenKey::new(context, key, mode).is_native_hash() {
        return unconverted::serve(context, twin, arguments);
    }
    dispatch::run(context, command, arguments);
    Ok(())
}
