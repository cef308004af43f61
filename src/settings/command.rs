//! `XHCONFIG GET pattern` and `XHCONFIG SET name value`.

use super::{SETTINGS, Setting};
use crate::expiry::timer;
use crate::server::{Arguments, Client, Context};
use xhash_commands::syntax::{Argument, Kind, VALUE, argument, block, one_of, string};
use xhash_commands::{Error, Reply, glob, parse};

pub const NAME: &str = "xhconfig";

pub const ARGUMENTS: &[Argument] = &[one_of(
    "action",
    &[
        argument("pattern", Kind::Pattern).after("GET"),
        block("setting", &[string("name"), VALUE]).after("SET"),
    ],
)];

pub fn run(context: Context, arguments: Arguments) {
    let mut client = Client(context);
    let outcome = match *arguments.bytes {
        [action, pattern] if parse::is(action, "GET") => return get(pattern, &mut client),
        [action, name, value] if parse::is(action, "SET") => set(name, value),
        [action, _, ..] if !parse::is(action, "GET") && !parse::is(action, "SET") => {
            Err(Error::new(format!(
                "ERR unknown subcommand '{}'. Use GET or SET",
                action.escape_ascii()
            )))
        }
        _ => Err(Error::arity(NAME)),
    };
    match outcome {
        Ok(()) => client.ok(),
        Err(error) => client.error(&error),
    }
    timer::schedule(context);
}

fn get(pattern: &[u8], client: &mut Client) {
    let pattern = pattern.to_ascii_lowercase();
    let matching = || {
        SETTINGS
            .iter()
            .filter(|setting| glob::matches(&pattern, setting.name.as_bytes()))
    };
    client.map(matching().count());
    for setting in matching() {
        client.bulk(setting.name.as_bytes());
        client.bulk(&setting.get());
    }
}

fn set(name: &[u8], value: &[u8]) -> Result<(), Error> {
    let setting = Setting::named(name)
        .ok_or_else(|| Error::new(format!("ERR unknown setting '{}'", name.escape_ascii())))?;
    let name = setting.name;
    if setting.privileged {
        return Err(Error::new(format!(
            "ERR '{name}' can be set only at load, or with CONFIG SET xhash.{name} on 7.0 and later"
        )));
    }
    setting
        .set(value)
        .map_err(|reason| Error::new(format!("ERR '{name}' {reason}")))
}
