//! What an operator must know about the native names, said in the log when they are turned on.

use super::{keyspace, sort, twins};
use crate::state::state;
use server_api::{Lock, log};
use xhash_commands::{Command, Family};

fn rule<'n>(sign: char, names: impl IntoIterator<Item = &'n str>) -> String {
    names
        .into_iter()
        .map(|name| format!(" {sign}xhash.{name}"))
        .collect()
}

pub fn log(lock: Lock) {
    let (can, coverage) = (lock.capabilities(), state(lock).drop_in.coverage.borrow());
    let is_rewritten =
        |command: &&Command| command.family == Family::Hash || !coverage.drop_in.is_empty();
    let commands = || {
        twins()
            .iter()
            .map(|twin| &twin.command)
            .filter(is_rewritten)
    };
    if !can.checks_acl {
        // `SORT` is in `@write` with or without `STORE`.
        let (setting, sorts) = match coverage.drop_in.is_empty() {
            true => ("native-names", &[][..]),
            false => ("drop-in", &["sort", "sort_store"][..]),
        };
        let writes = rule(
            '-',
            commands()
                .filter(|command| command.writes())
                .map(|command| command.name)
                .chain(sorts.iter().copied()),
        );
        log::warning(&format!(
            "this server checks ACL rules against the names that {setting} rewrites to. Where a \
             user has a rule such as -hset, add -xhash.hset. Where a user has -@write, add:{writes}"
        ));
    }
    if coverage.drop_in.is_empty() {
        return;
    }
    log::warning(
        "under drop-in, TYPE and SCAN call an xhash a hash. A copier that goes by TYPE loses the \
         deadlines, and an xhash tool without drop-in support misses the key. XHTYPE tells the real type. \
         The same goes for xsets",
    );
    if !sort::is_possible(lock) {
        log::warning(
            "SORT does not see xhashes, as this server cannot apply its ACL rules for a module. \
             Later releases of Redis 7.0 can",
        );
    }
    let is_on_server = |name: &&str| !state(lock).drop_in.lacks(name.as_bytes());
    let sort_store = is_on_server(&sort::SORT.name).then_some("sort_store");
    let keyspace_names = || {
        keyspace::NAMES
            .into_iter()
            .filter(is_on_server)
            .chain(sort_store)
    };
    // The server cuts a line of its log at 1,024 bytes, so each kind of command has its own.
    let of_family = |family| {
        commands()
            .filter(move |command| command.family == family)
            .map(|command| command.name)
    };
    for (kind, rules) in [
        ("hash commands", rule('+', of_family(Family::Hash))),
        ("set commands", rule('+', of_family(Family::Set))),
        ("TYPE, SCAN or SORT", rule('+', keyspace_names())),
    ] {
        let who = match can.has_acl_categories {
            true => format!("names {kind} one by one"),
            false => format!("lacks +@all and runs {kind}"),
        };
        log::warning(&format!(
            "under drop-in, a user who {who} also needs the matching ones of:{rules}"
        ));
    }
    if !can.checks_acl {
        log::warning(&format!(
            "under drop-in, a user who is denied TYPE, SCAN or SORT needs the matching ones of:{}",
            rule('-', keyspace_names())
        ));
    }
}
