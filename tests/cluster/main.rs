//! Redis Cluster: redirections, slot migration and failover.

mod atomic_migration;
mod routing;
mod several_sets;
mod slots;
