//! Keyspace events, field events, `WATCH` and client-side caching.

mod field_events;
mod observers;
