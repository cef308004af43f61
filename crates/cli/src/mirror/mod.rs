//! What `sync` and `diff` share: comparing the hashes and sets of two deployments.

mod compare;
mod pair;
mod patch;
mod walk;

pub use compare::Found;
pub use pair::{Options, Pair, Side};
pub use patch::{Cause, KeyState, Patch};
pub use walk::Walk;
