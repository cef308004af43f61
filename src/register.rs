//! Registers the commands, each with its description.

use crate::describe::{READS, SINCE, describe, document};
use crate::drop_in::sort::{SORT, SORT_RO, SORT_STORE};
use crate::drop_in::{self, keyspace};
use crate::host::ServerHost;
use crate::state::state;
use crate::{convert, followed_ttl, reply, settings, streams};
use server_api::{Description, KeyAccess, Keys, Loader, MAX_COMMANDS};
use std::ffi::CString;
use xhash_commands::syntax::{DESTINATION, KEY, integer, string};
use xhash_commands::{COMMANDS, Error, Family};

// Each row may come under three names, beside a few commands that are not in the table.
const _: () = assert!(3 * COMMANDS.len() + 10 <= MAX_COMMANDS);

fn add(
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

pub fn commands(loader: &mut Loader, placeholders: Placeholders) -> Result<(), String> {
    for command in COMMANDS {
        add(loader, &describe(command), |host| {
            drop_in::run_row(host, command)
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
        arity: -3,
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
    add(loader, &description, streams::run)?;
    loader.prepare_resp3(c"xhconfig");
    note_what_the_server_lacks(loader);
    keyspace_commands(loader)?;
    sort_commands(loader)?;
    twins(loader, placeholders == Placeholders::ForDropIn)?;
    placeholders.register(loader)
}

/// This comes before any placeholder takes one of the names.
fn note_what_the_server_lacks(loader: &mut Loader) {
    drop_in::find_twins(loader);
    let names = drop_in::twins()
        .iter()
        .map(|twin| twin.command.name)
        .chain(keyspace::NAMES);
    let lacking = names
        .filter(|&name| !CString::new(name).is_ok_and(|name| loader.has_command(&name)))
        .collect();
    state(loader.lock()).drop_in.lacking.replace(lacking);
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
    add(
        loader,
        &about_key(followed_ttl::NAME, summary),
        followed_ttl::run,
    )?;
    let summary = "Returns the real type of a key, whatever drop-in makes TYPE say.";
    add(loader, &about_key("xhtype", summary), keyspace::real_type)?;
    let summary = "TYPE, for which an xhash under drop-in is a hash.";
    add(
        loader,
        &about_key("xhash.type", summary),
        keyspace::apparent_type,
    )?;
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
    add(loader, &description, keyspace::scan)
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
    add(loader, &description, |host| SORT.run(host))?;
    let description = Description {
        name: SORT_STORE.registered_name,
        arity: -3,
        summary: "SORT with STORE, for which an xhash under drop-in is a hash.",
        keys: Keys::FirstTwo(READS, KeyAccess::OVERWRITE),
        arguments: document(&[KEY, DESTINATION, options]),
        ..description
    };
    add(loader, &description, |host| SORT_STORE.run(host))?;
    let summary = "SORT_RO, for which an xhash under drop-in is a hash.";
    let description = describe(SORT_RO.registered_name, "readonly", "read", summary);
    add(loader, &description, |host| SORT_RO.run(host))
}

/// `XHASH.HSET` and the other commands that native names are rewritten to.
fn twins(loader: &mut Loader, has_drop_in: bool) -> Result<(), String> {
    let is_valkey = loader.lock().capabilities().is_valkey;
    for twin in drop_in::twins() {
        // The handler checks the arity, so that the error quotes the native name.
        let mut description = Description {
            name: &twin.registered_name,
            arity: -2,
            ..describe(&twin.command)
        };
        // Valkey's own `HGETEX` asks only for the right to read the key. The handler applies its rule.
        if has_drop_in && is_valkey && twin.is_on_server && twin.command.name == "hgetex" {
            description.keys = Keys::First(KeyAccess::READ_WRITE.showing_data());
        }
        add(loader, &description, |host| drop_in::run_twin(host, twin))?;
    }
    Ok(())
}

/// Under `drop-in`, each native name that the server never had gets a placeholder, so that `COMMAND`
/// knows it. Cluster clients such as redis-py send no other, so there `native-names` has them too.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Placeholders {
    None,
    ForNativeNames,
    ForDropIn,
}

impl Placeholders {
    /// Those that the settings ask for as they stand.
    pub fn wanted(loader: &Loader) -> Self {
        let coverage = state(loader.lock()).drop_in.coverage.borrow();
        if !coverage.drop_in.is_empty() {
            Self::ForDropIn
        } else if loader.is_cluster() && !coverage.is_empty() {
            Self::ForNativeNames
        } else {
            Self::None
        }
    }

    fn register(self, loader: &mut Loader) -> Result<(), String> {
        let (lock, is_for_drop_in) = (loader.lock(), self == Self::ForDropIn);
        let check_arity = &state(lock).drop_in.placeholders_check_arity;
        check_arity.set(is_for_drop_in && lock.capabilities().checks_arity);
        let setting = match self {
            Self::None => return Ok(()),
            Self::ForNativeNames => "native-names",
            Self::ForDropIn => "drop-in",
        };
        for twin in drop_in::twins()
            .iter()
            .filter(|twin| twin.is_new_to_server())
            .filter(|twin| is_for_drop_in || twin.command.family == Family::Hash)
        {
            // Under `native-names` the arity is loose: older versions of the tool tell a placeholder by it.
            let placeholder = Description {
                arity: if is_for_drop_in {
                    twin.command.arity
                } else {
                    -2
                },
                ..describe(&twin.command)
            };
            // Only a call that was not rewritten gets here.
            loader.add_command(&placeholder, move |server, name, _| {
                let name = name.bytes().escape_ascii();
                let text =
                    format!("ERR unknown command '{name}' for a key with no prefix of {setting}");
                server.client().error(text.as_bytes());
            })?;
        }
        Ok(())
    }
}
