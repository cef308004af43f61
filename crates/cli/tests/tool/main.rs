//! The `xhash` tool against real servers. The tests are one program, to save linking time.

mod connecting;
mod convert;
mod drop_in;
mod export;
mod import;
mod inspect;
mod manual;
mod migrate;
mod orphans;
mod reports;
mod support;
mod tls;
mod usage;
