//! Nodes whose versions or settings differ from the rest.

use std::collections::BTreeSet;

use super::node::Node;
use crate::ui::text::quoted;

const UPGRADE: &str = "Finish the upgrade, so that all nodes run the same";

pub fn check_server_versions(nodes: &mut [Node]) {
    let version = |node: &mut Node| Some(format!("{} {}", node.hello.server, node.hello.version));
    flag(nodes, version, "server_version", "it runs", UPGRADE);
}

pub fn check_module_versions(nodes: &mut [Node]) {
    let version = |node: &mut Node| node.hello.module_version.map(dotted);
    flag(nodes, version, "module_version", "its xhash is", UPGRADE);
}

pub fn check_settings(nodes: &mut [Node]) {
    let all: Vec<_> = nodes.iter_mut().map(Node::settings).collect();
    let names: BTreeSet<_> = all.iter().flatten().flat_map(|one| one.keys()).collect();
    for name in names {
        let value = |node: &mut Node| {
            let value = node.settings()?.get(name).map(|value| sorted(value));
            Some(value.unwrap_or("unknown to its version".into()))
        };
        let way_on = "Give every node the same value, in its configuration file too";
        flag(nodes, value, "setting", &format!("its {name} is"), way_on);
    }
}

/// The module gives 1.2.3 as 10203.
fn dotted(version: u32) -> String {
    let (major, minor, patch) = (version / 10_000, version / 100 % 100, version % 100);
    format!("{major}.{minor}.{patch}")
}

/// The order of a list of prefixes makes no difference.
fn sorted(value: &[u8]) -> String {
    let mut items: Vec<_> = value.split(|&byte| byte == b',').collect();
    items.sort();
    quoted(&items.join(&b','))
}

/// Gives a finding to each node whose value is not the usual one. `None` is a value not known.
fn flag(
    nodes: &mut [Node],
    value_of: impl Fn(&mut Node) -> Option<String>,
    reason: &'static str,
    subject: &str,
    way_on: &str,
) {
    let values = Vec::from_iter(nodes.iter_mut().map(value_of));
    let known = (values.iter().enumerate()).filter_map(|(n, value)| Some((n, value.as_ref()?)));
    let count = |value| known.clone().filter(|other| other.1 == value).count();
    // Primaries come first, so they win a tie.
    let Some((model, usual)) = known.clone().rev().max_by_key(|it| count(it.1)) else {
        return;
    };
    let model = nodes[model].address.clone();
    for (index, value) in known.filter(|it| it.1 != usual) {
        let problem = format!("{subject} {value}, but {model} has {usual}");
        nodes[index].find(reason, &problem, way_on);
    }
}
