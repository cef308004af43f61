//! What a module tells the server that it handles by itself.

use crate::context::{Context, Loader};
use crate::lock::Locked;
use redis_module::raw;
use std::cell::Cell;

#[derive(Clone, Copy)]
pub enum ModuleOption {
    /// A short read in a load is an error, not the end of the server.
    HandlesIoErrors,
    HandlesAsyncLoad,
    /// Valkey migrates slots atomically only if every module says this.
    HandlesAtomicSlotMigration,
}

static OPTIONS: Locked<Cell<u32>> = Locked::new(Cell::new(0));

impl Loader<'_> {
    /// From here on, closing a key does not count as changing it unless the module says so.
    pub fn set_options(&mut self, options: &[ModuleOption]) {
        let is_valkey = self.lock().capabilities().is_valkey;
        let bits = options.iter().map(|option| match option {
            ModuleOption::HandlesIoErrors => raw::REDISMODULE_OPTIONS_HANDLE_IO_ERRORS,
            ModuleOption::HandlesAsyncLoad => raw::REDISMODULE_OPTIONS_HANDLE_REPL_ASYNC_LOAD,
            // To Redis this bit means something else.
            ModuleOption::HandlesAtomicSlotMigration => u32::from(is_valkey) << 5,
        });
        OPTIONS
            .get(self.lock())
            .set(bits.fold(0, |all, bit| all | bit));
        self.signal_on_close(false);
    }
}

impl Context<'_> {
    /// With `on`, closing a key that was opened to write aborts `WATCH` and invalidates clients' caches.
    #[inline]
    pub(crate) fn signal_on_close(self, on: bool) {
        let quiet = if on {
            0
        } else {
            raw::REDISMODULE_OPTION_NO_IMPLICIT_SIGNAL_MODIFIED
        };
        let options = OPTIONS.get(self.lock()).get() | quiet;
        // SAFETY: the context is valid.
        unsafe { api!(RedisModule_SetModuleOptions)(self.raw(), options as _) };
    }
}
