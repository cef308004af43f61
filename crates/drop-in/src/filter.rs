//! Which calls the command filter rewrites. It can neither open a key nor learn the database, so it goes
//! by the names of our keys.
//!
//! `may_be_ours` answers for one key, and `holds_any` for all. Both are true for a call that will not run
//! at once. A wrong yes costs time. A wrong no is `WRONGTYPE` for a client.

use crate::keyspace::{asked_family, last_option};
use crate::native::{Features, Holding};
use crate::route::{Call, Route, Terms, route};
use crate::sort;
use crate::twin::{Presence, Twin};
use xhash_commands::{Family, Keys, Reads};
use xhash_engine::Settings;

/// Whether [`rewrites_twin`] needs all the words of a call. Otherwise the key is enough.
#[inline]
pub fn needs_all_words(twin: &Twin) -> bool {
    twin.command.keys != Keys::First
        || (twin.presence == Presence::Present
            && (twin.sets_deadlines || twin.command.reads == Reads::ScanPage))
}

/// For a hash or set command with a valid arity. `words` follow its name.
#[inline(always)]
pub fn rewrites_twin(
    twin: &Twin,
    words: &[&[u8]],
    (settings, features): (&Settings, Features),
    mut may_be_ours: impl FnMut(&[u8]) -> bool,
) -> bool {
    let command = &twin.command;
    let is_covered = |key: &&[u8]| settings.covers(command.family, key);
    let mut needs_module = |key: &&[u8]| twin.presence == Presence::Lacking || may_be_ours(key);
    if twin.presence == Presence::Renamed {
        return false;
    } else if command.keys != Keys::First {
        let keys = &words[command.key_positions(words)];
        return keys.iter().any(is_covered) && keys.iter().any(needs_module);
    }
    // Only these calls can be routed past the server when the key is not ours.
    let has_policy =
        || !settings.defaults(command.family).is_empty() || !settings.native_names.is_empty();
    let may_be_routed = words.len() > 1 || (command.grows && has_policy());
    words.first().is_some_and(|key| {
        is_covered(key)
            && (needs_module(key)
                || (may_be_routed && may_make_ours(twin, words, settings, features)))
    })
}

#[inline(never)]
fn may_make_ours(twin: &Twin, words: &[&[u8]], settings: &Settings, features: Features) -> bool {
    let (command, twin) = (&twin.command, Some(twin));
    let call = Call {
        command,
        twin,
        words,
    };
    route(
        call,
        Terms::of(call, settings, features),
        Holding::Nothing,
        || true,
    ) != Route::Server
}

pub fn rewrites_type(
    key: &[u8],
    settings: &Settings,
    may_be_ours: impl FnOnce(&[u8]) -> bool,
) -> bool {
    settings.covers(Family::Hash, key) && may_be_ours(key)
}

pub fn rewrites_scan(
    words: &[&[u8]],
    settings: &Settings,
    holds_any: impl FnOnce() -> bool,
) -> bool {
    let pattern = last_option(words, "MATCH").map_or(&[][..], |at| words[at]);
    let start = pattern
        .split(|byte| b"*?[\\".contains(byte))
        .next()
        .unwrap_or_default();
    asked_family(words).is_some_and(|(family, _)| settings.may_cover(family, start)) && holds_any()
}

pub fn rewrites_sort(
    words: &[&[u8]],
    settings: &Settings,
    may_be_ours: impl FnOnce(&[u8]) -> bool,
    holds_any: impl FnOnce() -> bool,
) -> bool {
    words
        .first()
        .is_some_and(|key| settings.covers(Family::Set, key) && may_be_ours(key))
        || (sort::may_read_xhash(words, settings) && holds_any())
}
