//! A look at some keys of a database, and at their deadlines.

use anyhow::Result;
use redis::cmd;

use super::node::Node;
use crate::keyspace::key_type::is_set;
use crate::keyspace::walk::first_keys;

/// A search for one type looks at about this many keys of each database.
const LOOKED_AT: usize = 5000;

/// Whether a list of prefixes covers a key. Only `*` covers the empty one.
pub fn covers(setting: &[u8], key: &[u8]) -> bool {
    let mut items = setting.split(|&byte| byte == b',');
    items.any(|item| item == b"*" || !item.is_empty() && key.starts_with(item))
}

/// Some keys of the selected database that have this type.
pub fn some_keys(node: &mut Node, key_type: &str) -> Result<Vec<Vec<u8>>> {
    first_keys(|scan| node.ask(scan), key_type, LOOKED_AT)
}

/// As `XHPTTL` gives them, for the first page of a large key.
pub fn times_left(node: &mut Node, key_type: &str, key: &[u8]) -> Result<Vec<i64>> {
    let (scan, option, time_left, list) = match is_set(key_type) {
        true => ("XSSCAN", None, "XSPTTL", "MEMBERS"),
        false => ("XHSCAN", Some("NOVALUES"), "XHPTTL", "FIELDS"),
    };
    let page = node.ask_about_key(cmd(scan).arg((key, 0, option)))?;
    let (_, fields): (u64, Vec<Vec<u8>>) = page.unwrap_or_default();
    if fields.is_empty() {
        return Ok(Vec::new());
    }
    let times = node.ask_about_key(cmd(time_left).arg((key, list, fields.len(), fields)))?;
    Ok(times.unwrap_or_default())
}
