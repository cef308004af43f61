//! When background work runs, and for how long.
//!
//! A server timer is armed only for work that is due soon. The server's cron reviews that a few
//! times a second, which also covers what sends no word: a promotion, the end of a pause, a load,
//! a free on another thread, a step of the clock.

use super::follow::{self, INDEX};
use super::{reclaim, search};
use crate::server::{Context, Global, Timer, clock};
use crate::settings;
use crate::stats::{self, STATS};
use std::time::{Duration, Instant};
use xhash_commands::parse;

/// Work further off than this waits for a later review; the slowest cron runs once a second.
const HORIZON_MILLIS: u64 = 2000;
/// A search rests this long between slices, which keeps it to about a quarter of the thread.
const SEARCH_REST_MILLIS: u64 = 3;
/// At this lag the timer takes its full share.
const FULL_SHARE_LAG_MILLIS: u64 = 100;

struct State {
    /// The pending timer, and when it fires.
    armed: Option<(Timer, u64)>,
    ticking: bool,
    /// When the last tick ran out of time, and how long clients had run before it.
    behind: Option<(Instant, Duration)>,
    /// The server's `latency-monitor-threshold`, and when it was read.
    latency_threshold: Option<(u64, Instant)>,
}

static STATE: Global<State> = Global::new(State {
    armed: None,
    ticking: false,
    behind: None,
    latency_threshold: None,
});

fn may_reclaim(context: Context) -> bool {
    context.is_primary() && !context.writes_are_paused()
}

/// The first millisecond in which there is something to reclaim.
fn next_reclaim() -> Option<u64> {
    if reclaim::has_queued() {
        return Some(0);
    }
    let active = settings::read(|settings| settings.active_expire);
    INDEX
        .with(|index| index.earliest().millis())
        .filter(|_| active)
        .map(|deadline| deadline + 1)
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
            arm(context, due, now);
        }
    }
}

/// Arms the timer afresh.
pub fn review(context: Context) {
    stats::note_role(context);
    if let Some((timer, _)) = STATE.with(|state| state.armed.take()) {
        context.stop_timer(timer);
    }
    schedule(context);
    let now = clock::live();
    if follow::has_freed() {
        arm(context, now, now);
    } else if search::is_running() {
        arm(context, now + SEARCH_REST_MILLIS, now);
    }
}

/// One slice, unless the timer is falling behind busy clients. Then it takes time in proportion to
/// theirs, more as the lag grows, so the backlog is bounded and their wait grows by a bounded factor.
fn budget(clients_ran: Duration, now: u64) -> Duration {
    let (slice, share) = settings::read(|settings| (settings.slice_micros, settings.share_percent));
    let lag = next_reclaim().map_or(0, |due| now.saturating_sub(due));
    let share = (share * lag.min(FULL_SHARE_LAG_MILLIS) / FULL_SHARE_LAG_MILLIS) as u32;
    Duration::from_micros(slice).max(clients_ran * share / (100 - share))
}

pub fn tick(context: Context) {
    let (started, now) = (Instant::now(), clock::live());
    let behind = STATE.with(|state| {
        (state.armed, state.ticking) = (None, true);
        state.behind.take()
    });
    let gap = behind.map_or(Duration::ZERO, |(ended, _)| started - ended);
    // The shorter of two gaps, so that one slow command does not buy a long tick.
    let budget = budget(
        behind.map_or(Duration::ZERO, |(_, earlier)| earlier.min(gap)),
        now,
    );

    let reclaims = may_reclaim(context);
    let active = reclaims && settings::read(|settings| settings.active_expire);
    // `|` gives the queue, the index and the search a turn each, so that none starves.
    let step = || {
        follow::release_freed()
            || (reclaims && reclaim::visit_queued(context, now))
                | (active && reclaim::visit_due(context, now))
                | search::step(context)
    };
    let mut unfinished = true;
    while unfinished && started.elapsed() < budget {
        unfinished = step();
    }

    let ended = Instant::now();
    STATE.with(|state| (state.ticking, state.behind) = (false, unfinished.then_some((ended, gap))));
    record(context, ended - started);
    review(context);
}

fn record(context: Context, took: Duration) {
    STATS.with(|stats| {
        stats.ticks += 1;
        stats.tick_micros += took.as_micros() as u64;
    });
    let millis = took.as_millis() as u64;
    if millis > 0 && (1..=millis).contains(&latency_threshold(context)) {
        context.record_latency(c"xhash-expire", millis);
    }
}

/// The server records a module's samples whatever its threshold, so the module has to ask.
fn latency_threshold(context: Context) -> u64 {
    let known = STATE.with(|state| state.latency_threshold);
    if let Some((threshold, _)) =
        known.filter(|(_, read)| read.elapsed() < Duration::from_millis(100))
    {
        return threshold;
    }
    let reply = context.call(c"CONFIG", &[b"GET", b"latency-monitor-threshold"]);
    let threshold =
        reply.and_then(|reply| reply.element(1, |value| parse::integer(value.bytes()?)));
    let threshold = threshold.map_or(0, i64::unsigned_abs);
    STATE.with(|state| state.latency_threshold = Some((threshold, Instant::now())));
    threshold
}
