//! Which nodes a node or a Sentinel knows of.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use redis::{FromRedisValue, Value, cmd};

use super::node::Node;
use crate::net::Connection;

/// A node to visit.
pub struct Member {
    pub host: String,
    /// 0 if its address is not known.
    pub port: u16,
    /// In a cluster.
    pub slots: Vec<usize>,
}

impl Member {
    fn at(host: &str, port: &str) -> Option<Self> {
        Some(Self {
            host: host.into(),
            port: port.parse().ok()?,
            slots: Vec::new(),
        })
    }
}

pub fn primary_of(node: &Node) -> Option<Member> {
    let text = |name| node.info::<String>(name);
    Member::at(&text("master_host")?, &text("master_port")?)
}

/// Those that are connected: a primary forgets the others.
pub fn replicas_of(node: &Node) -> Vec<Member> {
    let replica = |line: String| {
        let fact = |name| line.split(',').find_map(|fact| fact.strip_prefix(name));
        Member::at(fact("ip=")?, fact("port=")?)
    };
    let lines = (0..).map_while(|number| node.info(&format!("slave{number}")));
    lines.filter_map(replica).collect()
}

type Facts = HashMap<String, String>;

/// The nodes of each group that a Sentinel watches, failed ones too, or only of the group `name`.
pub fn of_groups(sentinel: &mut Connection, name: Option<&str>) -> Result<Vec<Vec<Member>>> {
    let primaries: Vec<Facts> = match name {
        Some(name) => {
            let facts = sentinel.ask(cmd("SENTINEL").arg("MASTER").arg(name));
            vec![facts.with_context(|| format!("cannot look up the group {name}"))?]
        }
        None => sentinel.ask(cmd("SENTINEL").arg("MASTERS"))?,
    };
    ensure!(
        !primaries.is_empty(),
        "the Sentinel {} watches no group",
        sentinel.address
    );
    let member = |facts: &Facts| Member::at(facts.get("ip")?, facts.get("port")?);
    let group = |primary: Facts| {
        let replicas: Vec<Facts> =
            sentinel.ask(cmd("SENTINEL").arg("REPLICAS").arg(primary.get("name")))?;
        Ok([primary]
            .iter()
            .chain(&replicas)
            .filter_map(member)
            .collect())
    };
    primaries.into_iter().map(group).collect()
}

/// The other nodes of its cluster, failed ones too. The node learns its own slots.
pub fn of_cluster(node: &mut Node) -> Result<Vec<Member>> {
    let lines: String = node.ask(cmd("CLUSTER").arg("NODES"))?;
    let endpoints = endpoints(node.ask(cmd("CLUSTER").arg("SLOTS"))?);
    let mut members = Vec::new();
    for line in lines.lines() {
        let words: Vec<_> = line.split(' ').collect();
        let [id, address, flags, _, _, _, _, _, ranges @ ..] = words.as_slice() else {
            continue;
        };
        let slots = ranges
            .iter()
            .filter_map(|text| range(text))
            .flatten()
            .collect();
        let has_flag = |name| flags.split(',').any(|flag| flag == name);
        if has_flag("myself") {
            node.slots = slots;
        } else if !has_flag("handshake") {
            let known = endpoints
                .get(*id)
                .cloned()
                .or_else(|| host_and_port(address));
            let (host, port) = known
                .filter(|known| known.1 != 0)
                .unwrap_or(((*id).into(), 0));
            members.push(Member { host, port, slots });
        }
    }
    Ok(members)
}

/// The addresses that the cluster wants clients to use, by node id. Only nodes in service have one.
fn endpoints(ranges: Vec<Vec<Value>>) -> HashMap<String, (String, u16)> {
    let endpoint = |node: &Value| {
        let [host, port, id, ..] = node.as_sequence()? else {
            return None;
        };
        let host = Option::<String>::from_redis_value_ref(host).ok()?;
        let port = u16::from_redis_value_ref(port).ok()?;
        let id = String::from_redis_value_ref(id).ok()?;
        Some((id, (host.unwrap_or_default(), port)))
    };
    ranges.iter().flatten().filter_map(endpoint).collect()
}

/// From `ip:port@bus-port[,hostname]`.
fn host_and_port(address: &str) -> Option<(String, u16)> {
    let (host, port) = address.split('@').next()?.rsplit_once(':')?;
    Some((host.into(), port.parse().ok()?))
}

/// From `7` or `0-5460`. A slot on the move is in brackets, and gives `None`.
fn range(text: &str) -> Option<std::ops::RangeInclusive<usize>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some(first.parse().ok()?..=last.parse().ok()?)
}
