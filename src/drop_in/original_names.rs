//! Which hash and set commands the server was built with, whatever `rename-command` has done to them since.
//!
//! The server keeps a table of those names. From 7.0 it aborts if a module registers one of them.

use crate::state::state;
use server_api::Server;
use xhash_commands::{Family, parse};

/// Answers for a command that not every server has.
pub fn was_built_with(server: &mut Server, family: Family, name: &str) -> bool {
    // ACL rules go by the original names.
    let listed = server.call(c"ACL", &[b"CAT", family.name().as_bytes()]);
    if let Some(names) = listed.as_ref().and_then(|listed| listed.elements()) {
        return names.iter().any(|it| it.bytes() == Some(name.as_bytes()));
    }
    // `ACL` is renamed too, so the version has to tell.
    let version = server.info(c"server", c"redis_version");
    let parts = version
        .iter()
        .flat_map(|it| it.bytes().split(|&byte| byte == b'.'));
    let version: &[i64] = &Vec::from_iter(parts.map_while(parse::integer));
    let has_hexpire = state(server.lock()).server.features.get().has_field_expiry;
    match name {
        "hrandfield" | "smismember" => version >= &[6, 2],
        "sintercard" => version >= &[7],
        "sunioncard" | "sdiffcard" => version >= &[8, 10],
        _ if family == Family::Set => version >= &[8, 12],
        // Of the servers with field expiry, only Redis 7.4 is sure to lack these. Valkey says 7.2.
        "hsetex" | "hgetex" | "hgetdel" => has_hexpire && !version.starts_with(&[7, 4]),
        _ => has_hexpire,
    }
}
