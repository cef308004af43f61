//! A row of the command table, in the terms that the server takes.

use server_api::{ArgumentKind, Description, KeyAccess, Keys};
use xhash_commands::syntax::{Argument, Kind};
use xhash_commands::{Access, Command};

pub const SINCE: &str = "0.1.0";
pub const READS: KeyAccess = KeyAccess::READ_ONLY.showing_data();

pub fn describe(command: &Command) -> Description<'static> {
    let (flag, category) = if command.writes() {
        ("write", "write")
    } else {
        ("readonly", "read")
    };
    let grows = if command.grows { " deny-oom" } else { "" };
    let (speed_flag, speed) = if command.fast {
        (" fast", "fast")
    } else {
        ("", "slow")
    };
    Description {
        name: command.name,
        flags: format!("{flag}{grows}{speed_flag}"),
        categories: format!("{category} {} {speed}", command.family.name()),
        arity: command.arity,
        keys: keys_of(command),
        tip: command.tip,
        summary: command.summary,
        complexity: command.complexity,
        since: SINCE,
        arguments: document(&[&[command.keys.first_argument()], command.arguments].concat()),
    }
}

fn keys_of(command: &Command) -> Keys {
    use xhash_commands::Keys::*;
    let access = match command.access {
        Access::Inspect => KeyAccess::READ_ONLY,
        Access::Read => READS,
        Access::Insert => KeyAccess::INSERT,
        Access::Update => KeyAccess::UPDATE,
        Access::ReadUpdate => KeyAccess::UPDATE.showing_data(),
        Access::Delete => KeyAccess::DELETE,
        Access::ReadDelete => KeyAccess::DELETE.showing_data(),
    };
    match command.keys {
        First => Keys::First(access),
        FirstTwo => Keys::FirstTwo(access, KeyAccess::INSERT),
        All => Keys::All(access),
        DestinationAndSources => Keys::FirstAndRest(KeyAccess::OVERWRITE, READS),
        Counted => Keys::Counted(access),
    }
}

pub fn document(arguments: &[Argument]) -> Vec<server_api::Argument<'static>> {
    let document_one = |&Argument {
                            name,
                            kind,
                            token,
                            optional,
                            multiple,
                        }| {
        let (kind, parts) = match kind {
            Kind::Key => (ArgumentKind::Key, &[][..]),
            Kind::String => (ArgumentKind::String, &[][..]),
            Kind::Integer => (ArgumentKind::Integer, &[][..]),
            Kind::Double => (ArgumentKind::Double, &[][..]),
            Kind::Pattern => (ArgumentKind::Pattern, &[][..]),
            Kind::UnixTime => (ArgumentKind::UnixTime, &[][..]),
            Kind::Flag => (ArgumentKind::Token, &[][..]),
            Kind::OneOf(choices) => (ArgumentKind::OneOf, choices),
            Kind::Block(parts) => (ArgumentKind::Block, parts),
        };
        server_api::Argument {
            name,
            kind,
            token,
            optional,
            multiple,
            parts: document(parts),
        }
    };
    arguments.iter().map(document_one).collect()
}
