//! The `xhash` tool against real servers. The tests are one program, to save linking time.

mod connecting;
mod convert;
mod doctor;
mod drop_in;
mod export;
mod flatten;
mod followed_ttl;
mod generated;
mod headroom;
mod import;
mod inspect;
mod interrupting;
mod manual;
mod migrate;
mod orphans;
mod pace;
mod plan;
mod reports;
mod resuming;
mod sentinel;
mod support;
mod sync;
mod tls;
mod upgrading;
mod usage;
mod watch;
