//! Commands that `rename-command` has taken from the module, from the tool or from replication.

use std::collections::BTreeSet;

use redis::{Value, cmd};

use super::node::{FieldExpiry, Node};
use xhash_commands::needs::{Harm, NEEDS, When};

const RESTORE: &str = "Take out that rename-command line, and restart the nodes in turn as for an upgrade; an ACL can bar it instead";

/// What a primary sends to its replicas for the module or the tool, besides the module's own commands.
const REPLICATED: &str = "DEL EXEC HDEL HMSET HPEXPIREAT HSET MULTI PERSIST PEXPIREAT SADD SELECT SET SREM UNLINK XADD XTRIM ZADD";

/// The commands that the node lacks, if it will tell.
fn missing(node: &mut Node) -> Option<BTreeSet<&'static str>> {
    let lists = NEEDS.iter().map(|need| need.0).chain([REPLICATED]);
    let mut names = BTreeSet::from_iter(lists.flat_map(|list| list.split(' ')));
    let ask = |node: &mut Node| node.ask::<Vec<Value>>(cmd("COMMAND").arg("INFO").arg(&names));
    let mut known = node.checking("renamed commands", ask)?.into_iter();
    names.retain(|_| known.next() == Some(Value::Nil));
    Some(names)
}

/// A replica drops a command that it does not know, and carries on.
pub fn check_replica(node: &mut Node, primary: Option<&mut Node>) {
    let Some(of_primary) = primary.and_then(missing) else {
        return;
    };
    for &name in missing(node).unwrap_or_default().difference(&of_primary) {
        // A server that never had it is an older replica, which has a check of its own.
        let never_had = name == "HPEXPIREAT" && node.field_expiry() == FieldExpiry::None;
        if REPLICATED.split(' ').any(|sent| sent == name) && !never_had {
            let problem = format!(
                "this replica lacks {name}, which its primary has, so it drops those writes"
            );
            let way_on = "Give every node the same rename-command lines";
            node.find("renamed_command", &problem, way_on);
        }
    }
}

pub fn check_needs(node: &mut Node) {
    let missing = missing(node).unwrap_or_default();
    for &(names, when, harm, loss) in NEEDS {
        for name in names.split(' ').filter(|name| missing.contains(name)) {
            let is_needed = match when {
                _ if harm == Harm::Slight => false,
                When::Always | When::Before7_2 => true,
                When::Without(other) => missing.contains(other),
                When::NativeExpiry => node.field_expiry() > FieldExpiry::None,
                When::InCluster => node.hello.is_cluster,
                When::OnValkey => node.hello.is_valkey(),
                When::With(settings) => node.uses_any(settings),
            };
            if is_needed {
                let problem = format!("{name} is renamed or disabled: {loss}");
                node.find("renamed_command", &problem, RESTORE);
            }
        }
    }
}
