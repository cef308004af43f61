//! What this crate asks of the server, beyond what the engine does.

use std::ffi::CStr;
use xhash_commands::{Error, Family, Reply, Value};
use xhash_engine::{Holds, Touch};
use xhash_store::{Hash, Set};

/// What a key holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holding {
    Nothing,
    Native(Family),
    Ours(Family),
    String,
    List,
    SortedSet,
    Stream,
    Other,
}

/// How servers differ. None of it changes while one runs.
#[derive(Clone, Copy)]
pub struct Features {
    pub has_field_expiry: bool,
    pub has_member_expiry: bool,
    /// Any release of the module can read a native hash while it applies a write from its primary or
    /// its AOF, and so can convert its own copy.
    pub replicas_can_convert: bool,
}

impl Features {
    pub const NONE: Self = Self {
        has_field_expiry: false,
        has_member_expiry: false,
        replicas_can_convert: false,
    };
}

/// How a command is called.
#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// With all rights, and not replicated.
    Quiet,
    Replicated,
    /// Under the caller's ACL rules, and not replicated.
    AsCaller,
}

pub enum Failure {
    /// The server would not run the command. It may lack it, or route it elsewhere, as it does for a key
    /// that the running transaction has deleted from a migrating slot.
    Refused,
    /// The command's own reply.
    Error(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl Failure {
    /// What the client is told, where there is no other way to serve it.
    pub fn of(self, command: &CStr) -> Error {
        match self {
            Self::Error(error) => error,
            Self::Refused => {
                Error::new([b"ERR the server refused '", command.to_bytes(), b"'"].concat())
            }
        }
    }
}

/// Only [`Native::call`] counts as a use of a key.
pub trait Native: Holds<Hash> + Holds<Set> {
    /// What eviction knows of a key.
    type Usage;

    fn features(&self) -> Features;
    /// Whether the server itself has the command, under this name.
    fn has_command(&mut self, name: &CStr) -> bool;
    /// Counts a call that the server should not have refused.
    fn report_failure(&self, command: &CStr);

    fn holding(&mut self, key: &Self::Name) -> Holding;
    fn usage(&mut self, key: &Self::Name) -> Self::Usage;
    fn set_usage(&mut self, key: &Self::Name, usage: Self::Usage);

    /// The elements of a native value, in constant time. Expired fields may be among them.
    fn len(&mut self, key: &Self::Name) -> usize;
    /// False only if no field of the native hash has a deadline.
    fn may_have_deadlines(&mut self, key: &Self::Name) -> bool;
    fn has_field(&mut self, key: &Self::Name, name: &[u8]) -> bool;
    fn field(&mut self, key: &Self::Name, name: &[u8]) -> Option<Self::OwnedName>;
    /// Shows `visit` each live field, or member of a set or sorted set, once, for as long as it returns true.
    fn walk(&mut self, key: &Self::Name, visit: &mut dyn FnMut(&[u8], &[u8]) -> bool);
    /// Sets or deletes a field of a native hash, which it creates if the key is missing. Nothing is
    /// replicated or announced.
    fn write_field(&mut self, key: &Self::Name, name: &[u8], value: Option<&[u8]>);

    /// Runs one of the server's commands, and sends `reply` what that says in RESP2. The server holds a
    /// few copies of the reply, so the caller must know it to be small.
    fn call(
        &mut self,
        manner: Manner,
        command: &CStr,
        words: &[&Self::Name],
        reply: &mut dyn Reply,
    ) -> Result<(), Failure>;
}

/// Calls a command, and returns its reply.
pub(crate) fn ask<H: Native>(
    host: &mut H,
    manner: Manner,
    command: &CStr,
    words: &[&[u8]],
) -> Result<Vec<Value>, Failure> {
    let (owned, mut reply): (Vec<_>, _) =
        (words.iter().map(|word| H::name(word)).collect(), Vec::new());
    let words: Vec<_> = owned.iter().map(|word| &**word).collect();
    host.call(manner, command, &words, &mut reply)?;
    Ok(reply)
}

/// The strings of a reply, at any depth.
pub(crate) fn strings(reply: &[Value]) -> Vec<&[u8]> {
    let bytes = reply.iter().filter_map(|value| match value {
        Value::Bulk(bytes) => Some(&bytes[..]),
        _ => None,
    });
    bytes.collect()
}

/// Counts one use of a key, as the server's own commands do: only a read is a hit or a miss.
pub(crate) fn touch<H: Native>(host: &mut H, key: &H::Name, writes: bool) {
    match writes {
        true => Holds::<Hash>::lend(host, key, Touch::Yes, |_, _| false),
        false => Holds::<Hash>::read(host, key, Touch::Yes, |_| ()),
    }
}
