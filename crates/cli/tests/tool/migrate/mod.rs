//! `xhash migrate`.

mod across_slots;
mod copying;
mod live;
mod parents;
mod refusals;
mod reruns;
