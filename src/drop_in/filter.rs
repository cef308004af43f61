//! The command filter, and what it must know of clients. It is registered only while a setting needs it.

use super::names::{NativeName, Role, SORT, SORT_STORE, role_of};
use super::{acl, commands, lockouts};
use crate::data_type::value_count;
use crate::state::state;
use server_api::{Call, Filter, Lock, Server, log};
use std::time::Instant;
use xhash_commands::parse;
use xhash_drop_in::filter::{
    needs_all_words, rewrites_scan, rewrites_sort, rewrites_twin, rewrites_type,
};
use xhash_drop_in::{Grants, Presence, Twin, sort};
use xhash_engine::follow;

/// A recount of the transactions is followed by this many times as long without one.
const RECOUNT_REST: u32 = 200;

/// The last step of the load.
pub fn install(server: &mut Server) {
    let has_clients = server
        .info(c"clients", c"connected_clients")
        .is_none_or(|count| count.bytes() != b"0");
    state(server.lock()).drop_in.is_ready.set(true);
    follow_settings(server.lock(), has_clients);
}

/// For a change of `drop-in` or `native-names`. It does nothing until the load has succeeded.
pub fn follow_settings(lock: Lock, has_clients: bool) {
    let (engine, drop_in) = (&state(lock).engine, &state(lock).drop_in);
    if drop_in.is_ready.get() && engine.settings().has_native_names() {
        let filter = drop_in.filter.take().unwrap_or_else(|| {
            follow::keep_names(engine, value_count() > 0);
            if has_clients {
                drop_in.transactions.borrow_mut().lose_track();
                lose_renames(lock);
            } else if sees_changes_of_rules(lock) {
                drop_in.grants.replace(Grants::TRUSTED);
            }
            lock.add_filter::<Rewrite>()
        });
        drop_in.filter.replace(Some(filter));
        drop_in.lockouts.is_stale.set(true);
        log::warning(
            "TYPE and SCAN now call an xhash a hash, and an xset a set. A copier that goes by TYPE \
             loses their deadlines. XHTYPE tells the real type",
        );
        if !commands::can_sort(lock) {
            log::warning(
                "SORT does not see xhashes, as this server cannot apply its ACL rules for a module. \
                 Later releases of Redis 7.0 can",
            );
        }
    } else if let Some(filter) = drop_in.filter.take() {
        lock.remove_filter(filter);
        drop_in.grants.borrow_mut().distrust();
        drop_in.transactions.take();
    }
}

/// Keys may be renamed where the filter does not see it. That matters only if no event tells of it.
pub fn lose_renames(lock: Lock) {
    if !lock.capabilities().has_safe_key_events {
        state(lock).drop_in.renames.borrow_mut().lose_track();
    }
}

pub fn on_cron(server: &mut Server) {
    lockouts::review(server);
    let state = state(server.lock());
    let (drop_in, is_paused) = (&state.drop_in, server.writes_are_paused());
    let started = Instant::now();
    // A `MULTI` that a pause has held is not in the list yet, and from 7.2 is not filtered again.
    let is_rested = drop_in
        .next_recount
        .get()
        .is_none_or(|next| next <= started);
    if !is_paused && is_rested && drop_in.transactions.borrow_mut().wants_recount() {
        recount(server);
        drop_in
            .next_recount
            .set(Some(started + started.elapsed() * RECOUNT_REST));
    }
    let transactions = drop_in.transactions.borrow();
    drop_in
        .renames
        .borrow_mut()
        .review(&state.engine, &transactions, is_paused, value_count() > 0);
    let sees_all = drop_in.filter.borrow().is_some() && sees_changes_of_rules(server.lock());
    drop_in
        .grants
        .borrow_mut()
        .review(sees_all && !is_paused && transactions.are_all_closed());
}

fn sees_changes_of_rules(lock: Lock) -> bool {
    !state(lock).drop_in.is_multi_renamed.get() && !state(lock).server.lacks(c"ACL")
}

fn recount(server: &mut Server) {
    let lock = server.lock();
    let list = server.call(c"CLIENT", &[b"LIST"]);
    let Some(list) = list.as_ref().and_then(|list| list.bytes()) else {
        return;
    };
    // No fact holds a space.
    let fact = |line, name: &[u8]| {
        <[u8]>::split(line, u8::is_ascii_whitespace).find_map(|fact| fact.strip_prefix(name))
    };
    let open = (list.split(|&byte| byte == b'\n'))
        .filter(|line| fact(line, b"flags=").is_some_and(|flags| flags.contains(&b'x')));
    let id = |line| {
        Some(parse::integer(fact(line, b"id=")?)?.unsigned_abs())
            .filter(|_| lock.capabilities().filters_know_clients)
    };
    state(lock)
        .drop_in
        .transactions
        .borrow_mut()
        .recounted(open.map(id));
}

/// Whether the call may be queued in a transaction or held by a pause.
#[inline(always)]
fn may_wait(lock: Lock, call: &Call) -> bool {
    let (drop_in, context) = (&state(lock).drop_in, lock.detached_context());
    let may_be_queued = drop_in.is_multi_renamed.get()
        || drop_in
            .transactions
            .borrow()
            .may_be_open(|| call.client_id());
    // While a script runs, the calls of other clients are refused.
    (may_be_queued || context.writes_are_paused()) && !context.is_in_script()
}

