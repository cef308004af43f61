//! Nothing lost and nothing revived when data passes between nodes, or through a crash.

mod atomic_migration;
mod audit;
mod cluster;
mod crash;
mod failover;
mod load;
mod resync;
mod router;
mod slots;

use xhash_testkit::{Builder, Version};

/// A server that appends the expired fields of `user:` keys to the stream `expired`.
fn logging(version: &'static Version) -> Builder {
    version.server().module_args("expiry-stream user:=expired")
}
