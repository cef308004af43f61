//! Talking to a standalone server or a whole cluster.

#![allow(dead_code, unused_imports)]

mod connect;
mod connection;
mod node;
mod pace;
mod pipeline;
mod request;
mod resume;
mod servers;
mod slot_ranges;
mod target;

pub use connect::ConnectOptions;
pub use connection::Connection;
pub use request::Request;
pub use resume::is_lost;
pub use servers::Servers;
pub use target::TargetOptions;
