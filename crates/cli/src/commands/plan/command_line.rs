//! Writes commands that can be pasted into a shell.

use anyhow::Result;
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command};
use redis::IntoConnectionInfo;

use crate::net::ConnectOptions;

/// `xhash`, the connection options that this run was given except for passwords, and `words`.
pub fn pasteable(given: &ArgMatches, words: &[&str]) -> Result<String> {
    let mut line = vec!["xhash".to_owned()];
    for option in ConnectOptions::augment_args(Command::new("")).get_arguments() {
        let id = option.get_id().as_str();
        if given.value_source(id) != Some(ValueSource::CommandLine) || id.contains("pass") {
            continue;
        }
        let name = match option.get_short() {
            Some(letter) => format!("-{letter}"),
            None => format!("--{}", option.get_long().unwrap_or(id)),
        };
        for value in given.get_raw(id).into_iter().flatten() {
            line.push(name.clone());
            if option.get_action().takes_values() {
                line.push(without_login(&value.to_string_lossy()));
            }
        }
    }
    let user = given.get_one::<String>("uri").and_then(|uri| user_in(uri));
    if let Some(user) = user.filter(|_| !given.contains_id("user")) {
        line.extend(["--user".into(), user]);
    }
    let line = line.iter().map(String::as_str).chain(words.iter().copied());
    Ok(shlex::try_join(line)?)
}

/// As in redis-cli, a word that stands alone before the `@` is a password and not a user.
fn user_in(uri: &str) -> Option<String> {
    let info = uri.into_connection_info().ok()?;
    let login = info.redis_settings();
    login.password().and(login.username()).map(str::to_owned)
}

fn without_login(value: &str) -> String {
    let Some(mut uri) = redis::parse_redis_url(value) else {
        return value.to_owned();
    };
    // These fail for a socket's URI, which has its login in the query.
    _ = uri.set_password(None);
    _ = uri.set_username("");
    let pairs = uri.query_pairs().into_owned();
    let kept: Vec<_> = (pairs.filter(|(name, _)| name != "user" && name != "pass")).collect();
    uri.set_query(None);
    if !kept.is_empty() {
        uri.query_pairs_mut().extend_pairs(kept);
    }
    uri.into()
}
