//! Visiting every primary and replica of a deployment.

use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::finding::{Finding, Outcome};
use super::members::{self, Member};
use super::node::Node;
use crate::net::{Address, Connector, is_lost};

pub struct Survey<'a> {
    /// Those that were reached, primaries first.
    pub nodes: Vec<Node>,
    unreached: Vec<Finding>,
    tried: Vec<Address>,
    connector: &'a Connector,
    timeout: Duration,
}

impl<'a> Survey<'a> {
    /// One survey for each deployment behind the user's address. A Sentinel can watch several, and
    /// `group` then picks one.
    pub fn all(
        connector: &'a Connector,
        group: Option<&str>,
        timeout: Duration,
    ) -> Result<Vec<Self>> {
        let open_sentinel =
            || connector.open_sentinel(&connector.first, timeout.min(connector.timeout));
        let mut sentinel = match group {
            Some(_) => open_sentinel()?,
            None => match Self::around(connector, &connector.first, timeout) {
                Ok(survey) => return Ok(vec![survey]),
                Err(error) if is_lost(&error) => return Err(error),
                Err(error) => open_sentinel().map_err(|_| error)?,
            },
        };
        let groups = members::of_groups(&mut sentinel, group)?.into_iter();
        Ok(groups
            .map(|members| Self::of_group(connector, members, timeout))
            .collect())
    }

    /// Starts from any one node, and fails only if that one cannot be reached.
    pub fn around(connector: &'a Connector, first: &Address, timeout: Duration) -> Result<Self> {
        let mut survey = Self::new(connector, timeout);
        let mut node = Node::open(connector, first, survey.timeout)?;
        survey.tried.push(first.clone());
        if node.is_in_cluster {
            let members = members::of_cluster(&mut node);
            let members = node.checked("the other nodes of its cluster", members);
            survey.nodes.push(node);
            survey.add(members.unwrap_or_default());
        } else {
            survey.nodes.push(node);
            survey.add_primary();
            survey.add_replicas();
        }
        survey.nodes.sort_by_key(|node| node.is_replica);
        Ok(survey)
    }

    /// Starts from the nodes that a Sentinel lists.
    fn of_group(connector: &'a Connector, members: Vec<Member>, timeout: Duration) -> Self {
        let mut survey = Self::new(connector, timeout);
        survey.add(members);
        survey.add_replicas();
        survey.nodes.sort_by_key(|node| node.is_replica);
        survey
    }

    pub fn add_to(self, outcome: &mut Outcome) {
        outcome.nodes += self.unreached.len();
        outcome.findings.extend(self.unreached);
        for node in self.nodes {
            node.add_to(outcome);
        }
    }

    fn new(connector: &'a Connector, timeout: Duration) -> Self {
        Self {
            nodes: Vec::new(),
            unreached: Vec::new(),
            tried: Vec::new(),
            connector,
            timeout: timeout.min(connector.timeout),
        }
    }

    fn add(&mut self, members: Vec<Member>) {
        let nodes = self.visit(members);
        self.nodes.extend(nodes);
    }

    /// Climbs from the first node to its primary, perhaps through other replicas.
    fn add_primary(&mut self) {
        let mut index = 0;
        while let Some(primary) = self.nodes.get(index).and_then(members::primary_of) {
            self.add_linked(index, vec![primary]);
            index += 1;
        }
    }

    /// Adds the replicas of every node, and theirs in turn.
    fn add_replicas(&mut self) {
        let mut index = 0;
        while let Some(replicas) = self.nodes.get(index).map(members::replicas_of) {
            self.add_linked(index, replicas);
            index += 1;
        }
    }

    /// Adds nodes by the addresses that they have for the node at `known`. Across a container's or
    /// a router's boundary such an address can lead the tool to quite another server.
    fn add_linked(&mut self, known: usize, members: Vec<Member>) {
        let own_address = &self.nodes[known].address;
        self.tried.retain(|address| address != own_address);
        for mut node in self.visit(members) {
            let known = &self.nodes[known];
            let is_sure = node.shares_history_with(known);
            let may_be = node.is_link_down() || known.is_link_down();
            if node.is_same_process(known) || !(is_sure || may_be) {
                let why = format!(
                    "from here that address, which {} gave, leads to another server",
                    known.address
                );
                self.unreached
                    .push(Finding::unreachable(&node.address, &why));
            } else if !self.nodes.iter().any(|other| other.is_same_process(&node)) {
                node.gets_writes = is_sure;
                self.nodes.push(node);
            }
        }
        self.tried.push(self.nodes[known].address.clone());
    }

    /// Returns the new nodes that answer. All are tried at once, so that dead ones cost one timeout.
    fn visit(&mut self, members: Vec<Member>) -> Vec<Node> {
        let mut new = Vec::new();
        for member in members {
            let address = self.connector.node_address(&member.host, member.port);
            if member.port == 0 {
                (self.unreached).push(Finding::unreachable(&address, "it has announced no port"));
            } else if !self.tried.contains(&address) {
                self.tried.push(address.clone());
                new.push((address, member.slots));
            }
        }
        let (connector, timeout) = (self.connector, self.timeout);
        let results: Vec<_> = thread::scope(|scope| {
            let visits: Vec<_> = (new.iter())
                .map(|(address, _)| scope.spawn(move || Node::open(connector, address, timeout)))
                .collect();
            let results = visits.into_iter().map(|visit| visit.join());
            results.map(|result| result.expect("no panic")).collect()
        });
        let mut nodes = Vec::new();
        for ((address, slots), result) in new.into_iter().zip(results) {
            match result {
                Ok(mut node) => {
                    node.gets_writes = !node.is_in_cluster || node.is_replica || !slots.is_empty();
                    node.slots = slots;
                    nodes.push(node);
                }
                Err(why) => {
                    (self.unreached).push(Finding::unreachable(&address, &format!("{why:#}")))
                }
            }
        }
        nodes
    }
}
