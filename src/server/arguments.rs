//! Keeps the load arguments whole through `CONFIG REWRITE`.
//!
//! From 7.0 the server writes the `loadmodule` line anew from the arguments as they stand after the
//! load, and adds no quotes. An empty one, or one with a space, would stop the next start.

use super::{OwnedStr, Str};
use redis_module::raw::RedisModuleString;
use std::ffi::c_int;
use std::ptr::NonNull;

/// Replaces each argument that needs quotes with its quoted form.
///
/// # Safety
/// These are the arguments of the load, and nothing borrows them. The server owns one reference to
/// each, and releases whatever the array holds afterwards.
pub(super) unsafe fn quote(arguments: *mut *mut RedisModuleString, count: c_int) {
    for at in 0..count as usize {
        // SAFETY: the caller vouches for the array. The reference to the old string changes hands.
        unsafe {
            let argument = arguments.add(at);
            if let Some(quoted) = quoted(Str::from_raw(*argument).bytes()) {
                let old = argument.replace(OwnedStr::new(quoted.as_bytes()).into_raw());
                drop(NonNull::new(old).map(|old| OwnedStr::from_raw(old)));
            }
        }
    }
}

/// A configuration file reads every escape that `escape_ascii` writes.
fn quoted(word: &[u8]) -> Option<String> {
    let is_special = |byte: &u8| byte.is_ascii_control() || b" \"'".contains(byte);
    (word.is_empty() || word.iter().any(is_special)).then(|| format!("\"{}\"", word.escape_ascii()))
}
