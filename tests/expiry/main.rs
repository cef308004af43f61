//! An expired field is hidden at once, and reclaimed soon after without holding up the server.

mod expired_fields;
mod index;
mod key_commands;
mod mass_expiry;
mod monitoring;
mod pauses;
mod reclaim;
mod ticks;
mod walks;
