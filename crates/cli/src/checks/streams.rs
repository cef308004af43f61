//! Expiry streams whose key holds something else.

use std::collections::BTreeSet;

use anyhow::Result;
use redis::cmd;
use xhash_slots::least_tag;

use super::node::Node;
use crate::text::quoted;

pub fn check(nodes: &mut [Node]) {
    for node in nodes.iter_mut().filter(|node| !node.is_replica) {
        let routes = node.setting("expiry-stream").unwrap_or_default();
        let streams: BTreeSet<_> = (routes.split(|&byte| byte == b','))
            .filter_map(|route| route.split(|&byte| byte == b'=').nth(1))
            .collect();
        let keys: Vec<Vec<u8>> = match node.is_in_cluster {
            true => (streams.iter())
                .flat_map(|stream| node.slots.iter().map(|&slot| in_slot(stream, slot)))
                .collect(),
            false => streams.into_iter().map(Vec::from).collect(),
        };
        if !keys.is_empty() {
            let result = check_keys(node, &keys);
            node.checked("its expiry streams", result);
        }
    }
}

fn in_slot(stream: &[u8], slot: usize) -> Vec<u8> {
    [stream, format!(":{{{}}}", least_tag(slot)).as_bytes()].concat()
}

fn check_keys(node: &mut Node, keys: &[Vec<u8>]) -> Result<()> {
    let questions: Vec<_> = keys
        .iter()
        .map(|key| cmd("TYPE").arg(key).clone())
        .collect();
    for db in node.databases() {
        node.select(db)?;
        let kinds: Vec<Option<String>> = node.ask_about_keys(&questions)?;
        for (key, kind) in keys.iter().zip(kinds) {
            if let Some(kind) = kind.filter(|kind| kind != "stream" && kind != "none") {
                let problem = format!(
                    "the expiry stream {} in database {db} is a {kind}, so expired fields wait",
                    quoted(key)
                );
                node.find("stream_type", problem, "Delete or rename that key");
            }
        }
    }
    Ok(())
}
