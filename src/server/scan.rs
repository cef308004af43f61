//! A walk over the xhashes of one database, a few keys at a time.

use super::{Context, Str, data_type, key};
use redis_module::raw::{RedisModuleCtx, RedisModuleKey, RedisModuleScanCursor, RedisModuleString};
use std::ffi::c_void;
use xhash_store::Hash;

type Visit<'v> = &'v mut dyn FnMut(&[u8], &mut Hash);

pub struct Scan(*mut RedisModuleScanCursor);

extern "C" fn visit_key(
    _: *mut RedisModuleCtx,
    name: *mut RedisModuleString,
    key: *mut RedisModuleKey,
    visit: *mut c_void,
) {
    // SAFETY: the name and the handle live through this call, and `visit` is what `step` passed.
    unsafe {
        if let Some(value) = key::value_of(key) {
            let mut hash = data_type::borrow(value.as_ptr().cast());
            (*visit.cast::<Visit>())(Str::from_raw(name).bytes(), &mut hash);
        }
    }
}

impl Scan {
    pub fn new() -> Self {
        // SAFETY: the function has no preconditions.
        Self(unsafe { api!(RedisModule_ScanCursorCreate)() })
    }

    /// Visits a few keys of the selected database, and says whether more remain. `visit` may file a
    /// hash, but must not change its fields.
    pub fn step(&mut self, context: Context, mut visit: Visit) -> bool {
        // SAFETY: the context and cursor are valid, and `visit` outlives the call.
        unsafe {
            api!(RedisModule_Scan)(
                context.raw(),
                self.0,
                Some(visit_key),
                (&raw mut visit).cast(),
            ) != 0
        }
    }
}

impl Drop for Scan {
    fn drop(&mut self) {
        // SAFETY: this is the cursor's only owner.
        unsafe { api!(RedisModule_ScanCursorDestroy)(self.0) }
    }
}
