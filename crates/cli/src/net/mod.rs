//! Talking to a standalone server, a Sentinel group or a whole cluster.
//!
//! From the bottom up: `socket`, `connection`, `connect`, `node`, `servers`, `discover`, `pipeline`,
//! `replicas` and `resume`. Each uses only those before it.

mod advice;
mod connect;
mod connection;
mod discover;
mod error;
mod info;
mod node;
mod options;
mod pace;
mod passwords;
mod pipeline;
mod replicas;
mod request;
mod resume;
mod sentinel;
mod servers;
mod slot_ranges;
mod socket;
mod target;
mod tls;

pub use connect::{Connector, Hello};
pub use connection::Connection;
pub use error::{Lost, Refused, has_code, is_lost, is_refusal, keep_trying, unless_lost};
pub use info::Info;
pub use options::ConnectOptions;
pub use passwords::{hide_passwords, without_passwords};
pub use request::Request;
pub use servers::Servers;
pub use socket::Address;
pub use target::TargetOptions;
