//! The server's strings, as bytes.

use redis_module::raw::RedisModuleString;
use std::marker::PhantomData;
use std::{ptr, slice};

/// A string that the server, or an [`OwnedStr`], keeps alive for `'a`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Str<'a>(*mut RedisModuleString, PhantomData<&'a [u8]>);

impl<'a> Str<'a> {
    /// # Safety
    /// `raw` is a string that stays alive and unchanged for `'a`.
    pub(super) unsafe fn from_raw(raw: *const RedisModuleString) -> Self {
        Self(raw.cast_mut(), PhantomData)
    }

    /// # Safety
    /// `first` points at `count` strings, all as [`Str::from_raw`] needs them, or `count` is zero.
    #[inline]
    pub(super) unsafe fn slice(
        first: *mut *mut RedisModuleString,
        count: std::ffi::c_int,
    ) -> &'a [Self] {
        match count {
            // SAFETY: a `Str` is a transparent string pointer.
            1.. => unsafe { slice::from_raw_parts(first.cast(), count as usize) },
            _ => &[],
        }
    }

    #[inline]
    pub(super) fn raw(self) -> *mut RedisModuleString {
        self.0
    }

    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        let mut length = 0;
        // SAFETY: the string lives for `'a`, and the server returns its bytes and their count.
        unsafe {
            let start = api!(RedisModule_StringPtrLen)(self.0, &mut length);
            slice::from_raw_parts(start.cast(), length)
        }
    }
}

/// One reference to a string. The server takes its own if it keeps the string.
#[repr(transparent)]
pub struct OwnedStr(*mut RedisModuleString);

impl OwnedStr {
    #[inline]
    pub fn new(bytes: &[u8]) -> Self {
        // SAFETY: the server copies the bytes, and needs no context to do so.
        Self(unsafe {
            api!(RedisModule_CreateString)(ptr::null_mut(), bytes.as_ptr().cast(), bytes.len())
        })
    }

    #[inline]
    pub fn as_str(&self) -> Str<'_> {
        Str(self.0, PhantomData)
    }

    /// # Safety
    /// The caller hands over one reference to the string.
    pub(super) unsafe fn from_raw(raw: ptr::NonNull<RedisModuleString>) -> Self {
        Self(raw.as_ptr())
    }

    /// Hands the reference to the server.
    pub(super) fn into_raw(self) -> *mut RedisModuleString {
        std::mem::ManuallyDrop::new(self).0
    }

    /// Strings whose pointer is an array of string pointers, as the API's `v` format takes.
    pub(super) fn all(words: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<Self> {
        words
            .into_iter()
            .map(|word| Self::new(word.as_ref()))
            .collect()
    }
}

impl Drop for OwnedStr {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this gives up the reference that `new` took.
        unsafe { api!(RedisModule_FreeString)(ptr::null_mut(), self.0) }
    }
}
