//! Reclaiming dead fields that no command writes over.

pub mod follow;
pub mod reclaim;
pub mod search;
pub mod stream;
pub mod timer;
