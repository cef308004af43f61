//! Users who may run a native command, but not the one that the module rewrites it to.

use redis::cmd;

use super::node::Node;

pub fn check(node: &mut Node) {
    // A node that refuses XHCONFIG has a warning already.
    if !node.uses_any(&["drop-in", "native-names"]) {
        return;
    }
    let lines = |node: &mut Node| match node.ask::<Vec<String>>(cmd("XHCONFIG").arg("LOCKOUTS")) {
        // An earlier version of the module takes it for a wrong call.
        Err(error) if error.to_string().starts_with("ERR wrong number") => Ok(Vec::new()),
        lines => lines,
    };
    let lines = node.checking("which users are locked out", lines);
    for line in lines.unwrap_or_default() {
        let problem = "drop-in or native-names locks a user out of commands that its rules allow";
        let way_on = format!("Run this, and save the users: {line}");
        node.find("locked_out", problem, &way_on);
    }
}
