//! When background work runs.
//!
//! A server timer is armed only for work that is due soon. The server's cron reviews that a few
//! times a second, which also covers what sends no word: a promotion, the end of a pause, a load,
//! a free on another thread, a step of the clock.
//!
//! A tick does two kinds of work. Chores are retries and walks of the keyspace, and get at most a
//! quarter of the thread. Reclaim gets what its `Budget` allows.

use super::budget::{self, Budget, Turn, Work};
use super::follow::{self, INDEX};
use super::{reclaim, search, waiting};
use crate::server::{self, Context, Global, Timer, clock, status};
use crate::settings;
use crate::stats::{self, STATS};
use std::time::{Duration, Instant};

/// Work further off than this waits for a later review; the slowest cron runs once a second.
const HORIZON_MILLIS: u64 = 2000;
/// Chores rest this many times as long as they ran.
const CHORE_REST: u32 = 3;

struct State {
    /// The pending timer, and when it fires.
    armed: Option<(Timer, u64)>,
    ticking: bool,
    /// When the last tick ran out of budget, and the weight of what clients have written since.
    behind: Option<(Instant, usize)>,
    reclaim_rests_until: Option<Instant>,
    chores_rest_until: Option<Instant>,
    /// As of the last tick or review. Asking takes a command, which a write should not pay for.
    in_import_mode: bool,
}

static STATE: Global<State> = Global::new(State {
    armed: None,
    ticking: false,
    behind: None,
    reclaim_rests_until: None,
    chores_rest_until: None,
    in_import_mode: false,
});

/// Takes a number of fields and their bytes. While the timer is behind, it must remove as much.
#[inline]
pub fn note_written(size: impl FnOnce() -> (usize, usize)) {
    STATE.with(|state| {
        if let Some((_, written)) = &mut state.behind {
            let (fields, bytes) = size();
            *written += budget::weight(fields, bytes);
        }
    });
}

fn note_import_mode(context: Context) {
    let is_on = status::is_in_import_mode(context);
    STATE.with(|state| state.in_import_mode = is_on);
}

fn may_reclaim(context: Context) -> bool {
    context.is_primary()
        && !context.writes_are_paused()
        && !STATE.with(|state| state.in_import_mode)
}

/// The first millisecond in which the index has a key for the timer.
fn next_due() -> Option<u64> {
    let active = settings::read(|settings| settings.active_expire);
    let earliest = INDEX.with(|index| index.earliest().millis());
    earliest.filter(|_| active).map(|deadline| deadline + 1)
}

/// The first millisecond in which there is something to reclaim.
fn next_reclaim() -> Option<u64> {
    if reclaim::has_queued() {
        Some(0)
    } else {
        next_due()
    }
}

fn time_until(moment: Option<Instant>) -> Duration {
    moment.map_or(Duration::ZERO, |moment| {
        moment.saturating_duration_since(Instant::now())
    })
}

fn arm(context: Context, due: u64, now: u64) {
    STATE.with(|state| {
        if state
            .armed
            .as_ref()
            .is_none_or(|(_, armed_for)| due.max(now) < *armed_for)
        {
            let timer = context.start_timer(due.saturating_sub(now));
            if let Some((later, _)) = state.armed.replace((timer, due)) {
                context.stop_timer(later);
            }
        }
    });
}

fn arm_for_reclaim(context: Context, due: u64, now: u64) {
    let rest = time_until(STATE.with(|state| state.reclaim_rests_until)).as_millis() as u64;
    arm(
        context,
        if rest > 0 { due.max(now + rest) } else { due },
        now,
    );
}

/// Makes sure that a tick comes in time for the next reclaim.
#[inline]
pub fn schedule(context: Context) {
    let Some(due) = next_reclaim() else { return };
    let in_time = |state: &mut State| {
        state.ticking
            || state
                .armed
                .as_ref()
                .is_some_and(|(_, armed_for)| *armed_for <= due)
    };
    if !STATE.with(in_time) {
        let now = clock::live();
        if due <= now + HORIZON_MILLIS && may_reclaim(context) {
            arm_for_reclaim(context, due, now);
        }
    }
}

