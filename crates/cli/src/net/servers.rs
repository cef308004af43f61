//! Pipelines over the primaries of a cluster. A lone server is a cluster of one.
//!
//! A request is sent again only after a reply saying that it did not run. A lost connection
//! is an error: whether its requests ran is unknown.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use redis::{Cmd, Connection, ConnectionAddr, FromRedisValue, ServerError, Value, cmd};

use super::connect::{ConnectOptions, Connector};
use super::request::{Action, Request};
use super::slots::{SLOTS, SlotRange, parse_ranges, slot_of};

const RETRY_PAUSE: Duration = Duration::from_millis(20);

struct Node {
    address: ConnectionAddr,
    connection: Connection,
    cached_scripts: HashSet<&'static str>,
    /// Why the connection is lost. A reply that came late would be taken for that of a later request.
    lost: Option<String>,
}

impl Node {
    fn read(&mut self) -> Result<Value> {
        if let Some(why) = &self.lost {
            bail!("{why}");
        }
        self.connection.recv_response().map_err(|error| {
            let why = format!("no reply from {}: {error}", self.address);
            anyhow!("{}", self.lost.insert(why))
        })
    }
}

pub struct Servers {
    connector: Connector,
    nodes: Vec<Node>,
    /// The node of each slot; empty outside a cluster.
    owners: Vec<usize>,
    /// The nodes that held keys when the tool connected.
    primaries: Vec<usize>,
    ranges: Vec<SlotRange>,
    redirected: bool,
    pub has_module: bool,
}

/// A request that has not been answered yet.
struct Pending {
    index: usize,
    /// The node that an ASK reply pointed to.
    asked: Option<usize>,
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

    fn node_at(&mut self, address: ConnectionAddr) -> Result<usize> {
        if let Some(node) = self.nodes.iter().position(|node| node.address == address) {
            return Ok(node);
        }
        self.nodes.push(Node {
            connection: self.connector.open(&address)?,
            address,
            cached_scripts: HashSet::new(),
            lost: None,
        });
        Ok(self.nodes.len() - 1)
    }

    pub fn is_cluster(&self) -> bool {
        !self.owners.is_empty()
    }

    pub fn primaries(&self) -> Vec<usize> {
        self.primaries.clone()
    }

    pub fn address(&self, node: usize) -> String {
        self.nodes[node].address.to_string()
    }

    pub fn db(&self) -> i64 {
        self.connector.db()
    }

    /// Whether one script may touch both keys.
    pub fn together(&self, a: &[u8], b: &[u8]) -> bool {
        !self.is_cluster() || slot_of(a) == slot_of(b)
    }

    pub fn has_native_field_expiry(&mut self) -> Result<bool> {
        let found: Vec<Value> = self.ask(0, cmd("COMMAND").arg("INFO").arg("HPEXPIREAT"))?;
        // In a cluster `native-names` lists a placeholder, which has another arity.
        Ok(
            matches!(found.as_slice(), [Value::Array(facts)] if facts.get(1) == Some(&Value::Int(-6))),
        )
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

    /// Runs requests that change nothing, and returns the replies in order or the first error.
    pub fn run<T: FromRedisValue>(&mut self, requests: &[Request]) -> Result<Vec<T>> {
        self.run_each(requests).into_iter().collect()
    }

    /// Runs the requests, each on the node that has its keys, and says in order how each went.
    /// They are sent together, so one that fails does not stop the others.
    pub fn run_each<T: FromRedisValue>(&mut self, requests: &[Request]) -> Vec<Result<T>> {
        let mut replies: Vec<_> = requests.iter().map(|_| Ok(Value::Nil)).collect();
        let mut pending: Vec<_> = (0..requests.len())
            .map(|index| Pending { index, asked: None })
            .collect();
        let give_up = Instant::now() + self.connector.timeout;
        for round in 0.. {
            if pending.is_empty() {
                break;
            }
            if round > 1 {
                std::thread::sleep(RETRY_PAUSE);
            }
            for (node, sent) in self.send(requests, std::mem::take(&mut pending)) {
                for Pending { index, asked } in sent {
                    match self.receive(node, asked.is_some()) {
                        Ok(Value::ServerError(error)) => {
                            let in_time = round == 0 || Instant::now() < give_up;
                            let retry = self.prepare_retry(node, &error, in_time);
                            match retry.with_context(|| requests[index].place()) {
                                Ok(asked) => pending.push(Pending { index, asked }),
                                Err(error) => replies[index] = Err(error),
                            }
                        }
                        reply => replies[index] = reply,
                    }
                }
            }
        }
        let parse = |reply: Result<Value>| Ok(T::from_redis_value(reply?)?);
        replies.into_iter().map(parse).collect()
    }

    /// Writes to all nodes before reading from any, so that they work side by side.
    fn send(
        &mut self,
        requests: &[Request],
        pending: Vec<Pending>,
    ) -> BTreeMap<usize, Vec<Pending>> {
        let mut by_node = BTreeMap::<usize, Vec<Pending>>::new();
        for item in pending {
            let owner = self.owners.get(slot_of(requests[item.index].key()));
            let node = item.asked.or(owner.copied()).unwrap_or(0);
            by_node.entry(node).or_default().push(item);
        }
        for (&node, items) in &by_node {
            let node = &mut self.nodes[node];
            let mut bytes = Vec::new();
            for item in items {
                if item.asked.is_some() {
                    cmd("ASKING").write_packed_command(&mut bytes);
                }
                let request = &requests[item.index];
                let cached = match request.action {
                    Action::Script(script) => !node.cached_scripts.insert(&script.sha),
                    Action::Command(_) => false,
                };
                request.encode(cached, &mut bytes);
            }
            if node.lost.is_none()
                && let Err(error) = node.connection.send_packed_command(&bytes)
            {
                node.lost = Some(format!("cannot write to {}: {error}", node.address));
            }
        }
        by_node
    }

    /// The reply to one request, or the error of the ASKING that went before it.
    fn receive(&mut self, node: usize, after_asking: bool) -> Result<Value> {
        let node = &mut self.nodes[node];
        let asking = after_asking.then(|| node.read()).transpose()?;
        let reply = node.read()?;
        asking.map(Value::extract_error).transpose()?;
        Ok(reply)
    }

    /// Fails unless sending again can help. Returns the node to go to if the error is an ASK.
    fn prepare_retry(
        &mut self,
        node: usize,
        error: &ServerError,
        in_time: bool,
    ) -> Result<Option<usize>> {
        let details = error.details().unwrap_or_default();
        match error.code() {
            "MOVED" | "ASK" if in_time && self.is_cluster() => {
                self.redirected = true;
                let (slot, host, port) = parse_redirect(details).context("bad redirection")?;
                let target = self.node_at(self.connector.node_address(host, port))?;
                if error.code() == "ASK" {
                    return Ok(Some(target));
                }
                self.owners[slot % SLOTS] = target;
            }
            "NOSCRIPT" if in_time => self.nodes[node].cached_scripts.clear(),
            "TRYAGAIN" | "CLUSTERDOWN" | "LOADING" | "BUSY" if in_time => {}
            code => bail!("{}: {code} {details}", self.address(node)),
        }
        Ok(None)
    }
}

fn parse_redirect(details: &str) -> Option<(usize, &str, u16)> {
    let (slot, address) = details.split_once(' ')?;
    let (host, port) = address.rsplit_once(':')?;
    Some((slot.parse().ok()?, host, port.parse().ok()?))
}
