//! One socket to a server.

use std::time::Duration;

use anyhow::Result;
use redis::{Cmd, FromRedisValue, Value};

use super::resume::Lost;

/// It speaks RESP2 until it is sent `HELLO 3`. If the socket fails, [`super::is_lost`] knows the error.
pub struct Connection(pub(super) redis::Connection, pub(super) Duration);

impl Connection {
    /// Sends a command and reads one reply. An error reply is an error.
    pub fn ask<T: FromRedisValue>(&mut self, command: &Cmd) -> Result<T> {
        Ok(command.query(&mut self.0)?)
    }

    /// The next message, such as one of a subscription, or `None` if none comes in time.
    pub fn receive_within(&mut self, wait: Duration) -> Result<Option<Value>> {
        self.0
            .set_read_timeout(Some(wait.max(Duration::from_micros(1))))?;
        let reply = self.0.recv_response();
        self.0.set_read_timeout(Some(self.1))?;
        match reply {
            Err(error) if error.is_timeout() => Ok(None),
            reply => Ok(Some(reply.map_err(|error| Lost(error.to_string()))?)),
        }
    }
}