/// Arms the timer afresh.
pub fn review(context: Context) {
    stats::note_role(context);
    note_import_mode(context);
    if let Some((timer, _)) = STATE.with(|state| state.armed.take()) {
        context.stop_timer(timer);
    }
    schedule(context);
    let now = clock::live();
    if follow::has_freed() {
        arm_for_reclaim(context, now, now);
    }
    // Writes count only while ticks follow each other, or a long pause would buy one huge tick.
    if !follow::has_freed() && (next_reclaim().is_none_or(|due| due > now) || !may_reclaim(context))
    {
        STATE.with(|state| state.behind = None);
    }
    let next_chore = match search::is_running() {
        true => Some(Duration::ZERO),
        false => waiting::time_to_next_step().filter(|_| !context.writes_are_paused()),
    };
    if let Some(wait) = next_chore {
        let wait = wait.max(time_until(STATE.with(|state| state.chores_rest_until)));
        arm(context, now + wait.as_micros().div_ceil(1000) as u64, now);
    }
}

pub fn tick(context: Context) {
    let (started, now) = (Instant::now(), clock::live());
    let (chores_rest, reclaim_rest) = STATE.with(|state| {
        (state.armed, state.ticking) = (None, true);
        (state.chores_rest_until, state.reclaim_rests_until)
    });
    note_import_mode(context);
    if time_until(chores_rest).is_zero() {
        do_chores(context, started, now);
    }
    let work = match time_until(reclaim_rest).as_millis() {
        0 => do_reclaim(context, started, now),
        _ => Work::default(),
    };
    STATE.with(|state| state.ticking = false);
    record(context, started.elapsed());
    review(context);
    if work.stream_entries > 0 && !server::timers_wake_clients() {
        // An empty tick turns the event loop, which sends blocked readers their entries.
        arm(context, now, clock::live());
    }
}

fn slice() -> Duration {
    Duration::from_micros(settings::read(|settings| settings.slice_micros))
}

fn do_chores(context: Context, started: Instant, now: u64) {
    let (slice, retries) = (slice(), !context.writes_are_paused());
    // `|` gives each a turn, so that neither starves.
    let step = || (retries && waiting::step(context, now)) | search::step(context);
    if step() {
        while started.elapsed() < slice && step() {}
        let rests_until = Instant::now() + started.elapsed() * CHORE_REST;
        STATE.with(|state| state.chores_rest_until = Some(rests_until));
    }
}

fn do_reclaim(context: Context, started: Instant, now: u64) -> Work {
    let reclaims = may_reclaim(context);
    let (active, share) =
        settings::read(|settings| (settings.active_expire, settings.share_percent));
    let lag = next_due()
        .filter(|_| reclaims)
        .map_or(0, |due| now.saturating_sub(due));
    let turn = STATE
        .with(|state| state.behind.take())
        .map(|(ended, written)| Turn {
            length: started - ended,
            written,
        });
    let budget = Budget::new(slice(), share as u32, lag, turn.unwrap_or_default());
    let keeps_copies = reclaims && status::keeps_copies(context);

    let (mut work, mut steps, mut spent) = (Work::default(), 0, started.elapsed());
    // `|` gives the queue and the index a turn each, so that neither starves.
    while follow::release_freed()
        || (reclaims
            && reclaim::visit_queued(context, now, &mut work)
                | (active && reclaim::visit_due(context, now, &mut work)))
    {
        // A step that removes nothing still counts as a field, so that every tick ends.
        steps += 1;
        work.weight = work.weight.max(budget::weight(steps, 0));
        let before = spent;
        spent = started.elapsed() + work.time_to_copy() * keeps_copies.into();
        if !budget.allows(spent, work.weight) {
            let ended = Instant::now();
            let rests_until = ended + budget.rest_after(spent - before);
            STATE.with(|state| {
                (state.behind, state.reclaim_rests_until) = (Some((ended, 0)), Some(rests_until))
            });
            break;
        }
    }
    work
}

fn record(context: Context, took: Duration) {
    STATS.with(|stats| {
        stats.ticks += 1;
        stats.tick_micros += took.as_micros() as u64;
    });
    // The server records a module's samples whatever its threshold, so the module has to ask.
    let millis = took.as_millis() as u64;
    if millis > 0 && (1..=millis).contains(&status::latency_threshold(context)) {
        context.record_latency(c"xhash-expire", millis);
    }
}
