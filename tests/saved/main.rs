//! Saved data on real servers: what earlier versions wrote loads, and what is damaged is refused.

mod damage;
mod fixtures;
mod payload;
