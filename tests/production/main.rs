//! Servers set up as production sets them up: with an AOF, replicas, renamed commands, output limits
//! and a configuration that is rewritten.

mod allocator;
mod config_rewrite;
mod large_replies;
mod renamed;
mod replay;
mod support;
mod ticks;
mod waiting;
mod walks;
