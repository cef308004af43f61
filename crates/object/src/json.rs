//! Stepping through JSON text.
//!
//! This file finds only where each part begins and ends, in a quarter of the time that
//! `json-event-parser` takes. That crate reads escapes, and explains any text that is refused here.

use std::borrow::Cow;

use crate::{Error, string};

/// The first part of a value.
pub enum Start<'j> {
    Array,
    Object,
    /// Its content, in UTF-8.
    String(Cow<'j, [u8]>),
    /// A number, `true`, `false` or `null`, as it is written.
    Literal(&'j [u8]),
}

pub struct Reader<'j> {
    whole: &'j [u8],
    rest: &'j [u8],
}

impl<'j> Reader<'j> {
    pub fn new(whole: &'j [u8]) -> Result<Self, Error> {
        let rest = whole.strip_prefix("\u{feff}".as_bytes()).unwrap_or(whole);
        match string::is_utf8(rest) {
            true => Ok(Self { whole, rest }),
            false => Err(Error::in_json(whole)),
        }
    }

    #[cold]
    fn error(&self) -> Error {
        Error::in_json(self.whole)
    }

    /// The next byte that is not white space.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        while let [b' ' | b'\t' | b'\n' | b'\r', rest @ ..] = self.rest {
            self.rest = rest;
        }
        self.rest.first().copied()
    }

    #[inline]
    fn take(&mut self, length: usize) -> &'j [u8] {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    /// Steps over `byte`, if it comes next.
    #[inline]
    pub fn skip(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.take(is_next.into());
        is_next
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Result<(), Error> {
        self.skip(byte).then_some(()).ok_or_else(|| self.error())
    }

    pub fn expect_end(&mut self) -> Result<(), Error> {
        self.peek().map_or(Ok(()), |_| Err(self.error()))
    }

    #[inline(always)]
    pub fn start(&mut self) -> Result<Start<'j>, Error> {
        let length = match self.peek() {
            Some(b'"') => return self.string().map(Start::String),
            Some(b'[') => return self.expect(b'[').map(|()| Start::Array),
            Some(b'{') => return self.expect(b'{').map(|()| Start::Object),
            _ if self.rest.starts_with(b"true") || self.rest.starts_with(b"null") => Some(4),
            _ if self.rest.starts_with(b"false") => Some(5),
            _ => number_length(self.rest),
        };
        let length = length.ok_or_else(|| self.error())?;
        Ok(Start::Literal(self.take(length)))
    }

    #[inline(always)]
    pub fn string(&mut self) -> Result<Cow<'j, [u8]>, Error> {
        self.peek();
        let (content, length) = match self.rest {
            [b'"', inner @ ..] => match string::first_to_escape(inner) {
                Some(end) if inner[end] == b'"' => (inner[..end].into(), end + 2),
                _ => string::unquote(self.rest).ok_or_else(|| self.error())?,
            },
            _ => return Err(self.error()),
        };
        self.take(length);
        Ok(content)
    }
}

/// The length of the number that `text` starts with.
pub fn number_length(text: &[u8]) -> Option<usize> {
    let past_digits = |start: usize| {
        let count = text[start..]
            .iter()
            .take_while(|b| b.is_ascii_digit())
            .count();
        (count > 0).then_some(start + count)
    };
    let sign = usize::from(text.first()? == &b'-');
    let mut end = match text.get(sign)? {
        b'0' => sign + 1,
        _ => past_digits(sign)?,
    };
    if text.get(end) == Some(&b'.') {
        end = past_digits(end + 1)?;
    }
    match text[end..] {
        [b'e' | b'E', b'+' | b'-', ..] => past_digits(end + 2),
        [b'e' | b'E', ..] => past_digits(end + 1),
        _ => Some(end),
    }
}
