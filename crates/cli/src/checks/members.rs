//! Which nodes a node or a Sentinel knows of.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use redis::{Value, cmd};

use super::node::Node;
use crate::net::Connection;

/// A node to visit: its host, and its port, which is 0 if its address is not known.
pub type Member = (String, u16);

pub fn primary_of(node: &Node) -> Option<Member> {
    (node.info.get("master_host")).zip(node.info.get("master_port"))
}

/// Those that are connected: a primary forgets the others.
pub fn replicas_of(node: &Node) -> Vec<Member> {
    let replica = |name: String| (node.info.part(&name, "ip")).zip(node.info.part(&name, "port"));
    node.info.replicas().filter_map(replica).collect()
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
    let address = &sentinel.address;
    ensure!(
        !primaries.is_empty(),
        "the Sentinel {address} watches no group"
    );
    let member = |facts: &Facts| Some((facts.get("ip")?.clone(), facts.get("port")?.parse().ok()?));
    let group = |primary: Facts| {
        let replicas: Vec<Facts> =
            sentinel.ask(cmd("SENTINEL").arg("REPLICAS").arg(primary.get("name")))?;
        let members = [&primary].into_iter().chain(&replicas);
        Ok(members.filter_map(member).collect())
    };
    primaries.into_iter().map(group).collect()
}

/// The other nodes of its cluster, failed ones too. Each comes with its slots, and the node learns its own.
pub fn of_cluster(node: &mut Node) -> Result<Vec<(Member, Vec<usize>)>> {
    let lines: String = node.ask(cmd("CLUSTER").arg("NODES"))?;
    let endpoints = endpoints(node.ask(cmd("CLUSTER").arg("SLOTS"))?);
    let mut members = Vec::new();
    for line in lines.lines() {
        let words: Vec<_> = line.split(' ').collect();
        let [id, address, flags, _, _, _, _, _, ranges @ ..] = words.as_slice() else {
            continue;
        };
        let slots = Vec::from_iter(ranges.iter().filter_map(|text| range(text)).flatten());
        let has_flag = |name| flags.split(',').any(|flag| flag == name);
        if has_flag("myself") {
            node.slots = slots;
        } else if !has_flag("handshake") {
            let known = (endpoints.get(*id).cloned()).or_else(|| host_and_port(address));
            let member = (known.filter(|it| it.1 != 0)).unwrap_or(((*id).into(), 0));
            members.push((member, slots));
        }
    }
    Ok(members)
}

/// The addresses that the cluster wants clients to use, by node id. Only nodes in service have one.
fn endpoints(ranges: Vec<Vec<Value>>) -> HashMap<String, Member> {
    let endpoint = |node: &Value| {
        let first_three = Value::Array(node.as_sequence()?.get(..3)?.into());
        let (host, port, id): (Option<String>, _, _) = redis::from_redis_value(first_three).ok()?;
        Some((id, (host.unwrap_or_default(), port)))
    };
    ranges.iter().flatten().filter_map(endpoint).collect()
}

/// From `ip:port@bus-port[,hostname]`.
fn host_and_port(address: &str) -> Option<Member> {
    let (host, port) = address.split('@').next()?.rsplit_once(':')?;
    Some((host.into(), port.parse().ok()?))
}

/// From `7` or `0-5460`. A slot on the move is in brackets, and gives `None`.
fn range(text: &str) -> Option<std::ops::RangeInclusive<usize>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some(first.parse().ok()?..=last.parse().ok()?)
}
