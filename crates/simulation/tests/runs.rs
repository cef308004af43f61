//! Short runs, and proof that the checks can fail.

use std::ops::Range;
use std::panic::catch_unwind;
use xhash_simulation::{Fault, Totals, run};

/// Each fault must show within the very seeds that pass without one. The rarest, `ChoresNeverRest`,
/// shows in about one seed of 25, so a change to the generator may call for another range.
const SEEDS: Range<u64> = 40..76;
const STEPS: u64 = 6000;

fn run_seeds(seeds: Range<u64>) -> Totals {
    let mut totals = Totals::default();
    seeds.for_each(|seed| run(seed, STEPS, None, &mut totals));
    totals
}

#[test]
fn both_nodes_agree_with_the_model() {
    let totals = run_seeds(SEEDS);
    let reached = [
        totals.commands_on_many_pages,
        totals.commands_on_sets_of_many_pages,
        totals.wrong_types,
        totals.members_popped,
        totals.members_moved,
        totals.members_stored,
        totals.members_expired,
        totals.replicated,
        totals.expired_in_background,
        totals.expired_by_writes,
        totals.stream_entries,
        totals.turns_with_waiting_keys,
        totals.turns_in_a_pause,
        totals.evicted,
        totals.steps_back_in_time,
        totals.loads,
    ];
    assert!(reached.iter().all(|&count| count > 100), "{totals:?}");
    assert!(totals.swaps_during_a_search > 10, "{totals:?}");
}

#[test]
fn a_seed_decides_the_whole_run() {
    assert_eq!(run_seeds(0..4), run_seeds(0..4));
}

#[test]
fn each_planted_fault_is_caught() {
    use Fault::*;
    for (fault, complaint) in [
        (ReplicaReadsItsClock, "the replica"),
        (VerbatimDespiteExpiredFields, "the replica has other fields"),
        (EarlierDeadlineNotFiled, "the index is late"),
        (RenameNotFiled, "the index names the wrong key"),
        (IndexEntryNotReleased, "the index leaks"),
        (ReclaimNotAnnounced, "the primary has other fields"),
        (ReclaimAnnouncedTwice, "announced twice"),
        (TimerNotSetAfterWrite, "the timer is not set in time"),
        (TickIgnoresBudget, "overran its budget"),
        (TickIgnoresPause, "during a pause"),
        (ChoresNeverRest, "over a quarter"),
        (GroupNeverWoken, "never reclaimed"),
        (StreamEntryLacksValue, "the stream got other entries"),
        (StreamEntryNotReplicated, "the replica has another stream"),
        (EffectsInReverse, "the replica's key lost its TTL"),
        (AofLoadReadsTheClock, "the load gave other fields"),
    ] {
        let is_caught = |seed| {
            let outcome = catch_unwind(|| run(seed, STEPS, Some(fault), &mut Totals::default()));
            outcome.is_err_and(|panic| {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let text = text.or(panic.downcast_ref::<&str>().copied());
                text.is_some_and(|text| text.contains(complaint))
            })
        };
        assert!(SEEDS.into_iter().any(is_caught), "{fault:?} went unnoticed");
    }
}
