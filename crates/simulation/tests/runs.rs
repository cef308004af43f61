//! Short runs, and proof that the checks can fail.

use std::panic::catch_unwind;
use xhash_simulation::{Fault, Totals, run};

fn run_seeds(seeds: u64, fault: Option<Fault>) -> Totals {
    let mut totals = Totals::default();
    (0..seeds).for_each(|seed| run(seed, 6000, fault, &mut totals));
    totals
}

#[test]
fn both_nodes_agree_with_the_model() {
    let totals = run_seeds(36, None);
    let reached = [
        totals.commands_on_many_pages,
        totals.replicated,
        totals.expired_by_timer,
        totals.expired_by_access,
        totals.evicted,
        totals.steps_back_in_time,
        totals.loads,
    ];
    assert!(reached.iter().all(|&count| count > 100), "{totals:?}");
}

#[test]
fn a_seed_decides_the_whole_run() {
    assert_eq!(run_seeds(6, None), run_seeds(6, None));
}

#[test]
fn each_planted_fault_is_caught() {
    for (fault, complaint) in [
        (Fault::ReplicaReadsItsClock, "the replica"),
        (Fault::EffectsInReverse, "the replica's key lost its TTL"),
        (Fault::EarlierDeadlineNotFiled, "the index is"),
        (Fault::RenameNotFiled, "the index names the wrong key"),
        (Fault::SlotNotReleased, "the index"),
        (Fault::ReclaimNotAnnounced, "the primary has other fields"),
        (Fault::ReclaimAnnouncedTwice, "announced twice"),
        (Fault::LoadDropsDeadFields, "the load gave other fields"),
    ] {
        let is_caught = |seed| {
            let outcome = catch_unwind(|| run(seed, 6000, Some(fault), &mut Totals::default()));
            outcome.is_err_and(|panic| {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let text = text.or(panic.downcast_ref::<&str>().copied());
                text.is_some_and(|text| text.contains(complaint))
            })
        };
        assert!((0..36).any(is_caught), "{fault:?} went unnoticed");
    }
}
