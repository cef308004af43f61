//! Hashes whose deadlines the server keeps, so that `expiry-stream` and `key-ttl-follows` miss them.

use anyhow::Result;
use redis::cmd;

use super::node::{FieldExpiry, Node};
use super::sample::{covers, some_keys, times_left};
use super::streams;
use crate::keyspace::key_type::NATIVE_HASH;
use crate::ui::text::quoted;

const EXAMINED: usize = 500;

pub fn check(node: &mut Node) {
    if node.hello.is_primary && node.field_expiry() > FieldExpiry::None {
        node.checking("which hashes have native deadlines", check_node);
    }
}

fn check_node(node: &mut Node) -> Result<()> {
    let mut setting = |name| node.setting(name).unwrap_or_default();
    let (drop_in, names) = (setting("drop-in"), setting("native-names"));
    let (routes, followed) = (setting("expiry-stream"), setting("key-ttl-follows"));
    if (drop_in.is_empty() && names.is_empty()) || (routes.is_empty() && followed.is_empty()) {
        return Ok(());
    }
    let is_covered = |key: &[u8]| {
        let is_routed =
            streams::routes(&routes).any(|(prefix, _)| prefix.is_empty() || covers(prefix, key));
        (is_routed || covers(&followed, key)) && (covers(&drop_in, key) || covers(&names, key))
    };
    for db in node.info.databases() {
        // Redis and Valkey each count the hashes that have native deadlines.
        let counts: String = node.info.get(&format!("db{db}")).unwrap_or_default();
        if counts.contains("subexpiry=0") || counts.contains("volatile_items=0") {
            continue;
        }
        node.select(db)?;
        let mut keys = some_keys(node, NATIVE_HASH)?;
        keys.retain(|key| is_covered(key));
        for key in only_native(node, keys)?.into_iter().take(EXAMINED) {
            let times = times_left(node, NATIVE_HASH, &key)?;
            let has_deadline = times.iter().any(|&left| left >= 0);
            // A client may have given it that deadline just now, and so made it an xhash.
            if has_deadline && !only_native(node, vec![key.clone()])?.is_empty() {
                let problem = format!(
                    "hashes such as {} in database {db} have only native deadlines, which expiry-stream and key-ttl-follows do not see",
                    quoted(&key)
                );
                let way_on = "Run xhash convert 'PREFIX*' --to xhash --all-databases for the prefixes that drop-in shares with those settings. A search index does not see an xhash";
                node.find("native_deadlines", &problem, way_on);
                break;
            }
        }
    }
    Ok(())
}

/// `SCAN` takes an xhash for a hash.
fn only_native(node: &mut Node, keys: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
    let questions = Vec::from_iter(keys.iter().map(|key| cmd("XHTYPE").arg(key).clone()));
    let types: Vec<Option<String>> = node.ask_about_keys(&questions)?;
    let native =
        (keys.into_iter().zip(types)).filter(|(_, found)| found.as_deref() == Some(NATIVE_HASH));
    Ok(native.map(|(key, _)| key).collect())
}
