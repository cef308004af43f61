//! One call of a command.

use crate::Clock;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The name that error texts quote.
    pub name: &'a str,
    /// The arguments after the key.
    pub args: &'a [&'a [u8]],
    pub clock: Clock,
}
