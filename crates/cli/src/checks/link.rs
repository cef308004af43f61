//! Replicas that are not following their primary.

use super::node::Node;

pub fn check(node: &mut Node) {
    if node.info.is_link_down() {
        node.find(
            "link_down",
            "this replica's link to its primary is down, so it gets no writes",
            "If it is not in the middle of its first copy, look for the cause in its log",
        );
    }
}
