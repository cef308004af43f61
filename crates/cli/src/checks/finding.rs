//! What a check has to say about a node.

use std::fmt;

use crate::net::Address;

/// Something that is wrong.
pub struct Finding {
    pub node: String,
    /// A fixed word for programs, such as `module_missing`.
    pub reason: &'static str,
    pub problem: String,
    pub way_on: String,
    /// Whether it is proved that this node would lose, or go on lacking, what is written to xhashes.
    pub is_danger: bool,
}

impl Finding {
    pub fn unreachable(node: &Address, why: &str) -> Self {
        Self {
            node: node.to_string(),
            reason: "unreachable",
            problem: format!("it cannot be reached, so it was not checked ({why})"),
            way_on: "Let the tool reach it with the same login, or start it, or take it out of service. \
                If it was a primary, first save a copy of its files and of its replicas' data, since one \
                will replace the other".into(),
            is_danger: false,
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (node, problem, way_on) = (&self.node, &self.problem, &self.way_on);
        write!(formatter, "{node}: {problem}. {way_on}")
    }
}

/// The result of all checks.
#[derive(Default)]
pub struct Outcome {
    /// The number of nodes, reached or not.
    pub nodes: usize,
    pub findings: Vec<Finding>,
    /// A message for each check that could not be made.
    pub unchecked: Vec<String>,
}
