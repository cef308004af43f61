//! Nodes without the module.

use super::missed_writes::COPY_AFRESH;
use super::node::Node;

pub fn check(nodes: &mut [Node]) {
    for node in nodes.iter_mut().filter(|node| !node.has_module()) {
        let (problem, way_on) = match node.is_replica {
            true => (
                "this replica lacks the xhash module, so it drops every write to an xhash or xset",
                format!("Add the loadmodule line to its configuration. {COPY_AFRESH}"),
            ),
            false => (
                "this primary lacks the xhash module",
                "Load it on the replicas first, and then here".into(),
            ),
        };
        let gets_writes = node.gets_writes;
        node.find("module_missing", problem, way_on).is_danger = gets_writes;
    }
}
