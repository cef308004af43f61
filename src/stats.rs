//! The counters and gauges of `INFO xhash`.

use crate::expiry::{follow, waiting};
use crate::server::{Context, Global, clock, log};
use std::ffi::CStr;

/// What led to a field's reclaim.
#[derive(Clone, Copy)]
pub enum Cause {
    Timer,
    /// A write touched it, or a read met it and queued the key.
    Access,
}

pub struct Stats {
    expired_by_timer: u64,
    expired_by_access: u64,
    pub ticks: u64,
    pub tick_micros: u64,
    pub stream_entries: u64,
    pub stream_delays: u64,
    pub stream_lost_fields: u64,
    pub stream_migrated_fields: u64,
    pub xadd_has_failed: bool,
    /// As of the server's last cron run or RDB load.
    pub is_primary: bool,
}

pub static STATS: Global<Stats> = Global::new(Stats {
    expired_by_timer: 0,
    expired_by_access: 0,
    ticks: 0,
    tick_micros: 0,
    stream_entries: 0,
    stream_delays: 0,
    stream_lost_fields: 0,
    stream_migrated_fields: 0,
    xadd_has_failed: false,
    is_primary: false,
});

pub fn note_role(context: Context) {
    STATS.with(|stats| stats.is_primary = context.is_primary());
}

pub fn count_expired(cause: Cause, fields: usize) {
    STATS.with(|stats| match cause {
        Cause::Timer => stats.expired_by_timer += fields as u64,
        Cause::Access => stats.expired_by_access += fields as u64,
    });
}

pub fn report() -> Vec<(&'static CStr, u64)> {
    STATS.with(|stats| {
        // A replica reclaims nothing, so nothing is overdue there.
        let now = if stats.is_primary { clock::live() } else { 0 };
        let waiting_since = waiting::earliest();
        follow::INDEX.with(|index| {
            let lag = (index.earliest().min(waiting_since))
                .millis()
                .map_or(0, |due| now.saturating_sub(due));
            vec![
                (c"indexed_keys", index.len() as u64),
                (c"index_bytes", index.memory() as u64),
                (c"shared_names", xhash_store::shared_name_count() as u64),
                (
                    c"expired_fields",
                    stats.expired_by_timer + stats.expired_by_access,
                ),
                (c"expired_by_timer", stats.expired_by_timer),
                (c"expired_by_access", stats.expired_by_access),
                (c"expire_backlog_keys", index.count_due(now) as u64),
                (c"expire_lag_ms", lag),
                (c"expire_waiting_keys", index.waiting() as u64),
                (c"expire_ticks", stats.ticks),
                (c"expire_time_us", stats.tick_micros),
                (c"stream_entries", stats.stream_entries),
                (c"stream_delays", stats.stream_delays),
                (c"stream_lost_fields", stats.stream_lost_fields),
                (c"stream_migrated_fields", stats.stream_migrated_fields),
                (c"failed_calls", log::failure_count()),
            ]
        })
    })
}
