//! Talking to a standalone server, a Sentinel group or a whole cluster.

mod advice;
mod connect;
mod connection;
mod node;
mod options;
mod pace;
mod pipeline;
mod rediscover;
mod request;
mod resume;
mod sentinel;
mod servers;
mod slot_ranges;
mod socket;
mod target;
mod tls;

pub use connect::Connector;
pub use connection::{Connection, Refused};
pub use options::ConnectOptions;
pub use request::Request;
pub use resume::is_lost;
pub use servers::Servers;
pub use socket::Address;
pub use target::TargetOptions;
