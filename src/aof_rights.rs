//! Lends the default user the right to write while an AOF loads.
//!
//! Some servers replay the transactions in their AOF with that user's rights, even if it is off, and drop
//! what it may not run. A write or a tick that xhash logs as several commands is such a transaction.
//!
//! No client gains by the loan, since a server that is loading refuses every write. A filter sees to the
//! rest: `SELECT`, which has to be lent too, and the commands that could save or change the lent rules.

use crate::rights::{Rules, Selector};
use crate::state::{Loan, state};
use server_api::{Call, Filter, Lock, OwnedStr, Server, log};
use std::ffi::CString;
use xhash_commands::{COMMANDS, parse};

pub fn lend(server: &mut Server) {
    let lock = server.lock();
    let Some(user) = lock.user_of_aof_transactions() else {
        return;
    };
    let Some(rules) = Rules::of(server, b"default") else {
        return warn_of_loss("its rules cannot be read while ACL is renamed");
    };
    let selectors = rules.selectors();
    let own = &selectors[0];
    let has_all_databases = own.databases().next().is_none();
    if own.has(b"~*") && own.commands().last() == Some(b"+@all") && has_all_databases {
        return;
    }
    // Clients stay logged in when their user is turned off, and `DEBUG LOADAOF` keeps them connected.
    let clients = server.info(c"clients", c"connected_clients");
    let may_have_clients = !own.has(b"off") || clients.is_none_or(|count| count.bytes() != b"0");
    let may_select =
        has_all_databases && user.may_run("select", &[&OwnedStr::new(b"65535")]) == Some(true);
    if !user.apply(selector(server).as_bytes()) {
        return warn_of_loss("the server refused to lend it any");
    }
    state(lock).loan.replace(Some(Loan {
        selectors: selectors[1..].iter().map(Selector::in_brackets).collect(),
        guards_select: may_have_clients && !may_select,
        is_acl_renamed: !server.has_command(c"ACL"),
        filter: lock.add_filter::<Guard>(),
    }));
}

/// For the end of any load.
pub fn take_back(lock: Lock) {
    let (Some(loan), Some(user)) = (state(lock).loan.take(), lock.user_of_aof_transactions())
    else {
        return;
    };
    lock.remove_filter(loan.filter);
    // No rule removes just one selector.
    let selectors = loan.selectors.iter().map(Vec::as_slice);
    for rule in [&b"clearselectors"[..]].into_iter().chain(selectors) {
        if !user.apply(rule) {
            log::failure(&format!("the default user's rule {}", rule.escape_ascii()));
        }
    }
}

fn warn_of_loss(reason: &str) {
    log::warning(&format!(
        "this server drops the transactions in its AOF unless the default user has all rights, and \
         {reason}. If that user has fewer, stop the server and give it: user default off ~* +@all"
    ));
}

/// Every write on every key. Before 7.2 the module's commands are in no category, so they are named.
fn selector(server: &mut Server) -> String {
    let writes = COMMANDS.iter().filter(|command| command.writes());
    let names = writes.flat_map(|command| {
        let native = &command.name[1..];
        [
            command.name.into(),
            native.into(),
            format!("xhash.{native}"),
        ]
    });
    let names = names.chain(["xhconvert", "xhash.sort", "xhash.sort_store"].map(String::from));
    let exists =
        |name: &String| CString::new(name.as_str()).is_ok_and(|name| server.has_command(&name));
    let rules: String = names
        .filter(exists)
        .map(|name| format!(" +{name}"))
        .collect();
    format!("(~* +select +@write{rules})")
}

struct Guard;

impl Filter for Guard {
    fn filter(lock: Lock, call: &mut Call) {
        let Some(loan) = &*state(lock).loan.borrow() else {
            return;
        };
        let is = |at, word| call.word(at).is_some_and(|it| parse::is(it, word));
        let is_any = |at, words: &[&'static str]| words.iter().any(|word| is(at, word));
        let is_about_rules = is_any(1, &["SAVE", "LOAD", "SETUSER", "GETUSER", "LIST", "DRYRUN"])
            && (is(0, "ACL") || (loan.is_acl_renamed && !is_any(0, &["AUTH", "CLIENT"])));
        // `CONFIG` is often renamed.
        if is_about_rules || (is(1, "REWRITE") && call.word_count() == 2) {
            // The server answers this with `LOADING`.
            call.shorten_to("dbsize", &[]);
        } else if loan.guards_select
            && is(0, "SELECT")
            && call.user(lock).is_none_or(|user| user.name() == b"default")
        {
            // Before 7.2 the sender is unknown. After an error, some clients would go on in database 0.
            call.shorten_to("quit", &[]);
        }
    }
}
