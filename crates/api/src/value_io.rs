//! What a value is loaded from, and what it is saved, rewritten and digested to.

use crate::string::{OwnedStr, Str};
use redis_module::raw::{self, RedisModuleIO, RedisModuleString};
use std::ffi::CStr;
use std::ptr::NonNull;
use std::slice;

/// The input of a running load.
pub struct Load(pub(crate) *mut RedisModuleIO);

impl Load {
    /// The name of the key, unless another module is loading the value from a string.
    pub fn key(&self) -> Option<&[u8]> {
        // SAFETY: the name, where there is one, lives as long as the load.
        unsafe {
            api!(RedisModule_GetKeyNameFromIO)(self.0)
                .as_ref()
                .map(|name| Str::from_raw(name).bytes())
        }
    }

    /// The key's database, from 7.0.
    pub fn db(&self) -> Option<u32> {
        // SAFETY: the load is running.
        unsafe { optional_api!(RedisModule_GetDbIdFromIO)?(self.0) }
            .try_into()
            .ok()
    }

    /// The next string, or `None` after a short or malformed read.
    pub fn string(&self) -> Option<impl AsRef<[u8]> + use<>> {
        let mut length = 0;
        // SAFETY: the load is running.
        let start =
            NonNull::new(unsafe { api!(RedisModule_LoadStringBuffer)(self.0, &mut length) })?;
        Some(Loaded(start.cast(), length))
    }
}

/// Bytes in a block that the server allocated for the module.
struct Loaded(NonNull<u8>, usize);

impl AsRef<[u8]> for Loaded {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the server filled the block with this many bytes.
        unsafe { slice::from_raw_parts(self.0.as_ptr(), self.1) }
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: this is the block's only owner.
        unsafe { api!(RedisModule_Free)(self.0.as_ptr().cast()) }
    }
}

/// The output of a running save. The server notices a failed write by itself.
pub struct Save(pub(crate) *mut RedisModuleIO);

impl Save {
    pub fn string(&mut self, bytes: &[u8]) {
        // SAFETY: the save is running, and the server only reads the bytes.
        unsafe { api!(RedisModule_SaveStringBuffer)(self.0, bytes.as_ptr().cast(), bytes.len()) }
    }
}

/// The output of a running rewrite of the AOF. The server notices a failed write by itself.
pub struct Rewrite {
    pub(crate) io: *mut RedisModuleIO,
    pub(crate) key: *mut RedisModuleString,
}

impl Rewrite {
    /// Writes `command key words...`.
    pub fn command(&mut self, command: &CStr, words: &[&[u8]]) {
        let (words, format) = (OwnedStr::all(words), c"sv".as_ptr());
        // SAFETY: the rewrite is running. `s` takes a string, and `v` an array of strings and its length.
        unsafe {
            api!(RedisModule_EmitAOF)(
                self.io,
                command.as_ptr(),
                format,
                self.key,
                words.as_ptr(),
                words.len(),
            )
        };
    }
}

/// The running `DEBUG DIGEST`. Order matters within a sequence, and not among sequences.
pub struct Digest(pub(crate) *mut raw::RedisModuleDigest);

impl Digest {
    pub fn bytes(&mut self, bytes: &[u8]) {
        // SAFETY: the digest is running, and the server only reads the bytes.
        unsafe {
            api!(RedisModule_DigestAddStringBuffer)(self.0, bytes.as_ptr().cast(), bytes.len())
        }
    }

    pub fn integer(&mut self, number: i64) {
        // SAFETY: the digest is running.
        unsafe { api!(RedisModule_DigestAddLongLong)(self.0, number) }
    }

    pub fn end_sequence(&mut self) {
        // SAFETY: the digest is running.
        unsafe { api!(RedisModule_DigestEndSequence)(self.0) }
    }
}
