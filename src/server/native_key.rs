//! What a conversion needs of an open key: its native hash, and its own expiry time.

use super::{OpenKey, OwnedStr, clock};
use redis_module::raw;
use std::ffi::c_void;
use std::ptr;

impl OpenKey<'_> {
    pub fn is_native_hash(&self) -> bool {
        self.is_of_type(raw::REDISMODULE_KEYTYPE_HASH)
    }

    /// Sets a field of a native hash, which it creates if the key is missing. Unlike a call of
    /// `HSET`, this cannot be redirected while the key's slot migrates.
    pub fn set_native_field(&mut self, name: &[u8], value: &[u8]) {
        let (name, value) = (OwnedStr::new(name), OwnedStr::new(value));
        // SAFETY: the handle is open, the strings outlive the call, and null ends the list.
        unsafe {
            api!(RedisModule_HashSet)(
                self.raw(),
                raw::REDISMODULE_HASH_NONE as _,
                name.as_str().raw(),
                value.as_str().raw(),
                ptr::null::<c_void>(),
            )
        };
    }

    /// Deletes the key, freeing a large value on another thread.
    pub fn unlink(&mut self) {
        // SAFETY: the handle is open.
        unsafe { api!(RedisModule_UnlinkKey)(self.raw()) };
    }

    /// When the key expires, in Unix milliseconds. 6.0 tells only the time left, which can be off
    /// by a millisecond.
    pub fn expires_at(&self) -> Option<i64> {
        if self.is_missing() {
            return None;
        }
        // SAFETY: the handle is open, and has a value, without which Redis 8.8 would crash.
        unsafe {
            match optional_api!(RedisModule_GetAbsExpire) {
                Some(get) => Some(get(self.raw())).filter(|&time| time >= 0),
                None => Some(api!(RedisModule_GetExpire)(self.raw()))
                    .filter(|&left| left >= 0)
                    .map(|left| left.saturating_add(clock::live() as i64)),
            }
        }
    }

    pub fn expire_at(&mut self, time: i64) {
        // SAFETY: the handle is open.
        unsafe {
            match optional_api!(RedisModule_SetAbsExpire) {
                Some(set) => set(self.raw(), time),
                None => {
                    api!(RedisModule_SetExpire)(self.raw(), (time - clock::live() as i64).max(0))
                }
            }
        };
    }
}
