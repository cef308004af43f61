//! `volatile-*` policies, which evict only keys with a TTL and so pass over most xhashes and xsets.

use anyhow::Result;
use redis::cmd;

use super::finding::Finding;
use super::node::Node;
use super::sample::{covers, some_keys, times_left};
use crate::keyspace::key_type::{XHASH, XSET};
use crate::ui::text::quoted;

/// The most keys of one type that are examined in each database.
const EXAMINED: usize = 100;

const WAY_ON: &str = "Name the keys' prefixes in key-ttl-follows, or, if every key may be lost, choose an allkeys-* policy";

/// What a search for such keys came upon.
#[derive(Default)]
struct Sample {
    /// One that is not covered and has no TTL, though all its fields expire.
    stranded: Option<(&'static str, Vec<u8>)>,
    has_key_ttls: bool,
}

/// Goes by the settings alone, and so reads no key. Flat keys that the server can evict must not
/// become fields that it cannot, so it is a danger if xhashes that start as `parents` are left out.
pub fn check_settings(node: &mut Node, parents: Option<&[u8]>) {
    let Some((policy, prefixes)) = volatile_policy(node) else {
        return;
    };
    let start = parents.unwrap_or_default();
    let mut each = prefixes.split(|&byte| byte == b',');
    let may_cover = covers(&prefixes, start) || each.any(|prefix| prefix.starts_with(start));
    if prefixes.is_empty() || !may_cover {
        find_no_setting(node, &policy).is_danger = parents.is_some();
    }
}

/// Also looks at some xhashes: the setting may miss them, or their clients may give them TTLs.
pub fn check_keys(node: &mut Node) {
    let Some((policy, prefixes)) = volatile_policy(node) else {
        return;
    };
    let sample = node.checking("which xhashes can be evicted", |it| sample(it, &prefixes));
    let sample = sample.unwrap_or_default();
    if let Some((kind, key)) = sample.stranded {
        let (kind, key) = (if kind == XSET { "xsets" } else { "xhashes" }, quoted(&key));
        let problem = format!(
            "maxmemory-policy {policy} cannot evict {kind} such as {key}, whose key has no TTL"
        );
        node.find("eviction", &problem, WAY_ON);
    } else if prefixes.is_empty() && !sample.has_key_ttls {
        find_no_setting(node, &policy);
    }
}

fn find_no_setting<'n>(node: &'n mut Node, policy: &str) -> &'n mut Finding {
    let problem = format!("maxmemory-policy {policy} cannot evict an xhash whose key has no TTL");
    node.find("eviction", &problem, WAY_ON)
}

/// The policy and the value of `key-ttl-follows`, if the node evicts only keys with a TTL.
fn volatile_policy(node: &mut Node) -> Option<(String, Vec<u8>)> {
    let policy: String = node.info.get("maxmemory_policy")?;
    if !policy.starts_with("volatile-") || node.info.get::<u64>("maxmemory")? == 0 {
        return None;
    }
    match node.hello.has_module() {
        true => Some((policy, node.setting("key-ttl-follows")?)),
        false => Some((policy, Vec::new())),
    }
}

fn sample(node: &mut Node, prefixes: &[u8]) -> Result<Sample> {
    let mut sample = Sample::default();
    if !node.hello.has_module() {
        return Ok(sample);
    }
    if node.is_replica() && node.hello.is_cluster {
        node.ask::<()>(&cmd("READONLY"))?;
    }
    // Earlier versions of the module have no sets, and a server may refuse a type that it lacks.
    let kinds: &[_] = match node.info.count("xhash_sets") {
        0 => &[XHASH],
        _ => &[XHASH, XSET],
    };
    let databases = node.info.databases().into_iter();
    for (db, kind) in databases.flat_map(|db| kinds.iter().map(move |&kind| (db, kind))) {
        node.select(db)?;
        let keys = some_keys(node, kind)?.into_iter();
        for key in keys.filter(|key| !covers(prefixes, key)).take(EXAMINED) {
            match node.ask_about_key(cmd("PTTL").arg(&key))? {
                Some(0..) => sample.has_key_ttls = true,
                Some(-1i64) if all_fields_expire(node, kind, &key)? => {
                    sample.stranded = Some((kind, key));
                    return Ok(sample);
                }
                _ => {}
            }
        }
    }
    Ok(sample)
}

/// A key with a lasting field is meant to stay.
fn all_fields_expire(node: &mut Node, kind: &str, key: &[u8]) -> Result<bool> {
    let left = times_left(node, kind, key)?;
    Ok(!left.is_empty() && !left.contains(&-1))
}
