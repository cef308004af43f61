//! Which of the engine's faults is switched on, for one run on this thread.

use std::cell::Cell;
use xhash_engine::Fault;

thread_local! {
    static PLANTED: Cell<Option<Fault>> = const { Cell::new(None) };
}

/// The fault stays planted on this thread until this is dropped.
pub struct Planted;

pub fn plant(fault: Option<Fault>) -> Planted {
    PLANTED.set(fault);
    Planted
}

pub fn is_planted(fault: Fault) -> bool {
    PLANTED.get() == Some(fault)
}

impl Drop for Planted {
    fn drop(&mut self) {
        PLANTED.set(None);
    }
}
