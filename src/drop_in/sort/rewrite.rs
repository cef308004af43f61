//! Which calls of `SORT` and `SORT_RO` the filter rewrites, and to what.

use super::request::{self, Clause};
use super::{SORT, SORT_RO, SORT_STORE, is_possible};
use crate::state::state;
use server_api::{Call, Lock};

#[inline(never)]
pub fn rewrite(lock: Lock, call: &mut Call) {
    let name = call.word(0).unwrap_or_default();
    let Some(sort) = [SORT, SORT_RO]
        .into_iter()
        .find(|sort| name.eq_ignore_ascii_case(sort.name.as_bytes()))
    else {
        return;
    };
    let (drop_in, words) = (&state(lock).drop_in, call.arguments());
    let prefixes = &drop_in.coverage.borrow().drop_in;
    let may_sort_xset = words.first().is_some_and(|key| prefixes.cover(key));
    let may_read_field = request::patterns(&words).any(|pattern| pattern.may_name_field(prefixes));
    if !(may_sort_xset || may_read_field) || drop_in.lacks(name) || !is_possible(lock) {
        return;
    }
    match with_destination_second(&words).filter(|_| sort == SORT) {
        Some(words) => {
            call.rename(SORT_STORE.registered_name.as_bytes());
            call.shorten_arguments_to(&words);
        }
        None => call.rename(sort.registered_name.as_bytes()),
    }
}

/// The words for `XHASH.SORT_STORE`, if there is a `STORE`. Of several, the last counts.
fn with_destination_second(words: &[&[u8]]) -> Option<Vec<Vec<u8>>> {
    let (mut destination, mut options) = (None, Vec::<&[u8]>::new());
    for (clause, its_words) in request::clauses(words) {
        match clause {
            Clause::Store(key) => destination = Some(key),
            _ => options.extend(its_words),
        }
    }
    let keys = [words[0], destination?];
    Some(keys.into_iter().chain(options).map(Vec::from).collect())
}
