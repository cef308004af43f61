//! The handle that the server passes to every callback, and what it says about the server.

use super::extensions::EXTENSIONS;
use super::{Global, OK, cluster};
use redis_module::raw::{self, RedisModuleCtx};
use std::ffi::{CStr, c_void};
use std::marker::PhantomData;
use std::ptr;

/// Valid during the callback `'a`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Context<'a>(*mut RedisModuleCtx, PhantomData<&'a ()>);

static DETACHED: Global<Option<Context<'static>>> = Global::new(None);

/// A pending call of `expiry::timer::tick`.
pub struct Timer(raw::RedisModuleTimerID);

extern "C" fn timer_fired(context: *mut RedisModuleCtx, _: *mut c_void) {
    // SAFETY: the context lives until this callback returns.
    crate::expiry::timer::tick(unsafe { Context::from_raw(context) });
}

impl Context<'_> {
    /// # Safety
    /// `raw` stays valid for the lifetime, and is used only under the server's lock.
    #[inline]
    pub(super) unsafe fn from_raw(raw: *mut RedisModuleCtx) -> Self {
        Self(raw, PhantomData)
    }

    /// Makes [`Context::detached`] from the context of the load.
    pub(super) fn detach(self) {
        // SAFETY: a detached context lives until it is freed, which this one never is.
        let raw = unsafe { api!(RedisModule_GetDetachedThreadSafeContext)(self.0) };
        DETACHED.with(|detached| *detached = Some(Context(raw, PhantomData)));
    }

    /// A context with no client behind it, for callbacks that are passed none.
    pub(super) fn detached() -> Context<'static> {
        DETACHED.with(|detached| detached.expect("it is made first in the load"))
    }

    #[inline]
    pub(super) fn raw(self) -> *mut RedisModuleCtx {
        self.0
    }

    #[inline]
    pub(super) fn has_flag(self, any_of: u32) -> bool {
        // SAFETY: the context is valid.
        unsafe { api!(RedisModule_GetContextFlags)(self.0) as u32 & any_of != 0 }
    }

    /// Sets the module's options. With `on`, closing a key that was opened to write aborts `WATCH`.
    #[inline]
    pub(super) fn signal_on_close(self, on: bool) {
        let quiet = if on {
            0
        } else {
            raw::REDISMODULE_OPTION_NO_IMPLICIT_SIGNAL_MODIFIED
        };
        let options = raw::REDISMODULE_OPTIONS_HANDLE_IO_ERRORS
            | raw::REDISMODULE_OPTIONS_HANDLE_REPL_ASYNC_LOAD
            | cluster::options()
            | quiet;
        // SAFETY: the context is valid.
        unsafe { api!(RedisModule_SetModuleOptions)(self.0, options as _) };
    }

    pub fn is_primary(self) -> bool {
        self.has_flag(raw::REDISMODULE_CTX_FLAGS_MASTER)
    }

    /// Whether the command comes from the primary, the AOF or a migrating slot's old owner.
    #[inline]
    pub fn is_replaying(self) -> bool {
        match EXTENSIONS.must_obey_client {
            // SAFETY: the context is valid.
            Some(must_obey) => unsafe { must_obey(self.0) != 0 },
            None => self.has_flag(
                raw::REDISMODULE_CTX_FLAGS_REPLICATED | raw::REDISMODULE_CTX_FLAGS_LOADING,
            ),
        }
    }

    /// Replicating during a pause, a failover or a shutdown aborts the server.
    pub fn writes_are_paused(self) -> bool {
        // SAFETY: the function has no preconditions.
        unsafe { api!(RedisModule_AvoidReplicaTraffic)() != 0 }
    }

    #[inline]
    pub fn db(self) -> u32 {
        // SAFETY: the context is valid.
        unsafe { api!(RedisModule_GetSelectedDb)(self.0) as u32 }
    }

    /// False if there is no such database. Not for commands, whose client would stay there.
    pub fn select(self, db: u32) -> bool {
        // SAFETY: the context is valid, and the server checks the number.
        unsafe { api!(RedisModule_SelectDb)(self.0, db as i32) == OK }
    }

    pub fn start_timer(self, millis: u64) -> Timer {
        // SAFETY: the context is valid, and the callback needs no data.
        Timer(unsafe {
            api!(RedisModule_CreateTimer)(self.0, millis as i64, Some(timer_fired), ptr::null_mut())
        })
    }

    pub fn stop_timer(self, timer: Timer) {
        // SAFETY: the context is valid, and the server checks the id.
        unsafe { checked!(RedisModule_StopTimer(self.0, timer.0, ptr::null_mut())) };
    }

    /// Records a sample even if the latency monitor is off.
    pub fn record_latency(self, event: &CStr, millis: u64) {
        // SAFETY: the server copies the name.
        unsafe { api!(RedisModule_LatencyAddSample)(event.as_ptr(), millis as i64) }
    }
}
