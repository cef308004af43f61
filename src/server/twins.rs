//! Registers `XHASH.HSET` and the other commands that native names are rewritten to.

use super::register::{Description, Entry, create, describe, enter};
use super::{Client, Context, Global, OK, Str, cluster};
use crate::native::{self, TWINS};
use crate::settings;
use redis_module::raw::{RedisModuleCtx, RedisModuleString};
use std::ffi::c_int;
use xhash_commands::Error;

/// The native commands that this server lacks, and that the module has registered. Cluster clients
/// such as redis-py send only the commands whose key position `COMMAND` tells them.
static PLACEHOLDERS: Global<Vec<&str>> = Global::new(Vec::new());

pub fn is_placeholder(name: &[u8]) -> bool {
    PLACEHOLDERS.with(|names| {
        names
            .iter()
            .any(|it| name.eq_ignore_ascii_case(it.as_bytes()))
    })
}

/// Only a call that was not rewritten gets here.
extern "C" fn placeholder_entry(
    context: *mut RedisModuleCtx,
    words: *mut *mut RedisModuleString,
    _: c_int,
) -> c_int {
    // SAFETY: the context and the command's name live until this callback returns.
    let (context, name) = unsafe { (Context::from_raw(context), Str::from_raw(*words)) };
    let name = name.bytes().escape_ascii();
    let text = format!("ERR unknown command '{name}' for a key with no prefix of native-names");
    Client(context).error(&Error::new(text));
    OK
}

/// A callback gets no data of its own, so each twin has its own function.
extern "C" fn entry<const TWIN: usize>(
    context: *mut RedisModuleCtx,
    words: *mut *mut RedisModuleString,
    count: c_int,
) -> c_int {
    // SAFETY: these are the arguments of a command callback.
    unsafe { run(context, words, count, TWIN) }
}

/// # Safety
/// The first three arguments are those of a command callback.
#[inline(never)]
unsafe fn run(
    context: *mut RedisModuleCtx,
    words: *mut *mut RedisModuleString,
    count: c_int,
    twin: usize,
) -> c_int {
    // SAFETY: the caller vouches for them.
    unsafe {
        enter(context, words, count, |context, arguments| {
            native::run(context, &TWINS[twin], arguments)
        })
    }
}

macro_rules! entries {
    ($($twin:literal)*) => { [$(entry::<$twin> as Entry),*] };
}

pub(super) fn register(context: Context) -> Result<(), String> {
    let entries =
        entries!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27);
    let wants_placeholders =
        cluster::is_enabled() && settings::read(|settings| !settings.native_names.is_empty());
    for (index, twin) in TWINS.iter().enumerate() {
        let description = Description {
            name: &twin.registered_name,
            // The handler checks the rest, so that the error quotes the native name.
            arity: -2,
            ..describe(&twin.command, entries[index])
        };
        create(context, &description)?;
        let placeholder = Description {
            name: twin.command.name,
            entry: placeholder_entry,
            ..description
        };
        // The server refuses a name that it has.
        if wants_placeholders && create(context, &placeholder).is_ok() {
            PLACEHOLDERS.with(|names| names.push(twin.command.name));
        }
    }
    Ok(())
}
