//! Registers the commands, each with its description.

use crate::drop_in::{self, TWINS};
use crate::host::ServerHost;
use crate::state::state;
use crate::{convert, dispatch, reply, settings};
use server_api::{ArgumentKind, Description, KeyAccess, Loader, MAX_COMMANDS};
use xhash_commands::syntax::{Argument, KEY, Kind};
use xhash_commands::{Access, COMMANDS, Command, Error};

const SINCE: &str = "0.1.0";

// Each row may come under three names, beside XHCONVERT and XHCONFIG.
const _: () = assert!(3 * COMMANDS.len() + 2 <= MAX_COMMANDS);

fn add(
    loader: &mut Loader,
    description: &Description,
    run: impl Fn(&mut ServerHost) -> Result<(), Error> + Sync + 'static,
) -> Result<(), String> {
    loader.add_command(description, move |server, _, arguments| {
        reply::send_error(server.context(), run(&mut ServerHost { server, arguments }));
    })
}

pub fn commands(loader: &mut Loader) -> Result<(), String> {
    for command in COMMANDS {
        add(loader, &describe(command), |host| {
            dispatch::run(host, command)
        })?;
    }
    let description = Description {
        name: convert::NAME,
        flags: "write deny-oom".into(),
        categories: "write hash slow".into(),
        arity: 3,
        key: Some(KeyAccess::UPDATE),
        tip: None,
        summary: "Changes a native hash into an xhash, or back, in place.",
        complexity: "O(N) for a hash of N fields",
        since: SINCE,
        arguments: document(convert::ARGUMENTS),
    };
    add(loader, &description, convert::run)?;
    let description = Description {
        name: settings::command::NAME,
        flags: "admin deny-script allow-loading allow-stale".into(),
        categories: "admin slow dangerous".into(),
        arity: -3,
        key: None,
        tip: None,
        summary: "Reads or changes the settings of xhash on this node.",
        complexity: "O(1)",
        since: SINCE,
        arguments: document(settings::command::ARGUMENTS),
    };
    add(loader, &description, settings::command::run)?;
    twins(loader)
}

/// `XHASH.HSET` and the other commands that native names are rewritten to.
///
/// Cluster clients such as redis-py send only the commands whose key position `COMMAND` tells them. So
/// in a cluster, each native name that the server lacks also gets a placeholder.
fn twins(loader: &mut Loader) -> Result<(), String> {
    let drop_in = &state(loader.lock()).drop_in;
    let wants_placeholders = loader.is_cluster() && !drop_in.native_names.borrow().is_empty();
    for twin in TWINS.iter() {
        // The handler checks the arity, so that the error quotes the native name.
        let description = Description {
            name: &twin.registered_name,
            arity: -2,
            ..describe(&twin.command)
        };
        add(loader, &description, |host| drop_in::run(host, twin))?;
        if wants_placeholders && !twin.is_on_server(&mut ServerHost::new(loader)) {
            // Only a call that was not rewritten gets here.
            loader.add_command(
                &Description {
                    name: twin.command.name,
                    ..description
                },
                |server, name, _| {
                    let name = name.bytes().escape_ascii();
                    let text = format!(
                        "ERR unknown command '{name}' for a key with no prefix of native-names"
                    );
                    server.client().error(text.as_bytes());
                },
            )?;
            drop_in.placeholders.borrow_mut().push(twin.command.name);
        }
    }
    Ok(())
}

fn describe(command: &Command) -> Description<'static> {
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
        categories: format!("{category} hash {speed}"),
        arity: command.arity,
        key: Some(match command.access {
            Access::Inspect => KeyAccess::READ_ONLY,
            Access::Read => KeyAccess::READ_ONLY.showing_data(),
            Access::Insert => KeyAccess::INSERT,
            Access::Update => KeyAccess::UPDATE,
            Access::ReadUpdate => KeyAccess::UPDATE.showing_data(),
            Access::Delete => KeyAccess::DELETE,
            Access::ReadDelete => KeyAccess::DELETE.showing_data(),
        }),
        tip: command.tip,
        summary: command.summary,
        complexity: command.complexity,
        since: SINCE,
        arguments: document(&[&[KEY], command.arguments].concat()),
    }
}

fn document(arguments: &[Argument]) -> Vec<server_api::Argument<'static>> {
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
