//! The settings that the engine goes by. redis.conf.example explains each.

use crate::routes::Routes;

pub struct Settings {
    pub active_expire: bool,
    pub slice_micros: u64,
    /// At most 99.
    pub share_percent: u32,
    /// One bit for each of `CHANNEL_FLAGS`.
    pub field_channels: u8,
    pub routes: Routes,
    pub stream_maxlen: u64,
    pub in_cluster: bool,
}

impl Settings {
    pub const DEFAULT: Self = Self {
        active_expire: true,
        slice_micros: 1000,
        share_percent: 75,
        field_channels: 0,
        routes: Routes::NONE,
        stream_maxlen: 0,
        in_cluster: false,
    };
}
