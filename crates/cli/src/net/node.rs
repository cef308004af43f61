//! The connection to one server.

use std::collections::HashSet;

use anyhow::{Result, anyhow, bail};
use redis::{Connection, ConnectionAddr, Value};

pub struct Node {
    pub address: ConnectionAddr,
    pub connection: Connection,
    /// The SHA-1 of each script that the server has been sent.
    pub cached_scripts: HashSet<&'static str>,
    /// Why the connection failed, if it has. It is then not used again, because a reply that came
    /// late would be mistaken for the reply to a later request.
    failure: Option<String>,
}

impl Node {
    pub fn new(address: ConnectionAddr, connection: Connection) -> Self {
        Self {
            address,
            connection,
            cached_scripts: HashSet::new(),
            failure: None,
        }
    }

    /// If the write fails, each later `read` reports it.
    pub fn write(&mut self, commands: &[u8]) {
        if self.failure.is_none()
            && let Err(error) = self.connection.send_packed_command(commands)
        {
            self.failure = Some(format!("cannot write to {}: {error}", self.address));
        }
    }

    pub fn read(&mut self) -> Result<Value> {
        if let Some(why) = &self.failure {
            bail!("{why}");
        }
        self.connection.recv_response().map_err(|error| {
            let why = format!("no reply from {}: {error}", self.address);
            anyhow!("{}", self.failure.insert(why))
        })
    }
}
