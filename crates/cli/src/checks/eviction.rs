//! `volatile-*` policies, which evict only keys with a TTL and so pass over most xhashes and xsets.

use anyhow::Result;
use redis::{InfoDict, cmd};

use super::node::Node;
use crate::key_type::{XHASH, XSET};
use crate::text::quoted;

/// A search for one type looks at about `PAGES * PAGE` keys of each database.
const PAGES: usize = 10;
const PAGE: usize = 500;
/// And it examines this many.
const EXAMINED: usize = 100;

const WAY_ON: &str = "Name the keys' prefixes in key-ttl-follows, or choose an allkeys-* policy";

/// One of the module's types, and how the deadlines of such a key are read.
struct Kind {
    name: &'static str,
    plural: &'static str,
    scan: &'static str,
    scan_options: &'static [&'static str],
    time_left: &'static str,
    list: &'static str,
}

const HASHES: Kind = Kind {
    name: XHASH,
    plural: "xhashes",
    scan: "XHSCAN",
    scan_options: &["NOVALUES"],
    time_left: "XHPTTL",
    list: "FIELDS",
};

const SETS: Kind = Kind {
    name: XSET,
    plural: "xsets",
    scan: "XSSCAN",
    scan_options: &[],
    time_left: "XSPTTL",
    list: "MEMBERS",
};

/// What a search for such keys came upon.
#[derive(Default)]
struct Sample {
    /// One that is not covered and has no TTL, though all its fields expire.
    stranded: Option<(&'static Kind, Vec<u8>)>,
    has_key_ttls: bool,
}

/// Goes by the settings alone, and so reads no key.
pub fn check_settings(nodes: &mut [Node]) {
    for node in nodes {
        if let Some((policy, prefixes)) = volatile_policy(node)
            && prefixes.is_empty()
        {
            find_no_setting(node, &policy);
        }
    }
}

/// Also looks at some xhashes: the setting may miss them, or their clients may give them TTLs.
pub fn check_keys(nodes: &mut [Node]) {
    for node in nodes {
        let Some((policy, prefixes)) = volatile_policy(node) else {
            continue;
        };
        let sample = sample(node, &prefixes);
        let sample = node.checked("which xhashes can be evicted", sample);
        let sample = sample.unwrap_or_default();
        if let Some((kind, key)) = sample.stranded {
            let problem = format!(
                "maxmemory-policy {policy} cannot evict {} such as {}, whose key has no TTL",
                kind.plural,
                quoted(&key)
            );
            node.find("eviction", problem, WAY_ON);
        } else if prefixes.is_empty() && !sample.has_key_ttls {
            find_no_setting(node, &policy);
        }
    }
}

fn find_no_setting(node: &mut Node, policy: &str) {
    let problem = format!("maxmemory-policy {policy} cannot evict an xhash whose key has no TTL");
    node.find("eviction", problem, WAY_ON);
}

/// The policy and the value of `key-ttl-follows`, if the node evicts only keys with a TTL.
fn volatile_policy(node: &mut Node) -> Option<(String, Vec<u8>)> {
    let policy: String = node.info("maxmemory_policy")?;
    if !policy.starts_with("volatile-") || node.info::<u64>("maxmemory")? == 0 {
        return None;
    }
    match node.has_module() {
        true => Some((policy, node.setting("key-ttl-follows")?)),
        false => Some((policy, Vec::new())),
    }
}

fn sample(node: &mut Node, prefixes: &[u8]) -> Result<Sample> {
    let mut sample = Sample::default();
    if !node.has_module() {
        return Ok(sample);
    }
    if node.is_replica && node.is_in_cluster {
        node.ask::<()>(&cmd("READONLY"))?;
    }
    // Earlier versions of the module have no sets, and a server may refuse a type that it lacks.
    let info: InfoDict = node.ask(cmd("INFO").arg("xhash"))?;
    let kinds: &[Kind] = match info.get::<u64>("xhash_sets") {
        Some(1..) => &[HASHES, SETS],
        _ => &[HASHES],
    };
    let databases = node.databases().into_iter();
    for (db, kind) in databases.flat_map(|db| kinds.iter().map(move |kind| (db, kind))) {
        node.select(db)?;
        for key in some_keys(node, kind, prefixes)? {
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

/// Keys of this kind that `prefixes` do not cover.
fn some_keys(node: &mut Node, kind: &Kind, prefixes: &[u8]) -> Result<Vec<Vec<u8>>> {
    let is_covered = |key: &[u8]| {
        let mut prefixes = prefixes.split(|&byte| byte == b',');
        prefixes.any(|prefix| prefix == b"*" || (!prefix.is_empty() && key.starts_with(prefix)))
    };
    let (mut found, mut cursor) = (Vec::new(), 0u64);
    for _ in 0..PAGES {
        let keys: Vec<Vec<u8>>;
        let options = ("COUNT", PAGE, "TYPE", kind.name);
        (cursor, keys) = node.ask(cmd("SCAN").arg(cursor).arg(options))?;
        found.extend(keys.into_iter().filter(|key| !is_covered(key)));
        if cursor == 0 || found.len() >= EXAMINED {
            break;
        }
    }
    found.truncate(EXAMINED);
    Ok(found)
}

/// Judged by the first page of a large key. One with a lasting field is meant to stay.
fn all_fields_expire(node: &mut Node, kind: &Kind, key: &[u8]) -> Result<bool> {
    let page = node.ask_about_key(cmd(kind.scan).arg(key).arg(0).arg(kind.scan_options))?;
    let (_, fields): (u64, Vec<Vec<u8>>) = page.unwrap_or_default();
    if fields.is_empty() {
        return Ok(false);
    }
    let fields = (kind.list, fields.len(), fields);
    let left: Option<Vec<i64>> = node.ask_about_key(cmd(kind.time_left).arg(key).arg(fields))?;
    Ok(left.is_some_and(|left| !left.contains(&-1)))
}
