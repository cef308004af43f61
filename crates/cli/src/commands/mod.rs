//! One module for each command of the tool.

pub mod convert;
pub mod diff;
pub mod doctor;
pub mod export;
pub mod flatten;
pub mod generate;
pub mod import;
pub mod inspect;
pub mod migrate;
pub mod orphans;
pub mod plan;
pub mod sync;
pub mod watch;
