//! The C `long double` arithmetic that Redis uses for float increments.
//!
//! `f64` cannot give the same digits: Redis adds 0.1 and 0.2 to "0.3".

use std::ffi::{CString, c_char, c_int, c_void};
use std::ops::{Add, Sub};

/// Redis reads and writes floats in a buffer of this size, which fits the largest finite one.
const MAX_TEXT: usize = 5 * 1024;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct LongDouble([u8; 16]);

unsafe extern "C" {
    fn xhash_float_parse(text: *const c_char, result: *mut LongDouble) -> usize;
    fn xhash_float_format(number: LongDouble, text: *mut c_char, size: usize) -> c_int;
    fn xhash_float_pass(number: LongDouble, function: *mut c_void, context: *mut c_void) -> c_int;
    safe fn xhash_float_max() -> LongDouble;
    safe fn xhash_float_add(a: LongDouble, b: LongDouble) -> LongDouble;
    safe fn xhash_float_subtract(a: LongDouble, b: LongDouble) -> LongDouble;
    safe fn xhash_float_is_less(a: LongDouble, b: LongDouble) -> c_int;
    safe fn xhash_float_is_finite(number: LongDouble) -> c_int;
}

impl LongDouble {
    pub const ZERO: Self = Self([0; 16]);

    /// Accepts what `strtold` does, infinities too, but no NaN and no surrounding space.
    pub fn parse(text: &[u8]) -> Option<Self> {
        if text.len() >= MAX_TEXT || !text.first()?.is_ascii_graphic() {
            return None;
        }
        let terminated = CString::new(text).ok()?;
        let mut number = Self::ZERO;
        // SAFETY: the text ends in NUL, and the result has room for a number.
        let used = unsafe { xhash_float_parse(terminated.as_ptr(), &mut number) };
        (used == text.len()).then_some(number)
    }

    /// The largest finite number.
    pub fn max() -> Self {
        xhash_float_max()
    }

    pub fn is_finite(self) -> bool {
        xhash_float_is_finite(self) != 0
    }

    pub fn is_less_than(self, other: Self) -> bool {
        xhash_float_is_less(self, other) != 0
    }

    /// Calls a C function that Rust has no type for.
    ///
    /// # Safety
    /// `function` is an `int (void *, long double)` that may be called with `context`.
    pub unsafe fn pass_to(self, function: *mut c_void, context: *mut c_void) {
        // SAFETY: the caller vouches for the call.
        unsafe { xhash_float_pass(self, function, context) };
    }

    /// Plain decimal with at most 17 digits after the point, and no trailing zeros.
    pub fn to_text(self) -> Vec<u8> {
        let mut buffer = [0; MAX_TEXT];
        // SAFETY: the function writes at most the size that it is given.
        let length = unsafe { xhash_float_format(self, buffer.as_mut_ptr().cast(), MAX_TEXT) };
        let mut text = &buffer[..(length as usize).min(MAX_TEXT - 1)];
        while let [rest @ .., b'0'] = text {
            text = rest;
        }
        match text.strip_suffix(b".").unwrap_or(text) {
            b"-0" => b"0".to_vec(),
            text => text.to_vec(),
        }
    }
}

impl Add for LongDouble {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        xhash_float_add(self, other)
    }
}

impl Sub for LongDouble {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        xhash_float_subtract(self, other)
    }
}

#[cfg(test)]
mod tests {
    use super::LongDouble;

    fn sum(a: &str, b: &str) -> String {
        let [a, b] = [a, b].map(|text| LongDouble::parse(text.as_bytes()).unwrap());
        String::from_utf8((a + b).to_text()).unwrap()
    }

    #[test]
    fn sums_have_the_digits_of_redis() {
        assert_eq!(sum("0.1", "0.2"), "0.3");
        assert_eq!(sum("5.0e3", "0x10"), "5016");
        assert_eq!(sum("99", "1"), "100");
        assert_eq!(sum("-1e-30", "0"), "0");
        assert_eq!(sum("1e4932", "0").len(), 4933);
    }

    #[test]
    fn only_a_whole_number_parses() {
        for text in [
            "", " 1", "\x0b1", "1 ", "1\0", "nan", "1e5000", "1e-5000", "x",
        ] {
            assert!(LongDouble::parse(text.as_bytes()).is_none(), "{text:?}");
        }
        assert!(!LongDouble::parse(b"-inf").unwrap().is_finite());
    }
}
