//! The primaries of a cluster, or a standalone server, and what they can do.

use std::collections::HashMap;

use anyhow::{Result, anyhow, ensure};
use redis::{Cmd, ConnectionAddr, FromRedisValue, Value, cmd};
use xhash_slots::{SLOTS, slot_of};

use super::connect::{ConnectOptions, Connector};
use super::node::Node;
use super::slot_ranges::{SlotRange, parse_ranges};

pub struct Servers {
    pub(super) connector: Connector,
    pub(super) nodes: Vec<Node>,
    /// The node of each slot; empty outside a cluster.
    pub(super) owners: Vec<usize>,
    /// The nodes that held keys when the tool connected.
    primaries: Vec<usize>,
    ranges: Vec<SlotRange>,
    /// Whether any request has been answered with MOVED or ASK.
    pub(super) redirected: bool,
    pub has_module: bool,
    /// Set by `checks::before_writing`.
    pub is_written: bool,
}

impl Servers {
    pub fn connect(options: &ConnectOptions) -> Result<Self> {
        let mut servers = Self {
            connector: Connector::new(options)?,
            nodes: Vec::new(),
            owners: Vec::new(),
            primaries: vec![0],
            ranges: Vec::new(),
            redirected: false,
            has_module: false,
            is_written: false,
        };
        servers.node_at(servers.connector.first_address())?;

        // Unlike INFO and MODULE LIST, HELLO is open to every ACL user.
        let mut hello: HashMap<String, Value> = servers.ask(0, cmd("HELLO").arg(2))?;
        let mut item = |name: &str| hello.remove(name).unwrap_or_default();
        let modules = Vec::<HashMap<String, Value>>::from_redis_value(item("modules"))?;
        let name = Value::BulkString(b"xhash".into());
        servers.has_module = modules.iter().any(|m| m.get("name") == Some(&name));
        if item("mode") == Value::BulkString(b"cluster".into()) {
            servers.join_cluster()?;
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

    fn join_cluster(&mut self) -> Result<()> {
        let ranges = self.slot_ranges()?;
        for range in &ranges {
            ensure!(
                range.first == self.owners.len(),
                "slot {} of the cluster has no primary",
                self.owners.len()
            );
            let node = self.node_at(self.connector.node_address(&range.host, range.port))?;
            self.owners.resize(SLOTS.min(range.last + 1), node);
        }
        let covered = self.owners.len();
        ensure!(
            covered == SLOTS,
            "slot {covered} of the cluster has no primary"
        );
        self.primaries = self.owners.clone();
        self.primaries.sort_unstable();
        self.primaries.dedup();
        self.ranges = ranges;
        Ok(())
    }

    fn slot_ranges(&mut self) -> Result<Vec<SlotRange>> {
        parse_ranges(self.ask(0, cmd("CLUSTER").arg("SLOTS"))?)
    }

    pub(super) fn node_at(&mut self, address: ConnectionAddr) -> Result<usize> {
        if let Some(node) = self.nodes.iter().position(|node| node.address == address) {
            return Ok(node);
        }
        let connection = self.connector.open(&address)?;
        self.nodes.push(Node::new(address, connection));
        Ok(self.nodes.len() - 1)
    }

    /// One more connection to a node, logged in and on the same database.
    pub fn open_another(&self, node: usize) -> Result<super::Connection> {
        let connection = self.connector.open(&self.nodes[node].address)?;
        Ok(super::Connection(connection, self.connector.timeout))
    }

    pub fn is_cluster(&self) -> bool {
        !self.owners.is_empty()
    }

    pub fn primaries(&self) -> Vec<usize> {
        self.primaries.clone()
    }

    pub fn primary_for_key(&self, key: &[u8]) -> usize {
        self.owners.get(slot_of(key)).copied().unwrap_or(0)
    }

    pub fn address(&self, node: usize) -> String {
        self.nodes[node].address.to_string()
    }

    pub fn db(&self) -> i64 {
        self.connector.db()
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
        Ok(self.redirected || self.slot_ranges()? != self.ranges)
    }

    /// Runs a command that has no key on one node.
    pub fn ask<T: FromRedisValue>(&mut self, node: usize, command: &Cmd) -> Result<T> {
        let node = &mut self.nodes[node];
        (command.query(&mut node.connection)).map_err(|error| anyhow!("{}: {error}", node.address))
    }
}
