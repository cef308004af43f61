//! Registers the commands, each with its description.

use crate::describe::{READS, SINCE, describe, document};
use crate::drop_in::{self, SORT, SORT_RO, SORT_STORE, commands as run};
use crate::host::ServerHost;
use crate::rights;
use crate::rights::nearest::{KEY_READERS, Relatives, STREAM_READERS};
use crate::state::state;
use crate::{convert, followed_ttl, reply, settings, streams};
use server_api::{
    Arguments, Description, KeyAccess, Keys, Loader, Lock, MAX_COMMANDS, Server, Str, log,
};
use std::process;
use xhash_commands::syntax::{DESTINATION, KEY, integer, string};
use xhash_commands::{COMMANDS, Error, Family};
use xhash_drop_in::Presence;

// Each row may come under three names, beside a few commands that are not in the table.
const _: () = assert!(3 * COMMANDS.len() + 15 <= MAX_COMMANDS);

pub fn add(
    loader: &mut Loader,
    description: &Description,
    run: impl Fn(&mut ServerHost) -> Result<(), Error> + Sync + 'static,
) -> Result<(), String> {
    loader.add_command(description, move |server, _, arguments| {
        let context = server.context();
        reply::send_error(
            context,
            run(&mut ServerHost::for_command(server, arguments)),
        );
    })
}

/// As [`add`], for a command that checks no rights itself. One of `nearest` speaks for it.
fn add_like(
    loader: &mut Loader,
    description: &Description<'static>,
    nearest: Relatives,
    run: impl Fn(&mut ServerHost) -> Result<(), Error> + Sync + 'static,
) -> Result<(), String> {
    let name = description.name;
    add(loader, description, move |host| {
        if !rights::is_checked_by_server(host) {
            rights::check_by(host, name, &[nearest])?;
        }
        run(host)
    })
}

pub fn commands(loader: &mut Loader) -> Result<(), String> {
    drop_in::find_names(loader);
    for (row, command) in COMMANDS.iter().enumerate() {
        let twin = drop_in::twins().iter().find(|it| it.row == row);
        add(loader, &describe(command), move |host| {
            run::row(host, row, command, twin)
        })?;
    }
    let description = Description {
        name: convert::NAME,
        flags: "write deny-oom".into(),
        categories: "write hash set slow".into(),
        arity: 3,
        keys: Keys::First(KeyAccess::UPDATE),
        tip: None,
        summary: "Changes a native hash or set into an xhash or xset, or back, in place.",
        complexity: "O(N) for N fields or members",
        since: SINCE,
        arguments: document(convert::ARGUMENTS),
    };
    add(loader, &description, convert::run)?;
    let description = Description {
        name: settings::command::NAME,
        flags: "admin deny-script allow-loading allow-stale".into(),
        categories: "admin slow dangerous".into(),
        arity: -2,
        keys: Keys::None,
        tip: None,
        summary: "Reads or changes the settings of xhash on this node.",
        complexity: "O(1)",
        since: SINCE,
        arguments: document(settings::command::ARGUMENTS),
    };
    add(loader, &description, settings::command::run)?;
    let description = Description {
        name: streams::NAME,
        flags: "readonly deny-script".into(),
        categories: "read stream slow blocking".into(),
        arity: -3,
        keys: Keys::None,
        tip: Some("nondeterministic_output"),
        summary: "Returns this node's expiry streams that have new entries, or waits for one.",
        complexity: "O(1) for each stream returned",
        since: SINCE,
        arguments: document(streams::ARGUMENTS),
    };
    add_like(loader, &description, STREAM_READERS, streams::run)?;
    loader.prepare_resp3(c"xhconfig");
    keyspace_commands(loader)?;
    sort_commands(loader)?;
    twins(loader)
}

