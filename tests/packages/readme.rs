//! The README's first commands, typed into redis-cli on a server such as `make run` starts.

use std::process::Command;

use xhash_testkit::Version;

use crate::files::output_of;

const README: &str = include_str!("../../README.md");

/// A TTL in a list of replies may have run down by less than a minute.
fn agrees(shown: &str, actual: &str) -> bool {
    let ttl = |line: &str| line.split_once(") (integer) ")?.1.parse::<i64>().ok();
    match (ttl(shown), ttl(actual)) {
        (Some(shown), Some(actual)) => (shown - 59..=shown).contains(&actual),
        _ => shown == actual,
    }
}

#[test]
fn the_first_commands_run_as_written() {
    let Some(version) = Version::named("redis-7.2") else {
        return;
    };
    let server = version.server().module_args("drop-in *").start();
    let (_, rest) = README.split_once("$ .cache/redis-cli").expect("a session");
    let (session, _) = rest.split_once("```").expect("its end");
    let exchanges = Vec::from_iter(session.split("\n> ").skip(1));
    assert!(!exchanges.is_empty());
    for exchange in exchanges {
        let (call, shown) = exchange.split_once('\n').expect("a reply");
        let mut cli = Command::new(version.program("redis-cli"));
        cli.args(["--no-raw", "-p", &server.port().to_string()]);
        let actual = output_of(cli.args(call.split(' ')));
        assert_eq!(actual.lines().count(), shown.lines().count(), "{call}");
        for (shown, actual) in shown.lines().zip(actual.lines()) {
            assert!(agrees(shown, actual), "{call}: {actual}, not {shown}");
        }
    }
}
