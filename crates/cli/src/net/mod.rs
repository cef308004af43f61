//! Talking to a standalone server or a whole cluster.

mod connect;
mod node;
mod pipeline;
mod request;
mod servers;
mod slot_ranges;

pub use connect::ConnectOptions;
pub use request::Request;
pub use servers::Servers;
