//! The wall clock, in Unix milliseconds: one reading for a command, a transaction or a script.
//!
//! From 7.2 the server keeps such a reading. Before, the first command inside a transaction or
//! script latches the time, and a command filter drops the latch when the next one starts.

use super::{Context, Global, Str};
use redis_module::raw;
use xhash_commands::parse;

static LATCH: Global<Option<u64>> = Global::new(None);

/// The time this instant. Safe on any thread.
pub fn live() -> u64 {
    // SAFETY: the function has no preconditions.
    unsafe { api!(RedisModule_Milliseconds)().max(0) as u64 }
}

#[inline]
pub fn for_command(context: Context) -> u64 {
    // SAFETY: the function has no preconditions.
    let cached = unsafe { optional_api!(RedisModule_CachedMicroseconds).map(|cached| cached()) };
    if let Some(micros) = cached {
        micros.max(0) as u64 / 1000
    } else if context.has_flag(raw::REDISMODULE_CTX_FLAGS_MULTI | raw::REDISMODULE_CTX_FLAGS_LUA) {
        LATCH.with(|latch| *latch.get_or_insert_with(live))
    } else {
        live()
    }
}

pub(super) fn install(context: Context) {
    if !has_api!(RedisModule_CachedMicroseconds) {
        // SAFETY: the context is valid, and the callback has the filter signature.
        unsafe { api!(RedisModule_RegisterCommandFilter)(context.raw(), Some(drop_latch), 0) };
    }
}

/// None of these can be called from a script, and a queued command is filtered when it is queued,
/// so the filter meets them only between transactions and scripts.
const OPENERS: [&str; 7] = [
    "exec",
    "eval",
    "evalsha",
    "eval_ro",
    "evalsha_ro",
    "fcall",
    "fcall_ro",
];

extern "C" fn drop_latch(filter: *mut raw::RedisModuleCommandFilterCtx) {
    LATCH.with(|latch| {
        latch.take_if(|_| {
            // SAFETY: every command has a first word, which lives through the filter call.
            let name =
                unsafe { Str::from_raw(api!(RedisModule_CommandFilterArgGet)(filter, 0)) }.bytes();
            OPENERS.iter().any(|opener| parse::is(name, opener))
        });
    });
}
