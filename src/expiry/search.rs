//! Finds hashes that are not where the index says, by walking the keyspace a little at a time.
//!
//! On Valkey xhash cannot hear of `RENAME` and `MOVE`, so a walk runs while a key is due and is
//! missing. And a `swapdb` load on 7.0 and 7.2 reports database 0 for every key, so the other
//! databases are walked after a replica's load.
//!
//! A walk goes by the index's labels for the databases, so `SWAPDB` does not set it back.

use super::follow::INDEX;
use super::waiting;
use crate::server::{Context, Global, Scan};

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    /// It ends early once no hash is misplaced.
    Misplaced,
    /// Every database, except the one with this label.
    AllBut(Option<u32>),
}

struct Search {
    label: u32,
    scan: Scan,
    goal: Goal,
}

static SEARCH: Global<Option<Search>> = Global::new(None);

impl Search {
    fn from(label: u32, goal: Goal) -> Self {
        let label = label + u32::from(goal == Goal::AllBut(Some(label)));
        let scan = Scan::new();
        Self { label, scan, goal }
    }
}

/// A walk that is under way goes on, and the next retry starts another if need be.
pub fn start_for_misplaced() {
    SEARCH.with(|search| _ = search.get_or_insert_with(|| Search::from(0, Goal::Misplaced)));
}

pub fn start_after_resync() {
    // If this load fails, the data of an earlier one stays, and may have been swapped into database 0.
    let skipped = (!is_running()).then(|| INDEX.with(|index| index.label_of(0)));
    SEARCH.with(|search| *search = Some(Search::from(0, Goal::AllBut(skipped))));
}

pub fn is_running() -> bool {
    SEARCH.with(|search| search.is_some())
}

/// Files a few more hashes, and says whether a search was under way.
pub fn step(context: Context) -> bool {
    let Some(mut search) = SEARCH.with(Option::take) else {
        return false;
    };
    let misplaced = waiting::misplaced_group();
    let db = INDEX.with(|index| index.db_of(search.label));
    if (search.goal == Goal::Misplaced && misplaced.is_none()) || !context.select(db) {
        return true;
    }
    let has_more = search.scan.step(context, &mut |key, hash| {
        INDEX.with(|index| {
            // Filing a key that waits for its stream would only make the timer try it again.
            let waits_here = hash
                .entry_id()
                .and_then(|id| index.get(id))
                .is_some_and(|entry| {
                    entry.is_at(db, key)
                        && entry
                            .waiting_group()
                            .is_some_and(|group| Some(group) != misplaced)
                });
            if !waits_here {
                index.file(hash, db, key);
            }
        })
    });
    if !has_more {
        search = Search::from(search.label + 1, search.goal);
    }
    SEARCH.with(|running| *running = Some(search));
    true
}
