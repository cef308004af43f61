//! The wall clock, in Unix milliseconds, and timers.

use crate::context::{Context, Server};
use crate::lock::Locked;
use redis_module::raw::{RedisModuleCtx, RedisModuleTimerID};
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;

/// The time this instant. Any thread may ask.
pub fn now() -> u64 {
    // SAFETY: the function has no preconditions.
    unsafe { api!(RedisModule_Milliseconds)().max(0) as u64 }
}

type Callback = fn(&mut Server);

/// A module has one timer. Its id is forgotten as it fires: stopping it then would free it twice.
static PENDING: Locked<Cell<Option<(RedisModuleTimerID, Callback)>>> = Locked::new(Cell::new(None));

extern "C" fn fire(context: *mut RedisModuleCtx, _: *mut c_void) {
    // SAFETY: the context lives until this callback returns.
    let server = &mut unsafe { Server::from_raw(context) };
    if let Some((_, callback)) = PENDING.get(server.lock()).take() {
        callback(server);
    }
}

impl Context<'_> {
    /// The server's one reading for a command, a transaction or a script. From 7.2.
    #[inline]
    pub fn cached_time(self) -> Option<u64> {
        // SAFETY: the function needs only the server's lock.
        let micros = unsafe { optional_api!(RedisModule_CachedMicroseconds)?() };
        Some(micros.max(0) as u64 / 1000)
    }

    /// Has `callback` called after `millis`, instead of any call that is still to come.
    pub fn set_timer(self, millis: u64, callback: Callback) {
        // SAFETY: the context is valid, and `fire` needs no data.
        let id = unsafe {
            api!(RedisModule_CreateTimer)(self.raw(), millis as i64, Some(fire), ptr::null_mut())
        };
        self.stop_timer();
        PENDING.get(self.lock()).set(Some((id, callback)));
    }

    pub fn stop_timer(self) {
        if let Some((id, _)) = PENDING.get(self.lock()).take() {
            // SAFETY: the context is valid, and the timer has not fired.
            unsafe { checked!(RedisModule_StopTimer(self.raw(), id, ptr::null_mut())) };
        }
    }
}
