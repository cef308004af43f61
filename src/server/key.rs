//! An open key, and the loan of its hash.

use super::{Context, Str, data_type};
use redis_module::raw::{self, RedisModuleKey};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use xhash_commands::Stored;
use xhash_store::Hash;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Read,
    Write,
    /// Writable, but leaves LRU, LFU, hit counts and `keymiss` alone.
    Quiet,
    /// For a read on a replica, where opening to write could delete an expired key. Before 7.2 it
    /// counts as a hit or a miss.
    Peek,
}

/// Opening may expire the key, and so re-enter the module.
pub struct OpenKey<'a> {
    /// Null for a missing key opened to read. Every function used here accepts that.
    raw: *mut RedisModuleKey,
    /// The value that the server holds while its hash is lent.
    lent: Option<NonNull<u8>>,
    lifetime: PhantomData<Context<'a>>,
}

impl<'a> OpenKey<'a> {
    #[inline]
    pub fn new(context: Context<'a>, name: Str<'a>, mode: Mode) -> Self {
        let flags = match mode {
            Mode::Read => raw::REDISMODULE_READ,
            Mode::Write => raw::REDISMODULE_READ | raw::REDISMODULE_WRITE,
            Mode::Quiet => raw::REDISMODULE_WRITE | raw::REDISMODULE_OPEN_KEY_NOTOUCH,
            Mode::Peek => {
                raw::REDISMODULE_READ
                    | raw::REDISMODULE_OPEN_KEY_NOTOUCH
                    | raw::REDISMODULE_OPEN_KEY_NONOTIFY
                    | raw::REDISMODULE_OPEN_KEY_NOSTATS
            }
        };
        Self {
            // SAFETY: the context and the name outlive the handle.
            raw: unsafe { api!(RedisModule_OpenKey)(context.raw(), name.raw(), flags as _) },
            lent: None,
            lifetime: PhantomData,
        }
    }

    pub(super) fn raw(&self) -> *mut RedisModuleKey {
        self.raw
    }

    pub(super) fn is_of_type(&self, key_type: isize) -> bool {
        // SAFETY: the handle is open or null.
        unsafe { api!(RedisModule_KeyType)(self.raw) as isize == key_type }
    }

    pub fn is_missing(&self) -> bool {
        self.is_of_type(raw::REDISMODULE_KEYTYPE_EMPTY)
    }

    pub fn is_stream(&self) -> bool {
        self.is_of_type(raw::REDISMODULE_KEYTYPE_STREAM)
    }

    /// Takes out what the key holds.
    ///
    /// A hash moves when it changes, so the server's pointer cannot be trusted until the hash is
    /// given to [`OpenKey::put_back`]. Nothing that opens keys, calls commands or notifies may run
    /// in between.
    #[inline]
    pub fn lend(&mut self) -> Stored {
        // SAFETY: the handle is open or null.
        self.lent = unsafe { value_of(self.raw) };
        match self.lent {
            // SAFETY: the value is ours, and the loan is exclusive as described above.
            Some(value) => Stored::Hash(unsafe { Hash::from_raw(value) }),
            None if self.is_missing() => Stored::Nothing,
            None => Stored::OtherType,
        }
    }

    /// Ends a loan, or fills a missing key. An empty hash deletes the key.
    #[inline(always)]
    pub fn put_back(&mut self, hash: Hash) {
        // SAFETY: the handle is open or null. Only a key opened to write has its hash changed, so
        // only such a key reaches the calls that write. The server then owns the pointer.
        unsafe {
            let (empty, old) = (hash.is_empty(), self.lent.take());
            if empty && old.is_none() {
                return;
            }
            let new = hash.into_raw();
            if old.is_none() {
                checked!(RedisModule_ModuleTypeSetValue(
                    self.raw,
                    data_type::get(),
                    new.as_ptr().cast(),
                ));
            } else if old != Some(new) {
                // Unlike setting a value, this keeps the key's TTL.
                checked!(RedisModule_ModuleTypeReplaceValue(
                    self.raw,
                    data_type::get(),
                    new.as_ptr().cast(),
                    ptr::null_mut(),
                ));
            }
            if empty {
                checked!(RedisModule_DeleteKey(self.raw));
            }
        }
    }

    /// Closes a changed key, with the effect of [`Context::signal_modified`]. On Redis 8.8 that
    /// would look the key up again.
    #[inline]
    pub fn close_modified(self, context: Context) {
        context.signal_on_close(true);
        drop(self);
        context.signal_on_close(false);
    }

    /// Shows the key's hash, if it holds one, under the terms of [`OpenKey::lend`].
    pub fn with_hash<R>(&mut self, action: impl FnOnce(&mut Hash) -> R) -> Option<R> {
        let Stored::Hash(mut hash) = self.lend() else {
            return None;
        };
        let result = action(&mut hash);
        self.put_back(hash);
        Some(result)
    }
}

/// The key's value, if it is an xhash.
///
/// # Safety
/// `key` is an open handle or null.
#[inline]
pub(super) unsafe fn value_of(key: *mut RedisModuleKey) -> Option<NonNull<u8>> {
    // SAFETY: both functions accept null and keys of any type.
    unsafe {
        let ours = api!(RedisModule_ModuleTypeGetType)(key) == data_type::get();
        NonNull::new(
            ours.then(|| api!(RedisModule_ModuleTypeGetValue)(key))?
                .cast(),
        )
    }
}

impl Drop for OpenKey<'_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the handle is open or null, and is not used again.
        unsafe { api!(RedisModule_CloseKey)(self.raw) }
    }
}
