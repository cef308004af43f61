//! For `EXPIRE ... NX`, `XX`, `GT` and `LT`, a key with a followed TTL has none.
//!
//! Only the moment of running tells whether a TTL is a followed one. So while `key-ttl-follows` is set, a
//! filter rewrites such a call on a covered key to `XHASH.EXPIRE`, which looks and then calls the server.

use crate::describe::{SINCE, document};
use crate::drop_in::{EXPIRE_NAMES, acl};
use crate::host::ServerHost;
use crate::state::state;
use crate::{followed_ttl, register};
use server_api::{
    Call, Description, Filter, FilterHandle, KeyAccess, Keys, Loader, Lock, Locked, OwnedStr, Str,
};
use std::cell::RefCell;
use std::ffi::CStr;
use xhash_commands::syntax::{KEY, integer, string};
use xhash_commands::{Error, parse};

/// Those of the names that the server has not renamed.
static PRESENT: Locked<RefCell<Vec<(&str, &str)>>> = Locked::new(RefCell::new(Vec::new()));
static FILTER: Locked<RefCell<Option<FilterHandle>>> = Locked::new(RefCell::new(None));

pub fn register(loader: &mut Loader) -> Result<(), String> {
    let mut present = Vec::new();
    for (command, name) in EXPIRE_NAMES {
        let description = Description {
            name,
            flags: "write fast".into(),
            categories: "keyspace write fast".into(),
            arity: -4,
            keys: Keys::First(KeyAccess::UPDATE),
            tip: None,
            summary: "Sets a key's TTL on a condition, for which a followed TTL is none.",
            complexity: "O(1)",
            since: SINCE,
            arguments: document(&[KEY, integer("time"), string("condition").multiple()]),
        };
        let native = name.trim_start_matches("xhash.");
        register::add(loader, &description, move |host| run(host, command, name))?;
        present.extend(loader.has_command(command).then_some((native, name)));
    }
    PRESENT.get(loader.lock()).replace(present);
    Ok(())
}

/// The conditions came with 7.0.
fn has_conditions(lock: Lock) -> bool {
    lock.capabilities().has_module_config
}

/// Adds or removes the filter, at the end of the load and after a change of the settings.
pub fn follow_setting(lock: Lock) {
    let is_needed = has_conditions(lock) && !state(lock).engine.settings().followed.is_empty();
    let filter = &mut *FILTER.get(lock).borrow_mut();
    if is_needed {
        filter.get_or_insert_with(|| lock.add_filter::<Rewrite>());
        state(lock).drop_in.lockouts.is_stale.set(true);
    } else if let Some(filter) = filter.take() {
        lock.remove_filter(filter);
    }
}

struct Rewrite;

impl Filter for Rewrite {
    #[inline]
    fn filter(lock: Lock, call: &mut Call) {
        // Every condition has two letters.
        if call.word(3).is_some_and(|word| word.len() == 2) {
            rewrite(lock, call);
        }
    }
}

#[inline(never)]
fn rewrite(lock: Lock, call: &mut Call) {
    let (present, word) = (PRESENT.get(lock).borrow(), call.word(0).unwrap_or_default());
    let is_called = |(native, _): &&(&str, _)| word.eq_ignore_ascii_case(native.as_bytes());
    let Some(&(native, name)) = present.iter().find(is_called) else {
        return;
    };
    let is_covered = |key| state(lock).engine.settings().followed.cover(key);
    if !call.word(1).is_some_and(is_covered) || !lock.detached_context().is_primary() {
        return;
    }
    // Only the server can abort a transaction, and no call should fail for its new name alone.
    let arguments: Vec<_> = (1..).map_while(|at| call.string(at)).collect();
    let is_refused = call.user(lock).is_some_and(|user| {
        [native, name]
            .iter()
            .any(|name| user.may_run(name, &arguments) == Some(false))
    });
    if !is_refused {
        call.rename(name.as_bytes());
    }
}

/// Whether these conditions hold for a key with no TTL. `None` if the server refuses them.
fn hold_without_ttl(conditions: &[&[u8]]) -> Option<bool> {
    let counts = ["NX", "XX", "GT", "LT"].map(|name| {
        conditions
            .iter()
            .filter(|word| parse::is(word, name))
            .count()
    });
    let [nx, xx, gt, lt] = counts.map(|count| count > 0);
    let is_contradictory = (nx && (xx || gt || lt)) || (gt && lt);
    let are_known = counts.iter().sum::<usize>() == conditions.len();
    (are_known && !is_contradictory).then_some(!xx && !gt)
}

fn run(host: &mut ServerHost, command: &CStr, name: &'static str) -> Result<(), Error> {
    let native = name.trim_start_matches("xhash.");
    let (words, lock) = (host.arguments.strings, host.server.lock());
    let &[key, time, _, ..] = words else {
        return Err(Error::arity(native));
    };
    acl::check_native(host, name, native, words)?;
    let verdict = hold_without_ttl(&host.arguments.bytes[2..]).filter(|_| has_conditions(lock));
    let nx = OwnedStr::new(b"NX");
    let words: &[&Str] = match verdict.filter(|_| followed_ttl::is_on(host, key)) {
        Some(true) => &[key, time],
        // This fails on the followed TTL, and the server still checks the time.
        Some(false) => &[key, time, &nx],
        None => words,
    };
    let answer = host.server.call_replicated(command, words);
    let answer =
        answer.ok_or_else(|| Error::new(format!("ERR the server would not run '{native}'")))?;
    match answer.error() {
        Some(text) => return Err(Error::new(text)),
        None => host.server.client().integer(answer.integer().unwrap_or(0)),
    }
    Ok(())
}
