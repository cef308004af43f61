//! `XHCONFIG GET pattern`, `XHCONFIG SET name value` and `XHCONFIG LOCKOUTS`.

use super::{SETTINGS, Setting};
use crate::drop_in::lockouts;
use crate::host::ServerHost;
use crate::rights;
use crate::rights::nearest::{CONFIG_READERS, CONFIG_WRITERS};
use server_api::{Context, Setting as _};
use xhash_commands::syntax::{Argument, Kind, VALUE, argument, block, flag, one_of, string};
use xhash_commands::{Error, glob, parse};

pub const NAME: &str = "xhconfig";

pub const ARGUMENTS: &[Argument] = &[one_of(
    "action",
    &[
        argument("pattern", Kind::Pattern).after("GET"),
        block("setting", &[string("name"), VALUE]).after("SET"),
        flag("LOCKOUTS"),
    ],
)];

pub fn run(host: &mut ServerHost) -> Result<(), Error> {
    let nearest = match host.arguments.bytes {
        [action] if parse::is(action, "LOCKOUTS") => return lockouts::list(host),
        [action, ..] if parse::is(action, "GET") => CONFIG_READERS,
        _ => CONFIG_WRITERS,
    };
    rights::check_by(host, NAME, &[nearest])?;
    let context = host.server.context();
    let is_known = |action| {
        ["GET", "SET", "LOCKOUTS"]
            .iter()
            .any(|it| parse::is(action, it))
    };
    match *host.arguments.bytes {
        [action, pattern] if parse::is(action, "GET") => get(context, pattern),
        [action, name, value] if parse::is(action, "SET") => {
            set(context, name, value)?;
            context.client().ok();
            xhash_engine::schedule(host);
        }
        [action, _, ..] if !is_known(action) => {
            return Err(Error::new(format!(
                "ERR unknown subcommand '{}'. Use GET, SET or LOCKOUTS",
                action.escape_ascii()
            )));
        }
        _ => return Err(Error::arity(NAME)),
    }
    Ok(())
}

fn get(context: Context, pattern: &[u8]) {
    let (client, pattern) = (context.client(), pattern.to_ascii_lowercase());
    let matching = || {
        SETTINGS
            .iter()
            .filter(|setting| glob::matches(&pattern, setting.name.as_bytes()))
    };
    client.map(matching().count());
    for setting in matching() {
        client.bulk(setting.name.as_bytes());
        client.bulk(&setting.get(context.lock()));
    }
}

fn set(context: Context, name: &[u8], value: &[u8]) -> Result<(), Error> {
    let setting = Setting::named(name)
        .ok_or_else(|| Error::new(format!("ERR unknown setting '{}'", name.escape_ascii())))?;
    let name = setting.name;
    if setting.is_privileged() {
        return Err(Error::new(format!(
            "ERR '{name}' can be set only at load, or with CONFIG SET xhash.{name} on 7.0 and later"
        )));
    }
    setting
        .set(context.lock(), value)
        .map_err(|reason| Error::new(format!("ERR '{name}' {reason}")))
}
