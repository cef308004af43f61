//! A node that has been reached: what it has said of itself, and what the checks have found.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use redis::{Cmd, FromRedisValue, ServerError, Value, cmd};

use super::finding::{Finding, Outcome};
use crate::net::{Address, Connection, Connector, Hello, Info};

/// Requests that are sent before their replies are read.
const PIPELINE: usize = 500;

pub type Settings = BTreeMap<String, Vec<u8>>;

/// What a server has of its own, from the oldest to the newest.
#[derive(PartialEq, PartialOrd)]
pub enum FieldExpiry {
    None,
    WithoutHsetex,
    Whole,
}

pub struct Node {
    pub address: Address,
    pub hello: Hello,
    /// The slots that it serves as a primary.
    pub slots: Vec<usize>,
    /// False if no write is sure to reach it, as for a primary with no slots.
    pub gets_writes: bool,
    connection: Connection,
    db: u32,
    /// As it was on arrival. Empty if the node would not give it.
    pub info: Info,
    /// Asked for once, when first needed.
    settings: Option<Option<Settings>>,
    /// Why it stopped answering, if it has. It is then asked nothing more.
    failure: Option<String>,
    outcome: Outcome,
}

impl Node {
    pub fn open(connector: &Connector, address: &Address, timeout: Duration) -> Result<Self> {
        let (mut connection, hello) = connector.open(address, timeout)?;
        connection.set_timeout(timeout)?;
        let mut node = Self {
            address: address.clone(),
            hello,
            slots: Vec::new(),
            gets_writes: true,
            connection,
            db: connector.db,
            info: Info::default(),
            settings: None,
            failure: None,
            outcome: Outcome::default(),
        };
        let info = |node: &mut Self| node.ask(cmd("INFO").arg("everything"));
        let info = node.checking("its replication, memory and keys", info);
        node.info = info.unwrap_or_default();
        match node.failure {
            Some(why) => bail!("{why}"),
            None => Ok(node),
        }
    }

    pub fn is_replica(&self) -> bool {
        !self.hello.is_primary
    }

    /// Its xhashes and xsets.
    pub fn module_keys(&self) -> u64 {
        self.info.count("xhash_hashes") + self.info.count("xhash_sets")
    }

    /// By its version, since the commands that would show it may be renamed, or the module's.
    pub fn field_expiry(&self) -> FieldExpiry {
        let is_from = |major, minor| self.hello.is_at_least(major, minor);
        match self.hello.is_valkey() {
            true if is_from(9, 0) => FieldExpiry::Whole,
            false if is_from(8, 0) => FieldExpiry::Whole,
            false if is_from(7, 4) => FieldExpiry::WithoutHsetex,
            _ => FieldExpiry::None,
        }
    }

    /// For a primary: whether it carries on the history of an earlier one.
    pub fn was_replica(&self) -> bool {
        self.info.get::<i64>("second_repl_offset") > Some(0)
    }

    /// The id of its replication history, which a replica shares with its primary.
    pub fn history(&self) -> Option<String> {
        self.info.get("master_replid")
    }

    /// True too if this node will not tell. After a failover a node keeps its old history's id as well.
    pub fn shares_history_with(&self, other: &Node) -> bool {
        let continues =
            |node: &Node, earlier: &Node| node.info.get("master_replid2") == earlier.history();
        self.history().is_none()
            || self.history() == other.history()
            || continues(self, other)
            || continues(other, self)
    }

    pub fn is_primary_of(&self, replica: &Node) -> bool {
        let is_pair = self.hello.is_primary && replica.is_replica();
        is_pair && self.history().is_some() && self.history() == replica.history()
    }

    pub fn is_same_process(&self, other: &Node) -> bool {
        let id = self.info.get::<String>("run_id");
        id.is_some() && id == other.info.get("run_id")
    }

    pub fn select(&mut self, db: u32) -> Result<()> {
        if db != self.db {
            self.ask::<()>(cmd("SELECT").arg(db))?;
            self.db = db;
        }
        Ok(())
    }

    /// The module's settings, unless it lacks the module or will not tell.
    pub fn settings(&mut self) -> Option<Settings> {
        if self.settings.is_none() && self.hello.has_module() {
            let get = |node: &mut Self| node.ask(cmd("XHCONFIG").arg("GET").arg("*"));
            self.settings = Some(self.checking("its xhash settings", get));
        }
        self.settings.clone().flatten()
    }

