//! Error replies, in the words of Redis 8.8.

use std::borrow::Cow;

/// The text of an error reply, code first. It holds no NUL and no line break.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Cow<'static, [u8]>);

impl Error {
    pub const WRONG_TYPE: Self =
        Self::fixed("WRONGTYPE Operation against a key holding the wrong kind of value");
    pub const SYNTAX: Self = Self::fixed("ERR syntax error");
    pub const NOT_INTEGER: Self = Self::fixed("ERR value is not an integer or out of range");
    pub const NOT_FLOAT: Self = Self::fixed("ERR value is not a valid float");

    pub const fn fixed(text: &'static str) -> Self {
        Self(Cow::Borrowed(text.as_bytes()))
    }

    /// An error that may quote a client's bytes. As in Redis, it ends at a NUL, and line breaks,
    /// which would end the reply early, become spaces.
    pub fn new(text: impl AsRef<[u8]>) -> Self {
        let mut text = before_nul(text.as_ref());
        while let [rest @ .., b'\r' | b'\n'] = text {
            text = rest;
        }
        let flatten = |&byte| {
            if matches!(byte, b'\r' | b'\n') {
                b' '
            } else {
                byte
            }
        };
        Self(text.iter().map(flatten).collect())
    }

    pub fn arity(command: &str) -> Self {
        Self::new(format!(
            "ERR wrong number of arguments for '{command}' command"
        ))
    }

    pub fn unknown_argument(argument: &[u8]) -> Self {
        Self::new([b"ERR unknown argument: ", argument].concat())
    }

    pub fn text(&self) -> &[u8] {
        &self.0
    }
}

/// The key holds a value of another type.
#[derive(Clone, Copy, Debug)]
pub struct WrongType;

impl From<WrongType> for Error {
    fn from(_: WrongType) -> Self {
        Self::WRONG_TYPE
    }
}

/// Redis compares options, and prints arguments, as C strings.
pub fn before_nul(text: &[u8]) -> &[u8] {
    text.split(|&byte| byte == 0).next().unwrap_or(text)
}
