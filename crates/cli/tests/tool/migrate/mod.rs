//! `xhash migrate`.

mod across_slots;
mod copying;
mod ledger;
mod live;
mod parents;
mod refusals;
mod reruns;
