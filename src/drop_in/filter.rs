//! The command filter that rewrites the native names. It is registered only while a setting needs it.

use super::{Twin, advice, keyspace, sort};
use crate::prefixes::{Coverage, Mode};
use crate::state::state;
use server_api::{Call, Filter, Lock};
use xhash_commands::{Family, Keys};

/// The last step of the load.
pub fn install(lock: Lock) {
    state(lock).drop_in.is_ready.set(true);
    follow_settings(lock);
}

/// For a change of `drop-in` or `native-names`. It does nothing until the load has succeeded.
pub fn follow_settings(lock: Lock) {
    let drop_in = &state(lock).drop_in;
    if drop_in.is_ready.get() && !drop_in.coverage.borrow().is_empty() {
        let filter = drop_in
            .filter
            .take()
            .unwrap_or_else(|| lock.add_filter::<Rewrite>());
        drop_in.filter.set(Some(filter));
        advice::log(lock);
    } else if let Some(filter) = drop_in.filter.take() {
        lock.remove_filter(filter);
    }
}

struct Rewrite;

impl Filter for Rewrite {
    /// Every command of the server pays for this, so most must leave at the first test.
    fn filter(lock: Lock, call: &mut Call) {
        let new_name = match call.word(0) {
            Some(name @ [b'h' | b'H', ..]) => hash_command(lock, name, call),
            Some([b's' | b'S', b'o' | b'O', ..]) => return sort::rewrite(lock, call),
            Some([b's' | b'S', b'e' | b'E', b't' | b'T', ..]) => None,
            Some(name @ [b's' | b'S', ..]) => {
                set_command(lock, name, call).or_else(|| keyspace::new_name(lock, name, call))
            }
            Some(name @ [b't' | b'T', _, _, _]) => keyspace::new_name(lock, name, call),
            _ => None,
        };
        if let Some(name) = new_name {
            call.rename(name.as_bytes());
        }
    }
}

fn hash_command(lock: Lock, name: &[u8], call: &Call) -> Option<&'static str> {
    let drop_in = &state(lock).drop_in;
    let mode = Coverage::mode_of(&drop_in.coverage.borrow(), call.word(1)?)?;
    new_name(lock, Twin::named(Family::Hash, name)?, mode, call)
}

#[inline(never)]
fn set_command(lock: Lock, name: &[u8], call: &Call) -> Option<&'static str> {
    let (twin, coverage) = (
        Twin::named(Family::Set, name)?,
        state(lock).drop_in.coverage.borrow(),
    );
    let mode = match twin.command.keys {
        Keys::First => coverage.mode_of_call(&twin.command, &[call.word(1)?]),
        _ => coverage.mode_of_call(&twin.command, &call.arguments()),
    };
    new_name(lock, twin, mode?, call)
}

#[inline]
fn new_name(lock: Lock, twin: &'static Twin, mode: Mode, call: &Call) -> Option<&'static str> {
    let drop_in = &state(lock).drop_in;
    // The server's own refusal of a wrong arity also aborts a transaction. Under `drop-in`, so does its
    // refusal of a command that was renamed.
    let is_left_to_the_server = (mode == Mode::DropIn && twin.is_renamed)
        || (!twin.command.accepts(call.word_count())
            && (!twin.is_new_to_server() || drop_in.placeholders_check_arity.get()));
    (!is_left_to_the_server).then_some(&twin.registered_name)
}
