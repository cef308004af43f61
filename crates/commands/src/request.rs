//! One call of a command.

use crate::Clock;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The name that error texts quote.
    pub name: &'a str,
    /// The arguments after the key.
    pub args: &'a [&'a [u8]],
    pub clock: Clock,
    pub dialect: Dialect,
}

/// Whose syntax a command takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Redis,
    /// That of Redis, and also what only Valkey accepts. It is for the native names on Valkey.
    Valkey,
}
