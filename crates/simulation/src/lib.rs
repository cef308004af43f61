//! A primary and a lagging replica with no server, checked against a model.
//!
//! One seed decides a whole run. Both nodes run the shipped parser, handlers, store, index and saved
//! format, and the replica learns of field changes only through the shipped effect encoder. The
//! model shares no logic with them.

#![forbid(unsafe_code)]

mod generate;
mod link;
mod model;
mod node;
mod request;
mod world;

/// A mistake planted in the nodes, to show that the checks notice its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    ReplicaReadsItsClock,
    EffectsInReverse,
    EarlierDeadlineNotFiled,
    RenameNotFiled,
    SlotNotReleased,
    ReclaimNotAnnounced,
    ReclaimAnnouncedTwice,
    LoadDropsDeadFields,
}

/// What a run went through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub steps: u64,
    pub commands: u64,
    pub commands_on_many_pages: u64,
    pub replicated: u64,
    pub expired_by_timer: u64,
    pub expired_by_access: u64,
    pub evicted: u64,
    pub steps_back_in_time: u64,
    pub loads: u64,
    pub failovers: u64,
}

/// Runs one seed and adds to `totals`. Panics at the first disagreement with the model.
pub fn run(seed: u64, steps: u64, fault: Option<Fault>, totals: &mut Totals) {
    xhash_commands::restart_sampling();
    let mut world = world::World::new(seed, fault, totals);
    for _ in 0..steps {
        world.step();
    }
    world.finish();
}
