//! Finds hashes that moved unseen, by walking the keyspace a little at a time.
//!
//! Only Valkey needs this: there xhash cannot hear of `RENAME` and `MOVE`. The walk starts when a
//! slot falls due and its key is not where the slot says.

use super::follow;
use crate::server::{Context, Global, Scan};

/// The database being walked, and the position in it.
static SEARCH: Global<Option<(u32, Scan)>> = Global::new(None);

pub fn start() {
    SEARCH.with(|search| _ = search.get_or_insert_with(|| (0, Scan::new())));
}

pub fn is_running() -> bool {
    SEARCH.with(|search| search.is_some())
}

/// Files a few more hashes, and says whether a search was under way.
pub fn step(context: Context) -> bool {
    let Some((db, mut scan)) = SEARCH.with(Option::take) else {
        return false;
    };
    if context.select(db) {
        let more = scan.step(context, &mut |key, hash| follow::file(hash, db, key));
        let next = if more {
            (db, scan)
        } else {
            (db + 1, Scan::new())
        };
        SEARCH.with(|search| *search = Some(next));
    }
    true
}