    /// Empty if its version of the module has no such setting.
    pub fn setting(&mut self, name: &str) -> Option<Vec<u8>> {
        Some(self.settings()?.remove(name).unwrap_or_default())
    }

    pub fn uses_any(&mut self, settings: &[&str]) -> bool {
        (settings.iter()).any(|name| self.setting(name).is_some_and(|value| !value.is_empty()))
    }

    pub fn ask<T: FromRedisValue>(&mut self, command: &Cmd) -> Result<T> {
        let reply = self.exchange(std::slice::from_ref(command))?.remove(0);
        self.parse(reply)
    }

    /// `None` if a cluster does not serve the key here at the moment.
    pub fn ask_about_keys<T: FromRedisValue>(
        &mut self,
        commands: &[Cmd],
    ) -> Result<Vec<Option<T>>> {
        let mut replies = Vec::new();
        for batch in commands.chunks(PIPELINE) {
            for reply in self.exchange(batch)? {
                replies.push(match &reply {
                    Value::ServerError(error) if matches!(error.code(), "MOVED" | "ASK") => None,
                    _ => Some(self.parse(reply)?),
                });
            }
        }
        Ok(replies)
    }

    pub fn ask_about_key<T: FromRedisValue>(&mut self, command: &Cmd) -> Result<Option<T>> {
        Ok(self
            .ask_about_keys(std::slice::from_ref(command))?
            .remove(0))
    }

    fn exchange(&mut self, commands: &[Cmd]) -> Result<Vec<Value>> {
        if let Some(why) = &self.failure {
            bail!("{why}");
        }
        (self.connection.ask_each(commands))
            .inspect_err(|error| self.failure = Some(format!("{error:#}")))
    }

    fn parse<T: FromRedisValue>(&mut self, reply: Value) -> Result<T> {
        let Value::ServerError(error) = reply else {
            return Ok(T::from_redis_value(reply)?);
        };
        let text = describe(&error);
        if matches!(error.code(), "BUSY" | "LOADING" | "NOAUTH") {
            self.failure = Some(text.clone());
        }
        Err(anyhow!(text))
    }

    pub fn find(&mut self, reason: &'static str, problem: &str, way_on: &str) -> &mut Finding {
        self.outcome.findings.push(Finding {
            node: self.address.to_string(),
            reason,
            problem: problem.into(),
            way_on: way_on.into(),
            is_danger: false,
        });
        self.outcome.findings.last_mut().expect("just pushed")
    }

    pub fn has_finding(&self, reasons: &[&str]) -> bool {
        (self.outcome.findings.iter()).any(|finding| reasons.contains(&finding.reason))
    }

    /// What `look` gives, or else `None` and a warning that `what` could not be checked.
    pub fn checking<T>(
        &mut self,
        what: &str,
        look: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Option<T> {
        look(self).map_err(|why| self.cannot_check(what, why)).ok()
    }

    pub fn cannot_check(&mut self, what: &str, why: impl Display) {
        let message = format!("{}: could not check {what}: {why}", self.address);
        if self.failure.is_none() && !self.outcome.unchecked.contains(&message) {
            self.outcome.unchecked.push(message);
        }
    }

    pub fn add_to(mut self, outcome: &mut Outcome) {
        outcome.nodes += 1;
        outcome.findings.append(&mut self.outcome.findings);
        outcome.unchecked.append(&mut self.outcome.unchecked);
        let failure = (self.failure).map(|why| Finding::unreachable(&self.address, &why));
        outcome.findings.extend(failure);
    }
}

/// Runs a check on each replica, with its primary if that was reached. Primaries must come first.
pub fn each_replica(nodes: &mut [Node], mut check: impl FnMut(&mut Node, Option<&mut Node>)) {
    let (primaries, replicas) = nodes.split_at_mut(nodes.partition_point(|it| it.hello.is_primary));
    for replica in replicas {
        let primary = primaries.iter_mut().find(|it| it.is_primary_of(replica));
        check(replica, primary);
    }
}

fn describe(error: &ServerError) -> String {
    let details = error.details().unwrap_or_default();
    // What follows only repeats the request.
    let details = details.split(", with args beginning").next();
    format!("{} {}", error.code(), details.unwrap_or_default())
}
