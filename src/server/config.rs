//! Offers the settings to `CONFIG` as `xhash.name`, on 7.0 and later.

use super::{Context, FAILED, Global, OK, OwnedStr, Str};
use crate::settings::{SETTINGS, Setting};
use redis_module::raw::RedisModuleString;
use std::ffi::{CString, c_char, c_int, c_void};

/// The server copies what a getter returns, but does not free it.
static LAST_READ: Global<Option<OwnedStr>> = Global::new(None);

/// The present values, which come from the load arguments, become the defaults. So a line in the
/// configuration file wins, and `CONFIG REWRITE` writes one for every later change.
pub(super) fn register(context: Context) -> Result<(), String> {
    if !has_api!(RedisModule_LoadConfigs) {
        return Ok(());
    }
    for setting in SETTINGS {
        let text = |bytes: Vec<u8>| {
            CString::new(bytes).map_err(|_| format!("{} holds a NUL byte", setting.name))
        };
        let (name, default) = (text(setting.name.into())?, text(setting.get())?);
        let data = std::ptr::from_ref(setting).cast_mut().cast();
        // SAFETY: the context is that of the load, the server copies both texts, and `data` is static.
        let status = unsafe {
            api!(RedisModule_RegisterStringConfig)(
                context.raw(),
                name.as_ptr(),
                default.as_ptr(),
                0,
                Some(get),
                Some(set),
                None,
                data,
            )
        };
        if status != OK {
            return Err(format!("cannot register the setting {}", setting.name));
        }
    }
    // SAFETY: the context is that of the load.
    match unsafe { api!(RedisModule_LoadConfigs)(context.raw()) } {
        OK => Ok(()),
        _ => Err("an xhash.* setting is bad; see above".into()),
    }
}

extern "C" fn get(_: *const c_char, setting: *mut c_void) -> *mut RedisModuleString {
    // SAFETY: this is the static setting that `register` passed.
    let value = OwnedStr::new(&unsafe { &*setting.cast::<Setting>() }.get());
    LAST_READ.with(|last| last.insert(value).as_str().raw())
}

extern "C" fn set(
    _: *const c_char,
    value: *mut RedisModuleString,
    setting: *mut c_void,
    error: *mut *mut RedisModuleString,
) -> c_int {
    // SAFETY: this is the static setting that `register` passed. The value lives through the call,
    // and the server frees the error.
    unsafe {
        match (*setting.cast::<Setting>()).set(Str::from_raw(value).bytes()) {
            Ok(()) => OK,
            Err(reason) => {
                *error = OwnedStr::new(reason.as_bytes()).into_raw();
                FAILED
            }
        }
    }
}
