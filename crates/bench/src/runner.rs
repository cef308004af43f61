//! Takes the subjects of a case in turn, round after round.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::cases::{Case, Rounds, Trial};
use crate::results::Outcome;
use crate::subject::Subject;

/// A subject that fails loses all its figures for the case; the others go on.
pub fn run(case: &Case, subjects: &[Subject], rounds: Rounds) -> Outcome {
    let rounds_of = |subject| {
        if Subject::JUDGED.contains(&subject) {
            rounds.judged
        } else {
            rounds.others
        }
    };
    let mut outcome = Outcome::default();
    let mut trials: Vec<(Subject, Option<Trial>)> = Vec::new();
    for &subject in subjects {
        let trial = attempt(case, subject, &mut outcome, || (case.prepare)(subject));
        trials.push((subject, trial));
    }
    for round in 0..rounds.judged {
        for (subject, waiting) in trials.iter_mut().filter(|t| round < rounds_of(t.0)) {
            let Some(mut trial) = waiting.take() else {
                continue;
            };
            // A trial owns its servers, which end with its last round or its failure.
            let is_last = round + 1 == rounds_of(*subject);
            let measure = move || (trial(), (!is_last).then_some(trial));
            if let Some((readings, trial)) = attempt(case, *subject, &mut outcome, measure) {
                *waiting = trial;
                for reading in readings {
                    outcome.record(*subject, reading);
                }
            }
            eprint!(".");
        }
        // Whoever ran first runs last, so that a drift in the machine's speed favours no subject.
        trials.reverse();
    }
    outcome
}

fn attempt<T>(
    case: &Case,
    subject: Subject,
    outcome: &mut Outcome,
    work: impl FnOnce() -> T,
) -> Option<T> {
    let result = catch_unwind(AssertUnwindSafe(work));
    if let Err(panic) = &result {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied());
        let why = text.and_then(|text| text.lines().next()).unwrap_or("panic");
        let failure = format!("{}, {}: {why}", case.name, subject.title());
        outcome.failures.push(failure);
        for row in &mut outcome.rows {
            row.samples.remove(&subject);
        }
    }
    result.ok()
}
