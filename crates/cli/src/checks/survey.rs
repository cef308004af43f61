//! Visiting every primary and replica of a deployment.

use std::thread::{self, ScopedJoinHandle};
use std::time::Duration;

use anyhow::{Result, ensure};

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
        let survey = |members: Vec<Member>| {
            let mut survey = Self::new(connector, timeout);
            survey.nodes = survey.visit(members).into_iter().flatten().collect();
            survey.add_linked(members::replicas_of);
            survey.sorted()
        };
        let groups = members::of_groups(&mut sentinel, group)?;
        Ok(groups.into_iter().map(survey).collect())
    }

    /// Starts from any one node, and fails only if that one cannot be reached.
    pub fn around(connector: &'a Connector, first: &Address, timeout: Duration) -> Result<Self> {
        let mut survey = Self::new(connector, timeout);
        let mut node = Node::open(connector, first, survey.timeout)?;
        survey.tried.push(first.clone());
        let of_cluster = (node.hello.is_cluster)
            .then(|| node.checking("the other nodes of its cluster", members::of_cluster));
        survey.nodes.push(node);
        let Some(members) = of_cluster else {
            // First up to its primary, perhaps through other replicas, and then down to every replica.
            survey.add_linked(members::primary_of);
            survey.add_linked(members::replicas_of);
            return Ok(survey.sorted());
        };
        let (members, slots): (Vec<_>, Vec<_>) = members.into_iter().flatten().unzip();
        for (node, slots) in survey.visit(members).into_iter().zip(slots) {
            let Some(mut node) = node else { continue };
            (node.gets_writes, node.slots) = (node.is_replica() || !slots.is_empty(), slots);
            survey.nodes.push(node);
        }
        Ok(survey.sorted())
    }

    fn sorted(mut self) -> Self {
        self.nodes.sort_by_key(Node::is_replica);
        self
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

    /// Adds the nodes that each node is linked to, and theirs in turn.
    fn add_linked<M: IntoIterator<Item = Member>>(&mut self, links: fn(&Node) -> M) {
        let mut index = 0;
        while let Some(members) = self.nodes.get(index).map(links) {
            self.add_linked_to(index, Vec::from_iter(members));
            index += 1;
        }
    }

    /// Adds nodes by the addresses that they have for the node at `known`. Across a container's or
    /// a router's boundary such an address can lead the tool to quite another server.
    fn add_linked_to(&mut self, known: usize, members: Vec<Member>) {
        let own_address = &self.nodes[known].address;
        self.tried.retain(|address| address != own_address);
        for mut node in self.visit(members).into_iter().flatten() {
            let known = &self.nodes[known];
            let is_sure = node.shares_history_with(known);
            let may_be = node.info.is_link_down() || known.info.is_link_down();
            if node.is_same_process(known) || !(is_sure || may_be) {
                let giver = &known.address;
                let why =
                    format!("from here that address, which {giver} gave, leads to another server");
                (self.unreached).push(Finding::unreachable(&node.address, &why));
            } else if !self.nodes.iter().any(|other| other.is_same_process(&node)) {
                node.gets_writes = is_sure;
                self.nodes.push(node);
            }
        }
        self.tried.push(self.nodes[known].address.clone());
    }

    /// Gives each node that is new and answers. All are tried at once, so that dead ones cost one timeout.
    fn visit(&mut self, members: Vec<Member>) -> Vec<Option<Node>> {
        let (connector, timeout) = (self.connector, self.timeout);
        thread::scope(|scope| {
            let start = |(host, port): Member| {
                let address = connector.node_address(&host, port);
                let open = move |address| {
                    ensure!(port != 0, "it has announced no port");
                    Node::open(connector, &address, timeout)
                };
                (!self.tried.contains(&address)).then(|| {
                    self.tried.push(address.clone());
                    (address.clone(), scope.spawn(move || open(address)))
                })
            };
            let visits = Vec::from_iter(members.into_iter().map(start));
            let mut finish = |(address, visit): (_, ScopedJoinHandle<Result<_>>)| {
                let unreached = |why| Finding::unreachable(&address, &format!("{why:#}"));
                let node = visit.join().expect("no panic");
                node.map_err(|why| self.unreached.push(unreached(why))).ok()
            };
            visits.into_iter().map(|visit| finish(visit?)).collect()
        })
    }
}
