//! What the tests share.

mod data;
mod run;
mod site;

pub use data::{FAR, field, load_codes};
pub use run::{Run, import, plain, process, spawn, xhash};
pub use site::{Site, each_cluster, each_site};
