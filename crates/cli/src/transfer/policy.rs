//! The options that `lua/lib/transfer.lua` follows.

use super::snapshot::Sources;
use crate::net::{Request, Servers};

/// A key that moves to another node of a cluster is sent with the time that it has left, so it
/// arrives with a slightly different expiry. Up to this much does not count as a change.
const DRIFT_MS: u64 = 100;

#[derive(clap::Args, Clone, Copy)]
pub struct Deletions {
    /// Delete each source once it has been copied, unless it has changed since
    #[arg(long)]
    pub delete_source: bool,
    /// Also delete sources that were not copied because their target already had another value or deadline
    #[arg(long, requires = "delete_source")]
    delete_superseded: bool,
    /// Also delete sources whose copy has been deleted since an earlier run, though no copy is then left
    #[arg(long, requires = "delete_source")]
    delete_spent: bool,
}

pub struct Policy {
    pub sources: Sources,
    pub dry_run: bool,
    pub deletions: Deletions,
    pub allow_parent_ttl: bool,
}

impl Policy {
    pub(super) fn add_to(&self, request: Request, servers: &Servers, may_grow: bool) -> Request {
        (self.sources.add_to(request))
            .arg("dry_run", self.dry_run)
            .arg("delete_source", self.deletions.delete_source)
            .arg("delete_superseded", self.deletions.delete_superseded)
            .arg("delete_spent", self.deletions.delete_spent)
            .arg("allow_parent_ttl", self.allow_parent_ttl)
            .arg("drift", if servers.is_cluster { DRIFT_MS } else { 0 })
            .arg("may_grow", may_grow)
    }
}
