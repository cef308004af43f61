//! Finds hashes that are not where the index says, by walking the keyspace a little at a time.
//!
//! On Valkey xhash cannot hear of `RENAME` and `MOVE`, so a walk runs while a slot is due and its
//! key is missing. And a `swapdb` load on 7.0 and 7.2 reports database 0 for every key, so the
//! other databases are walked after a replica's load.

use super::follow::{self, INDEX};
use crate::server::{Context, Global, Scan};
use std::collections::VecDeque;
use xhash_store::{Deadline, SlotId};

struct Search {
    db: u32,
    scan: Scan,
    /// The slots to find, with their retry times, oldest first. `None` for a walk to the end.
    wanted: Option<VecDeque<(SlotId, Deadline)>>,
}

static SEARCH: Global<Option<Search>> = Global::new(None);

impl Search {
    fn from(db: u32, wanted: Option<VecDeque<(SlotId, Deadline)>>) -> Self {
        let scan = Scan::new();
        Self { db, scan, wanted }
    }

    /// A slot that was freed or filed again no longer has its retry time.
    fn is_needed(&mut self) -> bool {
        let Some(wanted) = &mut self.wanted else {
            return true;
        };
        let is_settled = |&mut (id, retry): &mut _| {
            INDEX.with(|index| index.get(id).is_none_or(|slot| slot.deadline != retry))
        };
        while wanted.pop_front_if(is_settled).is_some() {}
        !wanted.is_empty()
    }
}

/// Searches until the slot, which waits for `retry`, is found or freed.
pub fn look_for(id: SlotId, retry: Deadline) {
    SEARCH.with(|search| {
        let search = search.get_or_insert_with(|| Search::from(0, Some(VecDeque::new())));
        if let Some(wanted) = &mut search.wanted {
            wanted.push_back((id, retry));
        }
    });
}

/// Walks every database from `db` on, or from the first if a search was under way.
pub fn walk_from(db: u32) {
    let db = if is_running() { 0 } else { db };
    SEARCH.with(|search| *search = Some(Search::from(db, None)));
}

pub fn is_running() -> bool {
    SEARCH.with(|search| search.is_some())
}

/// Files a few more hashes, and says whether a search was under way.
pub fn step(context: Context) -> bool {
    let Some(mut search) = SEARCH.with(Option::take) else {
        return false;
    };
    let db = search.db;
    if search.is_needed() && context.select(db) {
        if !(search.scan).step(context, &mut |key, hash| follow::file(hash, db, key)) {
            search = Search::from(db + 1, search.wanted);
        }
        SEARCH.with(|running| *running = Some(search));
    }
    true
}
