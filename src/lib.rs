//! The xhash module: hash fields that expire, for stock Redis and Valkey.
//!
//! `server` wraps the module API and holds all the unsafe code. The rest is what xhash does with
//! it: `dispatch` runs a command, `commit` publishes what changed, and `expiry` reclaims.

#![deny(unsafe_code)]

mod commit;
mod convert;
mod dispatch;
mod expiry;
mod native;
mod notify;
mod renamed;
#[allow(unsafe_code)]
mod server;
mod settings;
mod stats;
