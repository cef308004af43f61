//! Talking to one server or a whole cluster.

mod connect;
mod request;
mod scan;
mod servers;
mod slots;

pub use connect::ConnectOptions;
pub(crate) use request::script;
pub use request::{Request, Script};
pub use scan::scan;
pub use servers::Servers;
pub use slots::{SLOTS, slot_of};
