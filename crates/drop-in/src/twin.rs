//! The commands that have a native name.

use std::ffi::CString;
use xhash_commands::{Command, Dialect, Family, FoundOn};

/// What has become of a native command on this server.
#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    Present,
    /// `rename-command` has taken its name away.
    Renamed,
    /// The server was built without it.
    Lacking,
}

pub struct Twin {
    /// Its name, which error texts quote, is the native one.
    pub command: Command,
    pub c_name: CString,
    pub presence: Presence,
    pub is_on_all_servers: bool,
    pub(crate) sets_deadlines: bool,
}

impl Twin {
    /// The twin of a row, if it has one. Hash commands take the syntax of `dialect`.
    pub fn of(row: &Command, dialect: Dialect) -> Option<Self> {
        let mut command = row.under_native_name()?;
        if row.family == Family::Hash {
            command.dialect = dialect;
        }
        Some(Self {
            c_name: CString::new(command.name).ok()?,
            presence: Presence::Present,
            is_on_all_servers: row.twin?.found_on == FoundOn::AllServers,
            sets_deadlines: row.twin?.sets_deadlines,
            command,
        })
    }
}
