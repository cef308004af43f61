//! Learning which keys of the source change, without a change to its settings.
//!
//! It takes one more connection to each primary, which asks for the messages of client-side caching
//! (`CLIENT TRACKING`). They name each key that is written, and tell of a flush. While the connection
//! lasts, none is missed and the server is the same process.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use redis::{Value, cmd};
use xhash_commands::glob;

use crate::keyspace::key_type::is_ledger;
use crate::mirror::start_over;
use crate::net::{Connection, Servers, is_lost};

const CHANNEL: &str = "__redis__:invalidate";
/// The most memory that the names of changed keys may take. Past it, all keys are compared again.
const MAX_BYTES: usize = 128 << 20;
/// About what a name takes besides its bytes.
const BYTES_PER_KEY: usize = 64;

pub struct Watch {
    connections: Vec<Connection>,
    glob: Vec<u8>,
    changed: HashSet<Vec<u8>>,
    bytes: usize,
}

impl Watch {
    pub fn open(servers: &Servers, glob: &[u8]) -> Result<Self> {
        let (connector, mut connections) = (&servers.connector, Vec::new());
        for address in servers.primaries().map(|node| servers.address(node)) {
            let (mut connection, _) = connector.open(address, connector.timeout)?;
            let rights = format!("+client|id +client|tracking +subscribe +ping &{CHANNEL}");
            track(&mut connection, glob).with_context(|| {
                format!("cannot follow {address}, for which the user needs {rights}")
            })?;
            connections.push(connection);
        }
        Ok(Self {
            connections,
            glob: glob.into(),
            changed: HashSet::new(),
            bytes: 0,
        })
    }

    /// Takes in what the servers have sent. Starts over if one was flushed or its connection was
    /// lost before this call.
    pub fn poll(&mut self) -> Result<()> {
        let missed = |error| match is_lost(&error) {
            true => start_over(format!("{error:#}")),
            false => error,
        };
        for index in 0..self.connections.len() {
            // A refusal, as under MISCONF, marks the end of the messages just as well.
            let mut reply = match self.connections[index].ask(&cmd("PING")) {
                Err(error) if !is_lost(&error) => continue,
                reply => reply.map_err(missed)?,
            };
            while let Some(payload) = payload_of(reply) {
                self.take_in(payload)?;
                reply = self.connections[index].read().map_err(missed)?;
            }
        }
        Ok(())
    }

    /// The key of every change that was acknowledged before this call. A server sends the messages
    /// at the end of a turn of its loop, which can be just after its reply to the first PING.
    pub fn take_changed(&mut self) -> Result<Vec<Vec<u8>>> {
        self.poll()?;
        self.poll()?;
        self.bytes = 0;
        Ok(std::mem::take(&mut self.changed).into_iter().collect())
    }

    fn take_in(&mut self, payload: Value) -> Result<()> {
        let keys = redis::from_redis_value::<Option<Vec<Vec<u8>>>>(payload)?;
        for key in keys.ok_or_else(|| start_over("a database of the source was flushed"))? {
            let bytes = key.len() + BYTES_PER_KEY;
            if glob::matches(&self.glob, &key) && !is_ledger(&key) && self.changed.insert(key) {
                self.bytes += bytes;
            }
        }
        ensure!(
            self.bytes <= MAX_BYTES,
            start_over("keys change faster than they are copied")
        );
        Ok(())
    }
}

fn track(connection: &mut Connection, glob: &[u8]) -> Result<()> {
    let id: u64 = connection.ask(cmd("CLIENT").arg("ID"))?;
    let literal = glob.iter().take_while(|byte| !b"*?[\\".contains(byte));
    let prefix = ("BCAST", "PREFIX", &glob[..literal.count()]);
    connection.ask::<()>(cmd("CLIENT").arg(("TRACKING", "ON", "REDIRECT", id, prefix)))?;
    connection.ask(cmd("SUBSCRIBE").arg(CHANNEL))
}

/// What a message says, or `None` for the reply to PING.
fn payload_of(reply: Value) -> Option<Value> {
    let [_kind, _channel, payload] = reply.into_sequence().ok()?.try_into().ok()?;
    Some(payload)
}
