//! Mistakes that the simulation switches on in the engine, to show that its checks notice them.
//!
//! Each has a hook that asks [`Host::has_fault`](crate::Host::has_fault). A real host always
//! says no, so the compiler removes the hooks from the module.

use xhash_commands::Emit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    ReplicaReadsItsClock,
    AofLoadReadsTheClock,
    EffectsInReverse,
    VerbatimDespiteExpiredFields,
    EarlierDeadlineNotFiled,
    RenameNotFiled,
    IndexEntryNotReleased,
    ReclaimNotAnnounced,
    ReclaimAnnouncedTwice,
    TimerNotSetAfterWrite,
    TickIgnoresBudget,
    TickIgnoresPause,
    ChoresNeverRest,
    GroupNeverWoken,
    StreamEntryLacksValue,
    StreamEntryNotReplicated,
}

/// Passes on what `encode` emits, last command first.
pub(crate) fn reverse(encode: impl FnOnce(Emit), emit: Emit) {
    let mut calls = Vec::new();
    encode(&mut |command, words| {
        let words: Vec<_> = words.iter().map(|word| word.to_vec()).collect();
        calls.push((command, words));
    });
    for (command, words) in calls.iter().rev() {
        emit(
            command,
            &words.iter().map(Vec::as_slice).collect::<Vec<_>>(),
        );
    }
}
