//! Words and numbers, read exactly as Redis reads them.

use crate::error::before_nul;
use crate::{Dialect, Error};

/// Whether `argument` is `keyword`, in any case.
#[inline]
pub fn is(argument: &[u8], keyword: &str) -> bool {
    match argument.split_at_checked(keyword.len()) {
        // Most clients send keywords as they are written here, which is quicker to compare.
        Some((head, [] | [0, ..])) => {
            head == keyword.as_bytes() || head.eq_ignore_ascii_case(keyword.as_bytes())
        }
        _ => false,
    }
}

/// The meaning of `argument` among `choices`.
#[inline]
pub fn keyword<T: Copy>(argument: &[u8], choices: &[(&str, T)]) -> Option<T> {
    let choice = choices.iter().find(|(keyword, _)| is(argument, keyword));
    choice.map(|&(_, meaning)| meaning)
}

/// A decimal with no plus sign, space or leading zero.
#[inline]
pub fn integer(text: &[u8]) -> Option<i64> {
    match text {
        [b'0'] => Some(0),
        [b'-', digits @ ..] if matches!(digits, [b'1'..=b'9', ..]) => {
            0i64.checked_sub_unsigned(unsigned(digits)?)
        }
        [b'1'..=b'9', ..] => unsigned(text)?.try_into().ok(),
        _ => None,
    }
}

#[inline]
fn unsigned(digits: &[u8]) -> Option<u64> {
    digits.iter().try_fold(0u64, |number, &byte| {
        let digit = char::from(byte).to_digit(10)?;
        number.checked_mul(10)?.checked_add(digit.into())
    })
}

/// A scan cursor: a non-negative integer, or else whatever `strtoull` takes whole.
pub(crate) fn cursor(text: &[u8]) -> Option<u64> {
    let mut text = before_nul(text);
    if let Some(number) = integer(text) {
        return number.try_into().ok();
    }
    while let [b' ' | b'\t'..=b'\r', rest @ ..] = text {
        text = rest;
    }
    match text {
        [] | [b'-' | b'+'] => None,
        [b'-', digits @ ..] => unsigned(digits).map(u64::wrapping_neg),
        [b'+', digits @ ..] | digits => unsigned(digits),
    }
}

/// The arguments that a parser has not read yet.
pub(crate) struct Rest<'a>(pub &'a [&'a [u8]]);

impl<'a> Iterator for Rest<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        self.0.split_off_first().copied()
    }
}

impl<'a> Rest<'a> {
    /// The block after a `FIELDS` keyword that may stand among options: `count` fields of `width`
    /// arguments each.
    #[inline]
    pub fn fields(
        &mut self,
        count: &[u8],
        width: usize,
        bad_count: impl FnOnce() -> Error,
    ) -> Result<&'a [&'a [u8]], Error> {
        let count = integer(count).filter(|count| (1..=i32::MAX.into()).contains(count));
        let block = self
            .0
            .split_off(..count.ok_or_else(bad_count)? as usize * width);
        block.ok_or(Error::fixed("ERR wrong number of arguments"))
    }
}

pub(crate) const FIELDS_REPEATED: &str = "ERR FIELDS keyword specified multiple times";
pub(crate) const FIELDS_MISSING: &str = "ERR missing FIELDS argument";

/// `FIELDS n field...` and nothing else.
#[inline]
pub(crate) fn only_fields<'a>(
    args: &'a [&'a [u8]],
    dialect: Dialect,
) -> Result<&'a [&'a [u8]], Error> {
    let (count, fields) = match args {
        // Valkey does not look at the keyword.
        [keyword, count, fields @ ..]
            if is(keyword, dialect.list_keyword()) || dialect == Dialect::Valkey =>
        {
            (integer(count), fields)
        }
        _ => {
            return Err(dialect
                .error("ERR Mandatory argument FIELDS is missing or not at the right position"));
        }
    };
    match count {
        Some(count) if count == fields.len() as i64 => Ok(fields),
        Some(1..) => {
            Err(dialect.error("ERR The `numfields` parameter must match the number of arguments"))
        }
        _ => Err(dialect.error("ERR Number of fields must be a positive integer")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_are_strict() {
        assert_eq!(integer(b"-9223372036854775808"), Some(i64::MIN));
        assert_eq!(integer(b"9223372036854775807"), Some(i64::MAX));
        for text in [
            "",
            "-",
            "-0",
            "+1",
            "01",
            " 1",
            "1 ",
            "1\0",
            "9223372036854775808",
        ] {
            assert_eq!(integer(text.as_bytes()), None, "{text:?}");
        }
    }

    #[test]
    fn cursors_are_lenient() {
        for (text, expected) in [
            ("00", 0),
            ("+7", 7),
            (" 1", 1),
            ("18446744073709551615", u64::MAX),
        ] {
            assert_eq!(cursor(text.as_bytes()), Some(expected));
        }
        for text in ["", " ", "+", "-1", "x", "18446744073709551616"] {
            assert_eq!(cursor(text.as_bytes()), None, "{text:?}");
        }
    }
}
