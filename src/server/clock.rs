//! The wall clock, in Unix milliseconds: one reading for a command, a transaction or a script.
//!
//! From 7.2 the server keeps such a reading. Before, the first command inside a transaction or
//! script latches the time, and a command filter drops the latch at the first command outside it.

use super::{Context, Global};
use redis_module::raw;

static LATCH: Global<Option<u64>> = Global::new(None);

const IN_TRANSACTION_OR_SCRIPT: u32 =
    raw::REDISMODULE_CTX_FLAGS_MULTI | raw::REDISMODULE_CTX_FLAGS_LUA;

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
    } else if context.has_flag(IN_TRANSACTION_OR_SCRIPT) {
        LATCH.with(|latch| *latch.get_or_insert_with(live))
    } else {
        live()
    }
}

pub(super) fn install(context: Context) {
    if !has_api!(RedisModule_CachedMicroseconds) {
        let flags = raw::REDISMODULE_CMDFILTER_NOSELF as _;
        // SAFETY: the context is valid, and the callback has the filter signature.
        unsafe { api!(RedisModule_RegisterCommandFilter)(context.raw(), Some(drop_latch), flags) };
    }
}

/// Goes by flags, since `rename-command` can hide `EXEC` and `EVAL`. On 6.0 only a script's own
/// client has them, so there each of its commands reads the clock.
extern "C" fn drop_latch(_: *mut raw::RedisModuleCommandFilterCtx) {
    LATCH.with(|latch| latch.take_if(|_| !Context::detached().has_flag(IN_TRANSACTION_OR_SCRIPT)));
}
