//! What xhash has beyond the native hash: conditional writes, caps, the expiry stream, field events
//! and figures for operators.

mod field_events;
mod mirror;
mod recipes;
mod stream;
mod stream_obstacles;
mod support;
mod visibility;
mod writes;
