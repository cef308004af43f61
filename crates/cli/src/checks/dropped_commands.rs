//! Replicas that cannot run what their primary sends. They log an error and carry on.

use super::missed_writes::{COPY_AFRESH, save_first};
use super::node::{Node, each_replica};
use super::sample::covers;

/// Those that have dropped commands. Call it after the checks that can say more of the same loss.
pub fn check(nodes: &mut [Node]) {
    let is_explained = |node: &Node| {
        node.has_finding(&["module_missing", "missed_writes", "primary_lacks_fields"])
    };
    each_replica(nodes, |replica, primary| {
        let count = count(replica, primary.as_deref());
        if count > 0 && !is_explained(replica) {
            let problem = format!(
                "this replica has dropped {count} commands from its primary, which its log names"
            );
            let way_on = format!("Mend the cause first. {COPY_AFRESH}");
            replica.find("dropped_commands", &problem, &way_on);
        }
    });
    for node in nodes.iter_mut().filter(|node| node.hello.is_primary) {
        let count = count(node, None);
        if count > 0 && node.was_replica() && !is_explained(node) {
            let problem = format!(
                "this primary dropped {count} commands while it was a replica, which its log names"
            );
            let way_on =
                save_first("the old primary") + ". CONFIG RESETSTAT then clears this finding";
            node.find("primary_lacks_fields", &problem, &way_on);
        }
    }
}

/// Since the node started.
pub fn count(node: &Node, primary: Option<&Node>) -> u64 {
    let errors = node.info.count("unexpected_error_replies");
    if node.hello.has_module() && is_older(node, primary) {
        return errors;
    }
    // A primary asks whether a replica has the module with a transaction that writes nothing. Without
    // the module that gives two errors, of which the second is EXECABORT.
    let aborted = node.info.part("errorstat_EXECABORT", "count");
    errors.saturating_sub(2 * aborted.unwrap_or(0u64))
}

fn is_older(node: &Node, primary: Option<&Node>) -> bool {
    primary.is_some_and(|primary| node.field_expiry() < primary.field_expiry())
}

/// One that will drop commands as soon as a client of the primary uses the newer ones.
pub fn check_older_replica(node: &mut Node, primary: Option<&mut Node>) {
    let is_partial = |prefixes: Vec<u8>| !covers(&prefixes, b"");
    if is_older(node, primary.as_deref())
        && (!node.hello.has_module() || node.setting("drop-in").is_some_and(is_partial))
    {
        node.find(
            "older_replica",
            "this replica's server is older than its primary's, so it drops the commands for native field expiry that it lacks, such as HSETEX",
            "Upgrade its server, or until then give it the module with drop-in *",
        );
    }
}

/// What a primary has learnt by asking its replicas, beyond what they have told this tool themselves.
pub fn check_roll_call(nodes: &mut [Node]) {
    for index in 0..nodes.len() {
        let seen = nodes.iter().filter(|it| nodes[index].is_primary_of(it));
        let seen_bare = seen.clone().filter(|it| !it.hello.has_module()).count() as u64;
        let (seen, node) = (seen.count() as u64, &mut nodes[index]);
        let bare = node.info.count("xhash_replicas_without_module");
        let unanswered = node.info.count("xhash_replicas_unanswered");
        if bare > seen_bare {
            node.find(
                "replicas_without_module",
                &format!("{bare} of its replicas cannot run the module's commands, so it may refuse to make its first xhash or xset"),
                "Load the module on them. If they are only tools that attach as replicas, set require-module-on-replicas no",
            );
        }
        if unanswered > 0 && node.info.count("connected_slaves") > seen {
            node.find(
                "replicas_unanswered",
                &format!("{unanswered} of its replicas have not shown that they have the module"),
                "Wait until they have caught up, or read its log for the cause",
            );
        }
    }
}
