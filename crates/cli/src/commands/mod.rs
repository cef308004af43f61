//! One module for each command of the tool.

pub mod convert;
pub mod export;
pub mod import;
pub mod inspect;
pub mod migrate;
pub mod orphans;
