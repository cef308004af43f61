//! The commands of xhash, with no server behind them.
//!
//! A caller looks a command up in [`COMMANDS`] and gives its handler a [`View`] of the hash, for a
//! read, or a [`Key`], for a write. The handler parses, applies and replies. What a write did is
//! recorded in a [`Change`], which the caller replicates and announces.
//!
//! A set is a hash with empty values. A command over several sets is given [`Sets`] instead.

#![forbid(unsafe_code)]

mod change;
mod clock;
mod command;
mod document;
mod effects;
mod error;
pub mod glob;
mod handlers;
mod key;
pub mod needs;
pub mod parse;
mod reply;
mod request;
mod sets;
pub mod syntax;
mod table;
mod time;
mod view;

pub use change::{Change, Event, Reclaimed};
pub use clock::Clock;
pub use command::{Access, Command, FoundOn, Handler, Keys, Reads, Twin};
pub use effects::{Emit, MAX_BYTES, MAX_WORDS, Step, encode_fields, encode_whole, in_plain_runs};
pub use error::{Error, WrongType};
pub use handlers::object::only_leaf;
pub use handlers::random::restart_sampling;
pub use handlers::scan::is_own_cursor;
pub use handlers::setex::Conditions;
pub use key::{Key, Reclaim, Writing};
pub use reply::{Discard, Reply, Value};
pub use request::{Dialect, Family, Request};
pub use sets::{Find, Member, Sets};
pub use table::COMMANDS;
pub use view::{Reading, View};
pub use xhash_long_double::LongDouble;
pub use xhash_object::is_empty_container;

use key::{Expiry, Update};

/// The names of the tool's ledgers start with this. `default-ttl` leaves them alone.
pub const LEDGER_PREFIX: &str = "xhash:migrate-ledger";
