//! Nodes without the module.

use super::dropped_commands;
use super::missed_writes::{COPY_AFRESH, save_first};
use super::node::{Node, each_replica};

const ADD_LINE: &str = "Add the loadmodule line to its configuration";

pub fn check(nodes: &mut [Node]) {
    for index in 0..nodes.len() {
        if nodes[index].hello.is_primary && !nodes[index].hello.has_module() {
            let way_on = for_primary(nodes, &nodes[index]);
            find(
                &mut nodes[index],
                "this primary lacks the xhash module",
                &way_on,
            );
        }
    }
    each_replica(nodes, |replica, primary| {
        if !replica.hello.has_module() {
            let problem =
                "this replica lacks the xhash module, so it drops every write to an xhash or xset";
            find(replica, problem, &for_replica(replica, primary.as_deref()));
        }
    });
}

fn find(node: &mut Node, problem: &str, way_on: &str) {
    node.find("module_missing", problem, way_on).is_danger = node.gets_writes;
}

fn for_replica(replica: &Node, primary: Option<&Node>) -> String {
    // A primary that was not reached, or gave no INFO, may have sent anything.
    let has_sent = |it: &Node| it.module_keys() + it.info.count("xhash_expired_fields") > 0;
    match primary.is_none_or(has_sent) || dropped_commands::count(replica, primary) > 0 {
        true => format!("{ADD_LINE}. {COPY_AFRESH}"),
        false => format!(
            "{ADD_LINE}, and restart it. It has missed no write yet, though its primary's roll call may have left errors in its log"
        ),
    }
}

/// Restarting a primary can make its replicas copy it, and so lose what only they have.
fn for_primary(nodes: &[Node], node: &Node) -> String {
    let holder =
        (nodes.iter()).find(|other| other.module_keys() > 0 && node.shares_history_with(other));
    let roll_out =
        "Load it on the replicas first, and hand over to one of them before you restart this node";
    match holder {
        Some(holder) => save_first(&holder.address) + ", once this node has the module",
        None if node.was_replica() => format!(
            "If it took over from a node with xhashes or xsets, first copy that node's RDB and AOF files: they may be the only copy, and are replaced when it rejoins. {roll_out}"
        ),
        None => roll_out.into(),
    }
}
