//! One server that the tool works on.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Result, ensure};
use redis::cmd;

use super::connect::{Connector, Hello};
use super::connection::Connection;
use super::error::{Lost, is_lost, unless_lost};
use super::socket::Address;
use crate::ui::report;

pub struct Node {
    pub connection: Connection,
    /// What it said when the connection was opened.
    pub hello: Hello,
    /// Identifies the process, unless INFO is forbidden.
    run_id: Option<String>,
    /// The SHA-1 of each script that the server has been sent.
    pub cached_scripts: HashSet<&'static str>,
    has_eval_ro: Option<bool>,
}

impl Node {
    pub fn open(connector: &Connector, address: &Address, wait: Duration) -> Result<Self> {
        let (mut connection, hello) = connector.open(address, wait)?;
        let info = connection.info("server");
        Ok(Self {
            connection,
            hello,
            run_id: info.ok().and_then(|info| info.get("run_id")),
            cached_scripts: HashSet::new(),
            has_eval_ro: None,
        })
    }

    pub fn address(&self) -> &Address {
        &self.connection.address
    }

    /// Redis 6 lacks these commands, and an ACL may forbid them.
    pub fn has_eval_ro(&mut self) -> bool {
        *self.has_eval_ro.get_or_insert_with(|| {
            let sha = sha1_smol::Sha1::from("return").digest().to_string();
            let connection = &mut self.connection;
            let mut works = |name, script| connection.ask::<()>(cmd(name).arg((script, 0))).is_ok();
            works("EVAL_RO", "return") && works("EVALSHA_RO", &sha)
        })
    }

    pub fn is_surely_same_process(&self, other: &Self) -> bool {
        self.run_id.is_some() && self.run_id == other.run_id
    }

    /// Fails with [`Lost`] unless the server answers, and has the latest data. A replica will do
    /// only if the user named it, it was one all along, and it is following its primary.
    pub fn check(&mut self, needs_primary: bool) -> Result<()> {
        let address = self.address().clone();
        let hello = unless_lost(Hello::ask(&mut self.connection))?;
        if hello.as_ref().unwrap_or(&self.hello).is_primary {
            self.hello.is_primary = true;
            return Ok(());
        }
        ensure!(
            !needs_primary && !self.hello.is_primary,
            Lost(format!("{address} has become a replica"))
        );
        match self.connection.info("replication") {
            Ok(info) => ensure!(
                !info.is_link_down(),
                Lost(format!(
                    "{address} is a replica whose link to its primary is down, so its data may be \
                     stale: connect to the primary, or if that is gone, run REPLICAOF NO ONE"
                ))
            ),
            Err(error) if is_lost(&error) => return Err(error),
            Err(error) => {
                let message = format!("cannot tell whether this replica is stale: {error:#}");
                report::warn_once("link_unknown", &message)?;
            }
        }
        Ok(())
    }
}
