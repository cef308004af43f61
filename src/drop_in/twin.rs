//! The commands that have a native name.

use crate::host::ServerHost;
use crate::state::state;
use server_api::{Answer, Called, Client, Lock};
use std::ffi::CString;
use std::sync::OnceLock;
use xhash_commands::{Age, COMMANDS, Command, Dialect, Looks};

pub struct Twin {
    /// Its name, which error texts quote, is the native one.
    pub command: Command,
    /// Such as `xhash.hset`.
    pub registered_name: String,
    pub native_name: CString,
    pub age: Age,
}

pub fn twins(lock: Lock) -> &'static [Twin] {
    static TWINS: OnceLock<Vec<Twin>> = OnceLock::new();
    TWINS.get_or_init(|| {
        let dialect = if lock.capabilities().is_valkey {
            Dialect::Valkey
        } else {
            Dialect::Redis
        };
        COMMANDS
            .iter()
            .filter_map(|row| Twin::of(row, dialect))
            .collect()
    })
}

impl Twin {
    fn of(row: &Command, dialect: Dialect) -> Option<Self> {
        let command = Command {
            dialect,
            ..row.under_native_name()?
        };
        Some(Self {
            registered_name: format!("xhash.{}", command.name),
            native_name: CString::new(command.name).ok()?,
            age: row.twin?.age,
            command,
        })
    }

    /// Whether the server has the native command, under its own name.
    #[inline]
    pub fn is_on_server(&self, lock: Lock) -> bool {
        !state(lock).drop_in.lacks(self.native_name.as_bytes())
    }

    /// Has the server run its own command. `None` if it would not.
    pub(super) fn call<'a>(&self, host: &mut ServerHost<'_, 'a>) -> Option<Called<'a>> {
        let (words, writes) = (host.arguments.strings, self.command.writes());
        self.is_on_server(host.server.lock()).then(|| {
            host.server
                .call_for_client(&self.native_name, words, writes)
        })?
    }

    /// Has the server's own command answer the client, and says whether it would.
    pub(super) fn forward(&self, host: &mut ServerHost, client: Client) -> bool {
        let argument_count = host.arguments.strings.len();
        self.call(host)
            .map(|answer| self.relay(&answer, argument_count, client))
            .is_some()
    }

    /// On Redis 6 a called command speaks RESP2, and two replies have another shape in RESP3.
    fn relay(&self, answer: &Answer, argument_count: usize, client: Client) {
        let words = client
            .needs_reshaping()
            .then(|| answer.elements())
            .flatten();
        match (words, self.command.looks) {
            (
                Some(words),
                Looks::AtEveryField {
                    names: true,
                    values: true,
                },
            ) => {
                client.map(words.len() / 2);
                words.into_iter().for_each(|word| client.relay(word));
            }
            // The key, the count and WITHVALUES.
            (Some(words), Looks::AtRandomFields) if argument_count == 3 => {
                client.array(words.len() / 2);
                for pair in words.chunks(2) {
                    client.array(2);
                    pair.iter().for_each(|word| client.relay(word));
                }
            }
            _ => client.relay(answer),
        }
    }
}
