//! Offers a module's settings to `CONFIG`, on 7.0 and later.

use crate::context::Loader;
use crate::lock::{Lock, Locked};
use crate::string::{Kept, OwnedStr, Str};
use crate::{FAILED, OK};
use redis_module::raw::RedisModuleString;
use std::cell::Cell;
use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr;

pub trait Setting: Sync {
    /// `CONFIG` puts the module's name and a dot in front.
    fn name(&self) -> &str;
    fn get(&self, lock: Lock) -> Vec<u8>;
    /// It changes nothing on an error, which says what the value must be.
    fn set(&self, lock: Lock, value: &[u8]) -> Result<(), String>;
}

/// The server copies what a getter returns, but does not free it.
static LAST_READ: Locked<Cell<Option<Kept<[OwnedStr; 1]>>>> = Locked::new(Cell::new(None));

impl Loader<'_> {
    /// The present values become the defaults. So a line in the configuration file wins over them,
    /// and `CONFIG REWRITE` writes one for every later change.
    pub fn add_settings<S: Setting>(&mut self, settings: &'static [S]) -> Result<(), String> {
        if !self.lock().capabilities().has_module_config {
            return Ok(());
        }
        for setting in settings {
            let text = |bytes: Vec<u8>| {
                CString::new(bytes).map_err(|_| format!("{} holds a NUL byte", setting.name()))
            };
            let (name, default) = (
                text(setting.name().into())?,
                text(setting.get(self.lock()))?,
            );
            let (name, default, data) = (
                name.as_ptr(),
                default.as_ptr(),
                ptr::from_ref(setting).cast_mut().cast(),
            );
            // SAFETY: the context is that of the load, the server copies both texts, and `data` is static.
            let status = unsafe {
                api!(RedisModule_RegisterStringConfig)(
                    self.raw(),
                    name,
                    default,
                    0,
                    Some(get::<S>),
                    Some(set::<S>),
                    None,
                    data,
                )
            };
            if status != OK {
                return Err(format!("cannot register the setting {}", setting.name()));
            }
        }
        // SAFETY: the context is that of the load.
        match unsafe { api!(RedisModule_LoadConfigs)(self.raw()) } {
            OK => Ok(()),
            _ => Err("a setting of the module in the configuration is bad; see above".into()),
        }
    }
}

unsafe extern "C" fn get<S: Setting>(
    _: *const c_char,
    setting: *mut c_void,
) -> *mut RedisModuleString {
    // SAFETY: this is the static setting that was registered, and the server holds its lock.
    let (setting, lock) = unsafe { (&*setting.cast::<S>(), Lock::assume()) };
    let value = OwnedStr::new(&setting.get(lock));
    let raw = value.raw();
    LAST_READ.get(lock).set(Some(Kept([value])));
    raw
}

unsafe extern "C" fn set<S: Setting>(
    _: *const c_char,
    value: *mut RedisModuleString,
    setting: *mut c_void,
    error: *mut *mut RedisModuleString,
) -> c_int {
    // SAFETY: this is the static setting that was registered, and the server holds its lock. The value
    // lives through the call, and the server frees the error.
    unsafe {
        match (*setting.cast::<S>()).set(Lock::assume(), Str::from_raw(value).bytes()) {
            Ok(()) => OK,
            Err(reason) => {
                *error = OwnedStr::new(reason.as_bytes()).into_raw();
                FAILED
            }
        }
    }
}
