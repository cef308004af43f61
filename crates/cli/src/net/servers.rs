//! The primaries of a cluster, or a standalone server, and what they can do.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use redis::{Cmd, FromRedisValue, InfoDict, Value, cmd};
use xhash_slots::{SLOTS, slot_of};

use super::node::Node;
use super::pace::Pace;
use super::resume::History;
use super::sentinel::Sentinels;
use super::slot_ranges::{SlotRange, same_layout, slot_ranges};
use super::{Address, ConnectOptions, Connection, Connector};

pub struct Servers {
    pub connector: Connector,
    pub(super) sentinels: Option<Sentinels>,
    /// First those that held keys when the tool connected, or their successors.
    pub(super) nodes: Vec<Node>,
    pub(super) primary_count: usize,
    /// The node of each slot; empty outside a cluster.
    pub(super) owners: Vec<usize>,
    /// As they were when the tool last connected.
    pub(super) ranges: Vec<SlotRange>,
    /// Whether a slot is known to have gone to another node, other than by a failover.
    pub(super) resharded: bool,
    pub(super) pace: Pace,
    pub(super) history: History,
    pub has_module: bool,
}

impl Servers {
    pub fn connect(options: &ConnectOptions) -> Result<Self> {
        let connector = Connector::new(options)?;
        let group = options.sentinel.as_ref();
        let mut sentinels = group.map(|group| Sentinels::new(group, &connector.first));
        let address = match &mut sentinels {
            Some(sentinels) => sentinels.primary(&connector, connector.timeout)?.address,
            None => connector.first.clone(),
        };
        let first = Node::open(&connector, &address, connector.timeout)?;
        let mut servers = Self {
            connector,
            sentinels,
            primary_count: 1,
            owners: Vec::new(),
            ranges: Vec::new(),
            resharded: false,
            pace: Pace::new(&options.pace),
            history: History::default(),
            has_module: first.hello.has_module,
            nodes: vec![first],
        };
        if servers.nodes[0].hello.is_cluster {
            let ranges = servers.ask_for_ranges()?;
            let is_listed =
                |node: &Node| ranges.iter().any(|range| range.primary == *node.address());
            servers.nodes.retain(is_listed);
            servers.assign_slots(ranges)?;
            servers.primary_count = servers.nodes.len();
        }
        Ok(servers)
    }

    pub fn connect_to_module(options: &ConnectOptions) -> Result<Self> {
        let servers = Self::connect(options)?;
        let address = servers.address(0);
        ensure!(
            servers.has_module,
            "the xhash module is not loaded on {address}"
        );
        Ok(servers)
    }

    pub(super) fn assign_slots(&mut self, ranges: Vec<SlotRange>) -> Result<()> {
        // No slot may be left with a node that is gone, even if a node cannot be reached.
        self.owners = vec![0; SLOTS];
        for range in &ranges {
            let node = self.node_at(&range.primary)?;
            self.owners[range.first..=range.last].fill(node);
        }
        self.ranges = ranges;
        Ok(())
    }

    fn ask_for_ranges(&mut self) -> Result<Vec<SlotRange>> {
        slot_ranges(&self.connector, &mut self.nodes[0].connection)
    }

    pub(super) fn node_at(&mut self, address: &Address) -> Result<usize> {
        if let Some(node) = self.nodes.iter().position(|node| node.address() == address) {
            return Ok(node);
        }
        let node = Node::open(&self.connector, address, self.connector.timeout)?;
        self.nodes.push(node);
        Ok(self.nodes.len() - 1)
    }

    /// One more connection to a node, logged in and on the same database.
    pub fn open_another(&self, node: usize) -> Result<Connection> {
        self.connector.open(self.nodes[node].address())
    }

    pub fn is_cluster(&self) -> bool {
        !self.ranges.is_empty()
    }

    pub fn primaries(&self) -> Vec<usize> {
        (0..self.primary_count).collect()
    }

    pub fn primary_for_key(&self, key: &[u8]) -> usize {
        self.owners.get(slot_of(key)).copied().unwrap_or(0)
    }

    pub fn address(&self, node: usize) -> String {
        self.nodes[node].address().to_string()
    }

    pub fn location(&self, node: usize) -> &Address {
        self.nodes[node].address()
    }

    pub fn db(&self) -> i64 {
        self.connector.db
    }

    /// Whether one script may touch both keys, which outside a cluster it always may.
    pub fn same_slot(&self, a: &[u8], b: &[u8]) -> bool {
        !self.is_cluster() || slot_of(a) == slot_of(b)
    }

    pub fn has_native_field_expiry(&mut self) -> Result<bool> {
        let found: Vec<Value> = self.ask(0, cmd("COMMAND").arg("INFO").arg("HPEXPIREAT"))?;
        let [Value::Array(facts)] = found.as_slice() else {
            return Ok(false);
        };
        let [_, Value::Int(arity), Value::Array(flags), ..] = facts.as_slice() else {
            return Ok(false);
        };
        // The module's `drop-in` and `native-names` settings can register a command of this name on
        // servers that lack it. Redis 6 does not flag it as a module's, but gives it another arity.
        Ok(*arity == -6 && !flags.contains(&Value::SimpleString("module".into())))
    }

    /// The databases that have keys on any primary.
    pub fn databases_with_keys(&mut self) -> Result<BTreeSet<u32>> {
        let mut databases = BTreeSet::new();
        for node in self.primaries() {
            let keyspace: InfoDict = self.ask(node, cmd("INFO").arg("keyspace"))?;
            let names = keyspace.keys().filter_map(|name| name.strip_prefix("db"));
            databases.extend(names.filter_map(|number| number.parse::<u32>().ok()));
        }
        Ok(databases)
    }

    /// Whether keys may have changed nodes since the tool connected.
    pub fn slots_moved(&mut self) -> Result<bool> {
        if !self.is_cluster() {
            return Ok(false);
        }
        for node in self.primaries() {
            // Only the node that gives a slot away lists it, as [slot->-receiver].
            let nodes: String = self.ask(node, cmd("CLUSTER").arg("NODES"))?;
            if nodes.contains("->-") {
                return Ok(true);
            }
        }
        let now = self.ask_for_ranges()?;
        Ok(self.resharded || !same_layout(&self.ranges, &now))
    }

    /// Runs a command that has no key on one node.
    pub fn ask<T: FromRedisValue>(&mut self, node: usize, command: &Cmd) -> Result<T> {
        self.nodes[node].connection.ask(command)
    }
}
