//! The primaries of a cluster, or a standalone server, and what they can do.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;
use redis::{Cmd, FromRedisValue, Value, cmd};
use xhash_slots::{SLOTS, slot_of};

use super::connect::Connector;
use super::connection::{Connection, is_timeout};
use super::info::Info;
use super::node::Node;
use super::pace::Pace;
use super::sentinel::Sentinels;
use super::slot_ranges::{SlotRange, same_layout, slot_ranges};
use super::socket::Address;
use crate::ui::report;

/// The least that a server's `timeout` setting can be.
const SHORTEST_IDLE_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Servers {
    pub connector: Connector,
    pub(super) sentinels: Option<Sentinels>,
    pub is_cluster: bool,
    /// First those that held keys when the tool connected, or their successors.
    pub(super) nodes: Vec<Node>,
    pub(super) primary_count: usize,
    /// The node of each slot; empty outside a cluster.
    pub(super) owners: Vec<usize>,
    /// As they were when the tool last connected.
    pub(super) ranges: Vec<SlotRange>,
    /// Whether a slot is known to have gone to another node, other than by a failover.
    pub(super) resharded: bool,
    pub pace: Pace,
    pub(super) takeovers: u64,
    /// When the tool last looked for a failover that has broken no connection.
    pub(super) last_look: Option<Instant>,
}

impl Servers {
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

    /// A node to send to. If its server has closed the connection for being idle, it gets another.
    pub(super) fn awake(&mut self, number: usize) -> &mut Node {
        let (node, connector) = (&mut self.nodes[number], &self.connector);
        if node.connection.failure.is_none()
            && node.connection.last_write.elapsed() >= SHORTEST_IDLE_TIMEOUT
            && node.check(false).is_err()
            && (node.connection.failure.as_ref()).is_some_and(|why| !is_timeout(why))
            && let Ok(new) = Node::open(connector, node.address(), SHORTEST_IDLE_TIMEOUT)
            && new.is_surely_same_process(node)
            && new.hello.is_primary == node.hello.is_primary
        {
            *node = new;
            // An output that has been closed fails the summary too.
            let _ = report::warn("reconnected", &format!("reconnected to {}", node.address()));
        }
        node
    }

    pub(super) fn node_at(&mut self, address: &Address) -> Result<usize> {
        if let Some(node) = self.nodes.iter().position(|node| node.address() == address) {
            return Ok(node);
        }
        let node = Node::open(&self.connector, address, self.connector.timeout)?;
        self.nodes.push(node);
        Ok(self.nodes.len() - 1)
    }

    pub fn has_module(&self) -> bool {
        self.primaries()
            .all(|node| self.nodes[node].hello.has_module())
    }

    /// Otherwise the user named one server, which may be a replica.
    pub(super) fn needs_primaries(&self) -> bool {
        self.is_cluster || self.sentinels.is_some()
    }

    pub fn primaries(&self) -> Range<usize> {
        0..self.primary_count
    }

    pub fn primary_for_key(&self, key: &[u8]) -> usize {
        self.owners.get(slot_of(key)).copied().unwrap_or(0)
    }

    pub fn address(&self, node: usize) -> &Address {
        self.nodes[node].address()
    }

    pub fn db(&self) -> u32 {
        self.connector.db
    }

    /// Whether one script may touch both keys, which outside a cluster it always may.
    pub fn same_slot(&self, a: &[u8], b: &[u8]) -> bool {
        !self.is_cluster || slot_of(a) == slot_of(b)
    }

    pub fn has_native_field_expiry(&mut self) -> Result<bool> {
        self.has_any_of_its_own(&["HPEXPIREAT"])
    }

    /// The module may register native names. Redis 6, whose replies are shorter, does not flag them.
    pub fn has_any_of_its_own(&mut self, commands: &[&str]) -> Result<bool> {
        let found: Vec<Option<Vec<Value>>> =
            self.ask(0, cmd("COMMAND").arg("INFO").arg(commands))?;
        let has_module = self.nodes[0].hello.has_module();
        let flag = Value::SimpleString("module".into());
        Ok(found.iter().flatten().any(|facts| {
            let flags = facts.get(2).and_then(Value::as_sequence);
            !(has_module && (facts.len() < 8 || flags.is_some_and(|it| it.contains(&flag))))
        }))
    }

    /// The databases that have keys on any primary.
    pub fn databases_with_keys(&mut self) -> Result<BTreeSet<u32>> {
        let mut databases = BTreeSet::new();
        for node in self.primaries() {
            databases.extend(self.info(node, "keyspace")?.databases());
        }
        Ok(databases)
    }

    /// Whether keys may have changed nodes since the tool connected.
    pub fn slots_moved(&mut self) -> Result<bool> {
        if !self.is_cluster {
            return Ok(false);
        }
        for node in self.primaries() {
            // Only the node that gives a slot away lists it, as [slot->-receiver].
            let nodes: String = self.ask(node, cmd("CLUSTER").arg("NODES"))?;
            if nodes.contains("->-") {
                return Ok(true);
            }
        }
        let now = slot_ranges(&self.connector, &mut self.nodes[0].connection)?;
        Ok(self.resharded || !same_layout(&self.ranges, &now))
    }

    /// Runs a command that has no key on one node.
    pub fn ask<T: FromRedisValue>(&mut self, node: usize, command: &Cmd) -> Result<T> {
        self.awake(node).connection.ask(command)
    }

    pub fn info(&mut self, node: usize, section: &str) -> Result<Info> {
        self.awake(node).connection.info(section)
    }

    /// [`Servers::ask`], for a command that costs enough to count towards `--share`.
    pub fn ask_gently<T: FromRedisValue>(&mut self, node: usize, command: &Cmd) -> Result<T> {
        let start = self.pace.rest();
        let connection = &mut self.awake(node).connection;
        connection.write_timed(&command.get_packed_command());
        let (reply, busy) = connection.read_timed(start, Connection::read);
        let reply = reply.and_then(|reply| connection.parse(reply));
        self.pace.spent(start, busy);
        reply
    }
}
