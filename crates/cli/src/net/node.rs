//! One server that the tool works on.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use redis::{InfoDict, cmd};

use super::connect::Hello;
use super::pace::Stopwatch;
use super::{Address, Connection, Connector};

pub struct Node {
    pub connection: Connection,
    /// What it said when the connection was opened.
    pub hello: Hello,
    /// Identifies the process, unless INFO is forbidden.
    run_id: Option<String>,
    /// The SHA-1 of each script that the server has been sent.
    pub cached_scripts: HashSet<&'static str>,
    has_eval_ro: Option<bool>,
    pub stopwatch: Stopwatch,
}

impl Node {
    pub fn open(connector: &Connector, address: &Address, wait: Duration) -> Result<Self> {
        let (mut connection, hello) = connector.open_within(address, wait)?;
        let info = connection.ask::<InfoDict>(cmd("INFO").arg("server"));
        Ok(Self {
            connection,
            hello,
            run_id: info.ok().and_then(|info| info.get("run_id")),
            cached_scripts: HashSet::new(),
            has_eval_ro: None,
            stopwatch: Stopwatch::default(),
        })
    }

    pub fn address(&self) -> &Address {
        &self.connection.address
    }

    /// Redis 6 lacks these commands, and an ACL may forbid them.
    pub fn has_eval_ro(&mut self) -> bool {
        *self.has_eval_ro.get_or_insert_with(|| {
            let sha = sha1_smol::Sha1::from("return").digest().to_string();
            let mut works = |name, script| {
                self.connection
                    .ask::<()>(cmd(name).arg(script).arg(0))
                    .is_ok()
            };
            works("EVAL_RO", "return") && works("EVALSHA_RO", &sha)
        })
    }

    pub fn is_surely_same_process(&self, other: &Self) -> bool {
        self.run_id.is_some() && self.run_id == other.run_id
    }

    /// Whether the connection has failed, or the server was a primary and no longer is.
    pub fn is_lost(&mut self) -> bool {
        match Hello::ask(&mut self.connection) {
            Ok(now) => self.hello.is_primary && !now.is_primary,
            Err(error) => super::is_lost(&error),
        }
    }
}
