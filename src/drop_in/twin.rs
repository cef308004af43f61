//! The commands that have a native name.

use crate::host::ServerHost;
use std::ffi::CString;
use std::sync::LazyLock;
use xhash_commands::{Age, COMMANDS, Command, Looks};

pub struct Twin {
    /// Its name, which error texts quote, is the native one.
    pub command: Command,
    /// Such as `xhash.hset`.
    pub registered_name: String,
    pub age: Age,
    pub looks: Looks,
    native_name: CString,
}

pub static TWINS: LazyLock<Vec<Twin>> =
    LazyLock::new(|| COMMANDS.iter().filter_map(Twin::of).collect());

impl Twin {
    fn of(row: &Command) -> Option<Self> {
        let (command, twin) = (row.under_native_name()?, row.twin?);
        Some(Self {
            registered_name: format!("xhash.{}", command.name),
            native_name: CString::new(command.name).ok()?,
            age: twin.age,
            looks: twin.looks,
            command,
        })
    }

    /// Whether the server has the native command, under its own name.
    pub fn is_on_server(&self, host: &mut ServerHost) -> bool {
        host.has_command(&self.native_name)
    }

    /// Has the server run its own command, and says whether it would.
    pub(super) fn forward(&self, host: &mut ServerHost) -> bool {
        !host
            .state()
            .drop_in
            .is_placeholder(self.native_name.as_bytes())
            && host.server.forward(
                &self.native_name,
                host.arguments.strings,
                self.command.writes(),
            )
    }
}
