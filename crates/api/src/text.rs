//! Comparing strings and reading numbers from them, as the server does.

use crate::OK;
use crate::string::Str;
use std::cmp::Ordering;
use std::ffi::c_char;
use std::ptr;

/// The server keeps a NUL after the bytes of every string.
fn terminated(text: &Str) -> *const c_char {
    text.bytes().as_ptr().cast()
}

/// The order of two texts in the server's locale. Each counts as far as its first NUL.
pub fn collate(first: &Str, second: &Str) -> Ordering {
    // SAFETY: both strings are alive and end in a NUL.
    unsafe { libc::strcoll(terminated(first), terminated(second)) }.cmp(&0)
}

/// `None` unless `strtod` takes all of the text before the first NUL, and finds a number within range.
pub fn parse_as_c(text: &Str) -> Option<f64> {
    let mut end = ptr::null_mut();
    // SAFETY: the string is alive and ends in a NUL, and `end` is left pointing into it. `errno` is
    // this thread's own.
    unsafe {
        *libc::__errno_location() = 0;
        let number = libc::strtod(terminated(text), &mut end);
        let is_in_range = *libc::__errno_location() != libc::ERANGE;
        // Before 8.0, the server's next `SORT` would take a leftover error for its own.
        *libc::__errno_location() = 0;
        (*end == 0 && is_in_range && !number.is_nan()).then_some(number)
    }
}

/// `None` unless the server's own parser takes the whole text. It refuses NaN.
pub fn parse_as_server(text: &Str) -> Option<f64> {
    let mut number = 0.0;
    // SAFETY: the string is alive, and the server writes one double.
    let status = unsafe { api!(RedisModule_StringToDouble)(text.raw(), &mut number) };
    (status == OK).then_some(number)
}