fn keyspace_commands(loader: &mut Loader) -> Result<(), String> {
    let about_key = |name, summary| Description {
        name,
        flags: "readonly fast".into(),
        categories: "keyspace read fast".into(),
        arity: 2,
        keys: Keys::First(KeyAccess::READ_ONLY),
        tip: None,
        summary,
        complexity: "O(1)",
        since: SINCE,
        arguments: document(&[KEY]),
    };
    let summary = "Says whether a key's TTL is one that follows its fields.";
    let description = about_key(followed_ttl::NAME, summary);
    add_like(loader, &description, KEY_READERS, followed_ttl::run)?;
    let summary = "Returns the real type of a key, whatever drop-in makes TYPE say.";
    let description = about_key("xhtype", summary);
    add_like(loader, &description, KEY_READERS, run::real_type)?;
    let summary = "TYPE, for which an xhash under drop-in is a hash.";
    let description = about_key("xhash.type", summary);
    add(loader, &description, run::apparent_type)?;
    let description = Description {
        name: "xhash.scan",
        flags: "readonly".into(),
        categories: "keyspace read slow".into(),
        arity: -2,
        keys: Keys::None,
        tip: Some("nondeterministic_output"),
        summary: "SCAN, for which an xhash under drop-in is a hash.",
        complexity: "O(1) for each key visited",
        since: SINCE,
        arguments: document(&[integer("cursor"), string("option").optional().multiple()]),
    };
    add(loader, &description, |host| run::scan(host, c"scan"))?;
    let description = Description {
        name: "xhash.clusterscan",
        keys: Keys::First(KeyAccess::ROUTE),
        summary: "CLUSTERSCAN, for which an xhash under drop-in is a hash.",
        arguments: document(&[string("cursor"), string("option").optional().multiple()]),
        ..description
    };
    match loader.lock().capabilities().is_valkey {
        true => add(loader, &description, |host| run::scan(host, c"clusterscan")),
        false => Ok(()),
    }
}

fn sort_commands(loader: &mut Loader) -> Result<(), String> {
    let options = string("option").optional().multiple();
    let describe = |name, flags: &str, category, summary| Description {
        name,
        flags: flags.into(),
        categories: format!("{category} set sortedset list slow dangerous"),
        arity: -2,
        keys: Keys::First(READS),
        tip: None,
        summary,
        complexity: "O(N log N) for N elements, and O(1) for each value returned",
        since: SINCE,
        arguments: document(&[KEY, options]),
    };
    let summary = "SORT, for which an xhash under drop-in is a hash.";
    let description = describe(SORT.registered_name, "write deny-oom", "write", summary);
    add(loader, &description, |host| run::sort(host, SORT))?;
    let description = Description {
        name: SORT_STORE.registered_name,
        arity: -3,
        summary: "SORT with STORE, for which an xhash under drop-in is a hash.",
        keys: Keys::FirstTwo(READS, KeyAccess::OVERWRITE),
        arguments: document(&[KEY, DESTINATION, options]),
        ..description
    };
    add(loader, &description, |host| run::sort(host, SORT_STORE))?;
    let summary = "SORT_RO, for which an xhash under drop-in is a hash.";
    let description = describe(SORT_RO.registered_name, "readonly", "read", summary);
    add(loader, &description, |host| run::sort(host, SORT_RO))
}

/// Under `drop-in`, each native name that the server never had gets a placeholder, so that
/// `COMMAND` knows it. Cluster clients such as redis-py send no other, so there `native-names` has them too.
pub fn note_placeholders(lock: Lock) {
    let settings = state(lock).engine.settings();
    for family in Family::ALL {
        let is_wanted = !settings.drop_in.is_empty()
            || (settings.in_cluster && settings.may_cover(family, b""));
        state(lock).drop_in.has_placeholders[family as usize].update(|has| has || is_wanted);
    }
}

/// `XHASH.HSET` and the other commands that native names are rewritten to, and the placeholders.
fn twins(loader: &mut Loader) -> Result<(), String> {
    let lock = loader.lock();
    for name in drop_in::twins() {
        let (command, presence) = (&name.twin.command, name.twin.presence);
        let is_covered = state(lock).drop_in.has_placeholders[command.family as usize].get();
        // The handler checks the arity, so that the error quotes the native name.
        let mut description = Description {
            name: &name.registered_name,
            arity: -2,
            ..describe(command)
        };
        // Valkey's own `HGETEX` asks only for the right to read the key. The handler applies its rule.
        if is_covered
            && lock.capabilities().is_valkey
            && presence == Presence::Present
            && command.name == "hgetex"
        {
            description.keys = Keys::First(KeyAccess::READ_WRITE.showing_data());
        }
        add(loader, &description, |host| run::twin(host, name))?;
        if is_covered && presence == Presence::Lacking {
            loader.add_command(&describe(command), refuse_unknown)?;
        }
    }
    Ok(())
}

/// Only a call that was not rewritten reaches a placeholder.
fn refuse_unknown(server: &mut Server, name: &Str, _: Arguments) {
    let name = name.bytes().escape_ascii();
    if server.is_loading() {
        // No filter sees an AOF. The server stops for an unknown command there, but not for an error.
        log::warning(&format!(
            "the AOF has '{name}', which this server lacks: load it in the version that wrote it"
        ));
        process::exit(1);
    }
    let text = format!("ERR unknown command '{name}' for a key with no prefix of drop-in");
    server.client().error(text.as_bytes());
}
