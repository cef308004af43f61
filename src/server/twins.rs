//! Registers `XHASH.HSET` and the other commands that native names are rewritten to.

use super::Context;
use super::register::{Description, Entry, create, describe, enter};
use crate::native::{self, TWINS};
use redis_module::raw::{RedisModuleCtx, RedisModuleString};
use std::ffi::c_int;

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
    for (index, twin) in TWINS.iter().enumerate() {
        let description = Description {
            name: &twin.registered_name,
            // The handler checks the rest, so that the error quotes the native name.
            arity: -2,
            ..describe(&twin.command, entries[index])
        };
        create(context, &description)?;
    }
    Ok(())
}
