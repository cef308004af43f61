//! Finding the primaries: at the start, and again as they come and go.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::connect::Connector;
use super::error::{Lost, first_success, keep_trying};
use super::node::Node;
use super::options::ConnectOptions;
use super::pace::Pace;
use super::sentinel::Sentinels;
use super::servers::Servers;
use super::slot_ranges::{SlotRange, primaries_of, slot_ranges};
use super::socket::Address;

/// The longest wait for one node, so that a dead host leaves time to find its successor.
const LONGEST_ATTEMPT: Duration = Duration::from_secs(5);

impl Servers {
    /// Fails at once if the user's address does not answer. A failover behind it is waited for.
    pub fn connect(options: &ConnectOptions) -> Result<Self> {
        let connector = Connector::new(options)?;
        let group = options.sentinel.as_ref();
        let mut sentinels = group.map(|group| Sentinels::new(group, &connector.first));
        let mut nodes = Vec::new();
        match &mut sentinels {
            Some(sentinels) => _ = sentinels.primary(&connector, connector.timeout)?,
            None => nodes.push(Node::open(&connector, &connector.first, connector.timeout)?),
        }
        let mut servers = Self {
            connector,
            sentinels,
            is_cluster: nodes.iter().any(|node| node.hello.is_cluster),
            nodes,
            primary_count: 1,
            owners: Vec::new(),
            ranges: Vec::new(),
            resharded: false,
            pace: Pace::new(&options.pace),
            takeovers: 0,
            last_look: None,
        };
        match servers.needs_primaries() {
            true => _ = keep_trying(servers.connector.timeout, || servers.rediscover())?,
            false => servers.nodes[0].check(false)?,
        }
        Ok(servers)
    }

    pub fn connect_to_module(options: &ConnectOptions) -> Result<Self> {
        let servers = Self::connect(options)?;
        for node in &servers.nodes {
            let (has_module, address) = (node.hello.has_module(), node.address());
            ensure!(has_module, "the xhash module is not loaded on {address}");
        }
        Ok(servers)
    }

    /// Makes one attempt to connect to the primaries as they are now, and returns their addresses.
    /// It keeps the connections that work, and numbers the nodes anew.
    pub fn rediscover(&mut self) -> Result<Vec<Address>> {
        let ranges = self.is_cluster.then(|| {
            slot_ranges(&self.connector, &mut self.nodes[0].connection)
                .or_else(|_| self.find_ranges())
        });
        let ranges = ranges.transpose()?;
        let primaries = match &ranges {
            Some(ranges) => primaries_of(ranges),
            None => vec![self.find_primary()?],
        };

        let (needs_primaries, mut opened) = (self.needs_primaries(), Vec::new());
        for address in &primaries {
            let known = self.nodes.iter_mut().find(|node| node.address() == address);
            if known.is_none_or(|node| node.check(needs_primaries).is_err()) {
                opened.push(self.open_checked(address, false)?);
            }
        }
        let is_replaced = |old: &Node| opened.iter().any(|new| new.address() == old.address());
        (self.nodes).retain(|node| primaries.contains(node.address()) && !is_replaced(node));
        self.nodes.extend(opened);
        // The first node is the one asked, and a node that is cut off from the others would mislead for ever.
        if !self.ranges.is_empty() {
            self.nodes.rotate_left(1);
        }
        self.primary_count = self.nodes.len();
        ranges.map_or(Ok(()), |ranges| self.assign_slots(ranges))?;
        Ok(primaries)
    }

    pub(super) fn longest_attempt(&self) -> Duration {
        self.connector.timeout.min(LONGEST_ATTEMPT)
    }

    /// A Sentinel or a cluster may name a primary that has since become a replica.
    pub(super) fn open_checked(&self, address: &Address, was_primary: bool) -> Result<Node> {
        let mut node = Node::open(&self.connector, address, self.longest_attempt())?;
        node.check(was_primary || self.needs_primaries())?;
        Ok(node)
    }

    /// Asks any node of the cluster, starting with those whose connections still work.
    pub(super) fn find_ranges(&self) -> Result<Vec<SlotRange>> {
        let alive = (self.nodes.iter()).filter(|node| node.connection.failure.is_none());
        let replicas = self.ranges.iter().flat_map(|range| &range.replicas);
        let addresses = (alive.map(Node::address).chain(replicas))
            .chain(self.nodes.iter().map(Node::address))
            .chain([&self.connector.first]);
        let wait = self.longest_attempt();
        first_success(addresses, |address| {
            let (mut connection, _) = self.connector.open(address, wait)?;
            slot_ranges(&self.connector, &mut connection)
        })
    }

    /// Outside a cluster: the server to work on.
    pub(super) fn find_primary(&mut self) -> Result<Address> {
        let wait = self.longest_attempt();
        let Some(sentinels) = &mut self.sentinels else {
            return Ok(self.connector.first.clone());
        };
        let primary = sentinels.primary(&self.connector, wait);
        match (primary, &mut self.nodes[..]) {
            (Ok(primary), _) => primary.ok_or(Lost("a failover is under way".into()).into()),
            // Sentinels that are away need not stop the work on a primary that is not.
            (Err(error), [node]) => node
                .check(true)
                .or(Err(error))
                .map(|()| node.address().clone()),
            (Err(error), _) => Err(error),
        }
    }
}
