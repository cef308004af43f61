//! `INFO xhash`.

use super::Context;
use redis_module::raw::RedisModuleInfoCtx;
use std::ffi::c_int;

pub(super) fn register(context: Context) {
    // SAFETY: the context is that of the load, and the callback has the info signature.
    unsafe { checked!(RedisModule_RegisterInfoFunc(context.raw(), Some(report))) };
}

extern "C" fn report(info: *mut RedisModuleInfoCtx, crashing: c_int) {
    // SAFETY: `info` lives through this call, and the server copies the names.
    unsafe {
        // A crash may have come halfway through a change to the index.
        if crashing == 0 && api!(RedisModule_InfoAddSection)(info, c"".as_ptr()) == super::OK {
            for (name, value) in crate::stats::report() {
                checked!(RedisModule_InfoAddFieldULongLong(
                    info,
                    name.as_ptr(),
                    value
                ));
            }
        }
    }
}
