//! Finds hashes that are not where the index says, by walking the keyspace a little at a time.
//!
//! On Valkey xhash cannot hear of `RENAME` and `MOVE`, so a walk starts when a slot falls due and
//! its key is missing. And a `swapdb` load on 7.0 and 7.2 reports database 0 for every key, so the
//! other databases are walked after a replica's load.

use super::follow;
use crate::server::{Context, Global, Scan};

/// The database being walked, and the position in it.
static SEARCH: Global<Option<(u32, Scan)>> = Global::new(None);

pub fn start() {
    SEARCH.with(|search| _ = search.get_or_insert_with(|| (0, Scan::new())));
}

/// Starts anew at `db`, or at the start if a search was under way.
pub fn restart_from(db: u32) {
    SEARCH.with(|search| *search = Some((if search.is_some() { 0 } else { db }, Scan::new())));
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
