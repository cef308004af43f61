//! One reading of the wall clock for a command, a transaction or a script.
//!
//! From 7.2 the server keeps such a reading. Before that, the first command inside a transaction or
//! script caches the time, and a command filter clears it at the first command outside.

use crate::state::state;
use server_api::{Call, Context, Filter, Lock, time};

#[inline]
pub fn for_command(context: Context) -> u64 {
    context.cached_time().unwrap_or_else(|| {
        if !context.is_in_transaction_or_script() {
            return time::now();
        }
        let cached = &state(context.lock()).server.cached_time;
        let now = cached.get().unwrap_or_else(time::now);
        cached.set(Some(now));
        now
    })
}

pub fn install(context: Context) {
    if context.cached_time().is_none() {
        context.lock().add_filter::<ClearCachedTime>();
    }
}

struct ClearCachedTime;

impl Filter for ClearCachedTime {
    /// It goes by flags, since `rename-command` can hide `EXEC` and `EVAL`. On 6.0 only a script's own
    /// client has them, so there each of its commands reads the clock.
    fn filter(lock: Lock, _: &mut Call) {
        let cached = &state(lock).server.cached_time;
        if cached.get().is_some() && !lock.detached_context().is_in_transaction_or_script() {
            cached.set(None);
        }
    }
}
