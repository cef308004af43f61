//! The options that `lua/lib/migration.lua` follows.

use crate::net::Request;

pub struct Policy {
    pub dry_run: bool,
    pub has_native_expiry: bool,
    pub delete_source: bool,
    pub delete_superseded: bool,
    pub convert_parents: bool,
    pub allow_parent_ttl: bool,
}

impl Policy {
    pub fn add_to(&self, request: Request) -> Request {
        request
            .arg("dry_run", self.dry_run)
            .arg("has_native_expiry", self.has_native_expiry)
            .arg("delete_source", self.delete_source)
            .arg("delete_superseded", self.delete_superseded)
            .arg("convert_parents", self.convert_parents)
            .arg("allow_parent_ttl", self.allow_parent_ttl)
    }
}
