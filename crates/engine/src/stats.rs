//! The counters of `INFO xhash`.

pub struct Stats {
    pub expired_by_timer: u64,
    pub expired_by_access: u64,
    pub ticks: u64,
    pub tick_micros: u64,
    pub stream_entries: u64,
    pub stream_delays: u64,
    pub stream_lost_fields: u64,
    pub stream_migrated_fields: u64,
    pub xadd_has_failed: bool,
}

impl Stats {
    pub const ZERO: Self = Self {
        expired_by_timer: 0,
        expired_by_access: 0,
        ticks: 0,
        tick_micros: 0,
        stream_entries: 0,
        stream_delays: 0,
        stream_lost_fields: 0,
        stream_migrated_fields: 0,
        xadd_has_failed: false,
    };
}
