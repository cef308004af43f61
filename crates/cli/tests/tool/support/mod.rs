//! What the tests share.

mod acl;
mod data;
mod held;
mod run;
mod sets;
mod site;

pub use acl::documented_acl;
pub use data::{FAR, field, load_codes};
pub use held::{HeldMigration, feed};
pub use run::{Run, import, plain, process, signal, spawn, xhash};
pub use sets::load_sets;
pub use site::{Site, each_cluster, each_site, each_site_with};
