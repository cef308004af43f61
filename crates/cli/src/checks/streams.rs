//! The keys of expiry streams.

use std::collections::BTreeSet;

use anyhow::Result;
use redis::cmd;
use xhash_slots::least_tag;

use super::node::Node;
use crate::ui::text::quoted;

/// Those that hold something else.
pub fn check(node: &mut Node) {
    for (db, key, kind) in existing(node).iter().filter(|found| found.2 != "stream") {
        let problem = format!(
            "the expiry stream {} in database {db} is a {kind}, so expired fields wait",
            quoted(key)
        );
        let way_on = "Rename that key, or give the stream another name";
        node.find("stream_type", &problem, way_on);
    }
}

/// Those that will outlast the module.
pub fn check_left(node: &mut Node) {
    let mut streams = existing(node);
    streams.retain(|found| found.2 == "stream");
    if let Some((db, key, _)) = streams.first() {
        let problem = format!(
            "it holds {} expiry streams, such as {} in database {db}",
            streams.len(),
            quoted(key)
        );
        let way_on =
            "Let the workers finish them and stop before you clear expiry-stream. Then delete them";
        node.find("stream_left", &problem, way_on);
    }
}

/// Each prefix of `expiry-stream`, and its stream.
pub fn routes(setting: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    setting.split(|&byte| byte == b',').filter_map(|route| {
        let at = route.iter().position(|&byte| byte == b'=')?;
        Some((&route[..at], &route[at + 1..]))
    })
}

/// A database, a key and its type.
type Found = (u32, Vec<u8>, String);

fn existing(node: &mut Node) -> Vec<Found> {
    (node.checking("its expiry streams", look_up)).unwrap_or_default()
}

fn in_slot(stream: &[u8], slot: usize) -> Vec<u8> {
    [stream, format!(":{{{}}}", least_tag(slot)).as_bytes()].concat()
}

fn look_up(node: &mut Node) -> Result<Vec<Found>> {
    let setting = node.setting("expiry-stream").unwrap_or_default();
    let streams: BTreeSet<_> = routes(&setting).map(|(_, stream)| stream).collect();
    let keys: Vec<Vec<u8>> = match node.hello.is_cluster {
        true => (streams.iter())
            .flat_map(|stream| node.slots.iter().map(|&slot| in_slot(stream, slot)))
            .collect(),
        false => streams.into_iter().map(Vec::from).collect(),
    };
    if node.is_replica() || keys.is_empty() {
        return Ok(Vec::new());
    }
    let questions = Vec::from_iter(keys.iter().map(|key| cmd("TYPE").arg(key).clone()));
    let mut found = Vec::new();
    for db in node.info.databases() {
        node.select(db)?;
        let kinds: Vec<Option<String>> = node.ask_about_keys(&questions)?;
        for (key, kind) in keys.iter().zip(kinds) {
            let kind = kind.filter(|kind| kind != "none");
            found.extend(kind.map(|kind| (db, key.clone(), kind)));
        }
    }
    Ok(found)
}
