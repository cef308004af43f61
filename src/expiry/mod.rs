//! Reclaiming dead fields that no command writes over.

mod budget;
pub mod follow;
pub mod reclaim;
pub mod search;
pub mod stream;
pub mod timer;
pub mod waiting;
