//! The command filter that rewrites the native names. It is registered only while the setting is on.

use super::{TWINS, Twin, acl};
use crate::state::state;
use server_api::{Call, Filter, Lock};
use xhash_commands::Age;

/// The last step of the load.
pub fn install(lock: Lock) {
    let drop_in = &state(lock).drop_in;
    drop_in.is_ready.set(true);
    follow_setting(lock);
    if !drop_in.native_names.borrow().is_empty() {
        acl::warn_of_gap(lock);
    }
}

/// Adds or removes the filter. It does nothing until the load has succeeded.
pub fn follow_setting(lock: Lock) {
    let drop_in = &state(lock).drop_in;
    let is_wanted = drop_in.is_ready.get() && !drop_in.native_names.borrow().is_empty();
    match drop_in.filter.take() {
        filter if is_wanted => drop_in
            .filter
            .set(filter.or_else(|| Some(lock.add_filter::<Rewrite>()))),
        Some(filter) => lock.remove_filter(filter),
        None => {}
    }
}

struct Rewrite;

impl Filter for Rewrite {
    fn filter(lock: Lock, call: &mut Call) {
        if let Some(twin) = twin_for(lock, call) {
            call.rename(twin.registered_name.as_bytes());
        }
    }
}

fn twin_for(lock: Lock, call: &Call) -> Option<&'static Twin> {
    let name = call
        .word(0)
        .filter(|name| matches!(name, [b'h' | b'H', ..]))?;
    call.word(1)
        .filter(|key| state(lock).drop_in.native_names.borrow().cover(key))?;
    let twin = TWINS
        .iter()
        .find(|twin| name.eq_ignore_ascii_case(twin.command.name.as_bytes()))?;
    // The server's own refusal of a wrong arity also aborts a transaction.
    (twin.age != Age::Classic || twin.command.accepts(call.word_count())).then_some(twin)
}
