//! The commands that have a native name.

use super::original_names::OriginalNames;
use crate::host::ServerHost;
use server_api::{Answer, Called, Client, Literal, Server};
use std::ffi::CString;
use std::sync::OnceLock;
use xhash_commands::{Age, COMMANDS, Command, Dialect, Family, Looks};

pub struct Twin {
    /// Its name, which error texts quote, is the native one.
    pub command: Command,
    /// Such as `xhash.hset`.
    pub registered_name: String,
    pub age: Age,
    /// Whether the server has the native command, under its own name.
    pub is_on_server: bool,
    /// The server was built with the native command, and `rename-command` has taken its name away.
    pub is_renamed: bool,
    /// The native name, in the forms that the API takes.
    pub word: &'static Literal,
    c_name: CString,
}

/// What is known of the server cannot change, so this is filled once and needs no lock.
static TWINS: OnceLock<Vec<Twin>> = OnceLock::new();

/// The load calls this before any placeholder takes a native name.
pub fn find_twins(server: &mut Server) {
    TWINS.get_or_init(|| {
        let originals = OriginalNames::find(server);
        let mut twins: Vec<_> = COMMANDS
            .iter()
            .filter_map(|row| Twin::of(row, server, &originals))
            .collect();
        // The shortest names are the most used, and are then found first: for hashes from the front, for
        // sets from the back.
        twins.sort_by_key(|twin| match twin.command.family {
            Family::Hash => twin.command.name.len(),
            Family::Set => usize::MAX - twin.command.name.len(),
        });
        twins
    });
}

#[inline]
pub fn twins() -> &'static [Twin] {
    TWINS.get().map_or(&[], Vec::as_slice)
}

impl Twin {
    fn of(row: &Command, server: &mut Server, originals: &OriginalNames) -> Option<Self> {
        let dialect = match row.family {
            Family::Hash if server.lock().capabilities().is_valkey => Dialect::Valkey,
            _ => row.dialect,
        };
        let command = Command {
            dialect,
            ..row.under_native_name()?
        };
        let c_name = CString::new(command.name).ok()?;
        let (age, is_on_server) = (row.twin?.age, server.has_command(&c_name));
        Some(Self {
            registered_name: format!("xhash.{}", command.name),
            age,
            is_on_server,
            is_renamed: !is_on_server && originals.include(command.name, age),
            word: Literal::new(server.lock(), command.name.as_bytes()),
            c_name,
            command,
        })
    }

    /// Whether the server never had the native command, so that a placeholder may take its name.
    pub fn is_new_to_server(&self) -> bool {
        !self.is_on_server && !self.is_renamed
    }

    /// The twin with this native name, in any case. The filter asks for every hash or set command.
    #[inline]
    pub fn named(family: Family, name: &[u8]) -> Option<&'static Self> {
        let second_letter = name.get(1)?.to_ascii_lowercase();
        let has_name = |twin: &&Self| {
            let known = twin.command.name.as_bytes();
            known.len() == name.len()
                && known[1] == second_letter
                && known.eq_ignore_ascii_case(name)
        };
        match family {
            Family::Hash => twins().iter().find(has_name),
            Family::Set => (twins().iter().rev())
                .take_while(|twin| twin.command.family == family)
                .find(has_name),
        }
    }

    /// Has the server run its own command. `None` if it would not.
    pub(super) fn call<'a>(&self, host: &mut ServerHost<'_, 'a>) -> Option<Called<'a>> {
        let (words, writes) = (host.arguments.strings, self.command.writes());
        self.is_on_server
            .then(|| host.server.call_for_client(&self.c_name, words, writes))?
    }

    /// Has the server's own command answer the client, and says whether it would.
    pub(super) fn forward(&self, host: &mut ServerHost, client: Client) -> bool {
        let argument_count = host.arguments.strings.len();
        self.call(host)
            .map(|answer| self.relay(&answer, argument_count, client))
            .is_some()
    }

    /// On Redis 6 a called command speaks RESP2, and some replies have another shape in RESP3.
    fn relay(&self, answer: &Answer, argument_count: usize, client: Client) {
        let words = client
            .needs_reshaping()
            .then(|| answer.elements())
            .flatten();
        match (words, self.command.looks) {
            (Some(members), _) if self.command.replies_with_set => {
                client.set(members.len());
                members.into_iter().for_each(|member| client.relay(member));
            }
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
