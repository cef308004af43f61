//! One call of a command.

use crate::{Clock, Error};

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
    /// That of the set commands, which speak of members instead of fields.
    Sets,
}

impl Dialect {
    /// The keyword that starts a list of names.
    #[inline]
    pub(crate) fn list_keyword(self) -> &'static str {
        match self {
            Self::Sets => "MEMBERS",
            _ => "FIELDS",
        }
    }

    /// An error that speaks of fields, in this dialect's words.
    #[cold]
    pub(crate) fn error(self, text: &'static str) -> Error {
        if self != Self::Sets {
            return Error::fixed(text);
        }
        let text = text.replace("FIELD", "MEMBER").replace("Field", "Member");
        Error::new(text.replace("field", "member"))
    }
}

/// The data type that a command works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    Hash,
    Set,
}

impl Family {
    pub const ALL: [Self; 2] = [Self::Hash, Self::Set];

    /// The name of the server's own type, and of its ACL category.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hash => "hash",
            Self::Set => "set",
        }
    }
}
