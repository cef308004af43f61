//! `INFO`: the module's own section, and reading the server's.

use crate::OK;
use crate::context::{Loader, Server};
use crate::lock::Lock;
use crate::string::OwnedStr;
use redis_module::raw::RedisModuleInfoCtx;
use std::ffi::{CStr, c_int};
use std::ptr;

pub trait Report {
    /// The fields of the module's section. It is not asked during a crash, which may have come
    /// halfway through a change to its state.
    fn fields(lock: Lock) -> Vec<(&'static CStr, u64)>;
}

unsafe extern "C" fn report<R: Report>(info: *mut RedisModuleInfoCtx, is_crashing: c_int) {
    // SAFETY: `info` lives through this call, which the server makes under its lock. It copies the names.
    unsafe {
        // Adding the section fails if it was not asked for.
        if is_crashing == 0 && api!(RedisModule_InfoAddSection)(info, c"".as_ptr()) == OK {
            for (name, value) in R::fields(Lock::assume()) {
                checked!(RedisModule_InfoAddFieldULongLong(
                    info,
                    name.as_ptr(),
                    value
                ));
            }
        }
    }
}

impl Loader<'_> {
    pub fn add_info<R: Report>(&mut self) {
        // SAFETY: the context is that of the load, and the callback has the info signature.
        unsafe { checked!(RedisModule_RegisterInfoFunc(self.raw(), Some(report::<R>))) };
    }
}

impl Server<'_> {
    /// A field of `INFO`, which the API gives even where that command is renamed.
    pub fn info(&mut self, section: &CStr, field: &CStr) -> Option<OwnedStr> {
        let none = ptr::null_mut();
        // SAFETY: with no context, the caller owns the data and the string. The data is freed once.
        unsafe {
            let data = api!(RedisModule_GetServerInfo)(none, section.as_ptr());
            let value = api!(RedisModule_ServerInfoGetField)(none, data, field.as_ptr());
            api!(RedisModule_FreeServerInfo)(none, data);
            OwnedStr::from_raw(value)
        }
    }
}
