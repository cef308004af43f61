//! The commands of xhash, with no server behind them.
//!
//! A host looks a command up in [`COMMANDS`], wraps what the key holds in a [`Key`], and calls
//! [`Command::run`]. The handler parses, applies and replies. What it changed comes back as a
//! [`Change`], from which the host replicates, notifies and files the key in the index.

#![forbid(unsafe_code)]

mod change;
mod effects;
mod error;
pub mod glob;
mod handlers;
mod key;
pub mod parse;
mod reply;
pub mod syntax;
mod table;
mod time;

pub use change::{Change, Event, Expired};
pub use effects::{Emit, MAX_BYTES, MAX_WORDS, encode_hash};
pub use error::Error;
pub use handlers::random::restart_sampling;
pub use key::{Clock, Expiry, Key, Reclaim, Stored, Update};
pub use reply::{Discard, Reply, Value};
pub use table::{Access, COMMANDS, Command, Request};
pub use xhash_long_double::LongDouble;
