//! The only code that calls the module API.
//!
//! Features are detected by asking for the function, never by version number.

/// An API function that every supported server has.
macro_rules! api {
    ($name:ident) => {
        optional_api!($name).expect(concat!("the server lacks ", stringify!($name)))
    };
}

/// Calls an API function that returns a status, and reports a failure.
macro_rules! checked {
    ($name:ident($($argument:expr),* $(,)?)) => {
        $crate::server::log::check(api!($name)($($argument),*), stringify!($name))
    };
}

/// An API function, or `None` on a server without it. The pointers are written once, at load.
macro_rules! optional_api {
    ($name:ident) => {{ redis_module::raw::$name }};
}

/// Whether the server has an API function.
macro_rules! has_api {
    ($name:ident) => {
        // SAFETY: the pointers are written once, at load, before anything reads them.
        unsafe { optional_api!($name) }.is_some()
    };
}

mod allocator;
mod arguments;
mod call;
pub mod clock;
pub mod cluster;
mod config;
mod context;
mod data_type;
mod events;
mod extensions;
pub mod filter;
mod global;
mod info;
mod key;
mod load;
pub mod log;
mod native_key;
mod propagate;
mod register;
mod reply;
mod scan;
pub mod status;
mod string;
mod twins;
mod user;

pub use call::{Answer, has_command};
pub use context::{Context, Timer};
pub use events::has_key_events;
pub use global::{Global, on_main_thread};
pub use key::{Mode, OpenKey};
pub use propagate::{Arguments, replicates_in_order, timers_wake_clients};
pub use reply::Client;
pub use scan::Scan;
pub use string::{OwnedStr, Str};
pub use twins::is_placeholder;
pub use user::User;

/// The API's success code.
const OK: std::ffi::c_int = 0;
const FAILED: std::ffi::c_int = 1;
