//! A safe wrapper of the module API of Redis 6.0.10 and later, and of Valkey. It uses only the raw
//! bindings of the `redis-module` crate, whose own wrappers allocate on each call and abort on 6.x.
//!
//! Three handles say what a callback may do, and each includes the one before:
//!
//! | Handle | Proves | Allows |
//! | --- | --- | --- |
//! | [`Lock`] | This thread holds the server's lock | Reaching [`Locked`] state |
//! | [`Context`] | A callback's context is alive | Replies, replication, timers, questions |
//! | `&mut` [`Server`] | No key is open | Opening a key, calling a command, sending an event |
//!
//! Whatever can run other code, and so free or move a value, needs `&mut Server`. An open key borrows
//! that, so the compiler rules out a use of its value after a free.

/// An API function that every supported server has.
macro_rules! api {
    ($name:ident) => {
        optional_api!($name).expect(concat!("the server lacks ", stringify!($name)))
    };
}

/// An API function, or `None` on a server without it. The pointers are written once, at load.
macro_rules! optional_api {
    ($name:ident) => {{ redis_module::raw::$name }};
}

/// Calls an API function that returns a status, and reports a failure.
macro_rules! checked {
    ($name:ident($($argument:expr),* $(,)?)) => {
        $crate::log::check(api!($name)($($argument),*), stringify!($name))
    };
}

mod allocator;
mod block;
mod call;
mod capabilities;
mod command;
mod config;
mod context;
mod data_type;
mod events;
mod filter;
mod info;
mod key;
mod load;
mod lock;
pub mod log;
mod native_key;
mod notify;
mod old_resp3;
mod old_rights;
mod options;
mod replicate;
mod reply;
mod scan;
mod soon;
mod stream;
mod string;
mod text;
pub mod time;
mod trial_user;
mod user;
mod value_io;

pub use allocator::ServerAllocator;
pub use block::{Resume, Waiter};
pub use call::{Answer, Called};
pub use capabilities::Capabilities;
pub use command::{Argument, ArgumentKind, Description, KeyAccess, Keys, MAX_COMMANDS};
pub use config::Setting;
pub use context::{Context, Loader, Server};
pub use data_type::{DataType, LeftKey, Pointer, Relocate, TypeHandle, Unlink};
pub use events::{Event, Listener};
pub use filter::{Call, Filter, FilterHandle};
pub use info::Report;
pub use key::{OtherType, ReadKey, Touch, WriteKey};
pub use load::{Module, load};
pub use lock::{Lock, Locked};
pub use native_key::{KeyType, Usage};
pub use notify::EventClass;
pub use options::ModuleOption;
pub use replicate::Replicator;
pub use reply::Client;
pub use scan::{Scan, ScannedKey};
pub use string::{Arguments, Literal, OwnedStr, Str};
pub use text::{collate, parse_as_c, parse_as_server};
pub use user::User;
pub use value_io::{Digest, Load, Rewrite, Save};

/// The API's status codes.
const OK: std::ffi::c_int = 0;
const FAILED: std::ffi::c_int = 1;
