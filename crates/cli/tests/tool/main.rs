//! The `xhash` tool against real servers. One test program, because each costs a link.

mod connecting;
mod convert;
mod export;
mod import;
mod inspect;
mod migrate;
mod migrate_cluster;
mod migrate_live;
mod orphans;
mod support;