#[inline(always)]
fn may_be_ours(lock: Lock, key: &[u8]) -> bool {
    let (engine, drop_in) = (&state(lock).engine, &state(lock).drop_in);
    let knows_names = || {
        engine.knows_all_names()
            && !drop_in.is_rename_hidden.get()
            && !drop_in.renames.borrow().has_missed_some()
    };
    engine.is_named(key) || (!knows_names() && value_count() > 0)
}

fn changes_rules(subcommand: &[u8]) -> bool {
    ["SETUSER", "DELUSER", "LOAD"]
        .iter()
        .any(|it| parse::is(subcommand, it))
}

struct Rewrite;

impl Filter for Rewrite {
    #[inline]
    fn filter(lock: Lock, call: &mut Call) {
        match call.word(0).and_then(role_of) {
            None => {}
            Some(Role::Twin(name)) => filter_twin(lock, call, name),
            Some(role) => filter_other(lock, call, role),
        }
    }
}

/// Whether to rewrite a call. `is_needed` is told whether to suppose that every key will be ours.
#[inline(always)]
fn decide(
    lock: Lock,
    call: &mut Call,
    name: &'static str,
    is_needed: impl Fn(&Call, bool) -> bool,
) -> bool {
    let is_needed_now = is_needed(call, false);
    let waits = may_wait(lock, call);
    (is_needed_now || (waits && is_needed(call, true)))
        && (!waits || acl::lets_queue(lock, call, name, is_needed_now))
}

#[inline(never)]
fn rewrites_by_all_words(lock: Lock, call: &Call, twin: &Twin, always: bool) -> bool {
    rewrites(lock, twin, &call.arguments(), always)
}

#[inline(always)]
fn rewrites(lock: Lock, twin: &Twin, words: &[&[u8]], always: bool) -> bool {
    let server = (
        &*state(lock).engine.settings(),
        state(lock).server.features.get(),
    );
    rewrites_twin(twin, words, server, |key| always || may_be_ours(lock, key))
}

#[inline(never)]
fn filter_twin(lock: Lock, call: &mut Call, name: &NativeName) {
    let (state, twin) = (state(lock), &name.twin);
    // The server's own refusal of a wrong arity also aborts a transaction.
    if !twin.command.accepts(call.word_count())
        && (twin.presence != Presence::Lacking
            || state.drop_in.checks_arity(lock, twin.command.family))
    {
        return;
    }
    if decide(
        lock,
        call,
        twin.command.name,
        #[inline(always)]
        |call, always| match call.word(1) {
            Some(key) if !needs_all_words(twin) => rewrites(lock, twin, &[key], always),
            _ => rewrites_by_all_words(lock, call, twin, always),
        },
    ) {
        call.rename_to(lock, name.new_word);
    }
}

#[inline(never)]
fn filter_other(lock: Lock, call: &mut Call, role: Role) {
    let (engine, drop_in) = (&state(lock).engine, &state(lock).drop_in);
    let (client, word_count) = (call.client_id(), call.word_count());
    let holds_any = |always| move || always || value_count() > 0;
    let may_be_ours = |always| move |key: &[u8]| always || may_be_ours(lock, key);
    let scans = |call: &Call, always| {
        rewrites_scan(&call.arguments(), &engine.settings(), holds_any(always))
    };
    match role {
        Role::Type => {
            let is_needed = |call: &Call, always| {
                (call.word(1))
                    .is_some_and(|key| rewrites_type(key, &engine.settings(), may_be_ours(always)))
            };
            if word_count == 2 && decide(lock, call, "type", is_needed) {
                call.rename(b"xhash.type");
            }
        }
        Role::Scan if decide(lock, call, "scan", scans) => call.rename(b"xhash.scan"),
        // Its first step only gives a cursor, and is the one that no slot routes.
        Role::ClusterScan
            if call.word(1) != Some(b"0") && decide(lock, call, "clusterscan", scans) =>
        {
            call.rename(b"xhash.clusterscan")
        }
        // To `role_of`, one other byte looks like the `_` of `SORT_RO`.
        Role::Sort(_) if call.word(0).is_some_and(|name| name.contains(&0x7f)) => {}
        Role::Sort(sort) if commands::can_sort(lock) => {
            let is_needed = |call: &Call, always| {
                rewrites_sort(
                    &call.arguments(),
                    &engine.settings(),
                    may_be_ours(always),
                    holds_any(always),
                )
            };
            if decide(lock, call, sort.name, is_needed) {
                let words = sort::with_destination_second(&call.arguments());
                match words.filter(|_| *sort == SORT) {
                    Some(words) => call.shorten_to(SORT_STORE.registered_name, &words),
                    None => call.rename(sort.registered_name.as_bytes()),
                }
            }
        }
        Role::Multi => drop_in.transactions.borrow_mut().opened(client),
        Role::Exec | Role::Discard if let Some(id) = client => {
            drop_in.transactions.borrow_mut().closed(id)
        }
        Role::Exec if !lock.detached_context().is_in_transaction_or_script() => {
            drop_in.transactions.borrow_mut().anonymous_exec()
        }
        Role::Rename(at) if !lock.capabilities().has_safe_key_events => {
            if let (Some(source), Some(destination)) = (call.word(1), call.word(at))
                && may_be_ours(may_wait(lock, call))(source)
            {
                drop_in
                    .renames
                    .borrow_mut()
                    .expect(engine, client, destination);
            }
        }
        Role::Acl if call.word(1).is_some_and(changes_rules) => {
            drop_in.grants.borrow_mut().distrust();
            drop_in.lockouts.is_stale.set(true);
        }
        _ => {}
    }
}
