//! All that the module remembers, in one place that only the holder of the server's lock can reach.

use crate::feed::Feeds;
use crate::prefixes::Coverage;
use server_api::{FilterHandle, Lock, Locked, Scan};
use std::cell::{Cell, OnceCell, RefCell};
use std::time::Instant;
use xhash_engine::{Engine, Freed};
use xhash_slots::SLOTS;

pub struct State {
    pub engine: Engine,
    pub server: ServerState,
    pub drop_in: DropIn,
    pub feeds: RefCell<Feeds>,
}

/// What has been learned about the server.
pub struct ServerState {
    /// These four are found at load.
    pub has_field_expiry: Cell<bool>,
    pub has_member_expiry: Cell<bool>,
    pub has_xadd: Cell<bool>,
    pub has_xtrim: Cell<bool>,
    /// The start of the engine's monotonic clock.
    pub epoch: OnceCell<Instant>,
    /// The time of the running transaction or script, before 7.2.
    pub cached_time: Cell<Option<u64>>,
    /// The slots that Valkey is importing.
    pub importing: RefCell<[bool; SLOTS]>,
    /// Forgotten when a setting of the server changes.
    pub import_mode: Cell<Option<bool>>,
    pub has_backlog: Cell<Option<(bool, Instant)>>,
    pub latency_threshold: Cell<Option<(u64, Instant)>>,
    /// On 6.x: an xhash has just been loaded, and the next event will tell its database.
    pub awaits_database: Cell<bool>,
    pub scan: Cell<Option<Scan>>,
}

pub struct DropIn {
    pub coverage: RefCell<Coverage>,
    /// The load has succeeded, so a filter may be added.
    pub is_ready: Cell<bool>,
    pub filter: Cell<Option<FilterHandle>>,
    /// Of the commands that may be rewritten, those that this server lacks or has renamed.
    pub lacking: RefCell<Vec<&'static str>>,
    /// The commands that this server never had are registered, and it refuses a wrong arity for them.
    pub placeholders_check_arity: Cell<bool>,
}

static STATE: Locked<State> = Locked::new(State {
    engine: Engine::new(),
    server: ServerState {
        has_field_expiry: Cell::new(false),
        has_member_expiry: Cell::new(false),
        has_xadd: Cell::new(false),
        has_xtrim: Cell::new(false),
        epoch: OnceCell::new(),
        cached_time: Cell::new(None),
        importing: RefCell::new([false; SLOTS]),
        import_mode: Cell::new(None),
        has_backlog: Cell::new(None),
        latency_threshold: Cell::new(None),
        awaits_database: Cell::new(false),
        scan: Cell::new(None),
    },
    drop_in: DropIn {
        coverage: RefCell::new(Coverage::NONE),
        is_ready: Cell::new(false),
        filter: Cell::new(None),
        lacking: RefCell::new(Vec::new()),
        placeholders_check_arity: Cell::new(false),
    },
    feeds: RefCell::new(Feeds::new()),
});

/// The exception, which the server's background threads use too.
pub static FREED: Freed = Freed::new();

#[inline]
pub fn state(lock: Lock<'_>) -> &State {
    STATE.get(lock)
}

impl DropIn {
    /// Whether the key is under a prefix of `drop-in`.
    #[inline]
    pub fn covers(&self, key: &[u8]) -> bool {
        self.coverage.borrow().drop_in.cover(key)
    }

    /// The module may have registered a placeholder under such a name, which it must never call.
    #[inline]
    pub fn lacks(&self, name: &[u8]) -> bool {
        self.lacking
            .borrow()
            .iter()
            .any(|known| name.eq_ignore_ascii_case(known.as_bytes()))
    }
}
