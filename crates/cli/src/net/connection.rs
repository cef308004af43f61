//! Commands and replies on one socket.

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow};
use redis::{Cmd, FromRedisValue, Parser, RedisError, ServerError, ToRedisArgs, Value, cmd};

use super::error::{Lost, Refused, has_code};
use super::info::Info;
use super::socket::{Address, Socket};

/// It speaks RESP2. If the socket fails, [`super::is_lost`] knows the error.
pub struct Connection {
    pub address: Address,
    socket: Socket,
    parser: Parser,
    timeout: Duration,
    /// Whether the server answers TIME.
    has_clock: bool,
    pub(super) last_write: Instant,
    /// Why the socket failed, if it has. It is then not used again, because a reply that came late
    /// would be mistaken for the reply to a later request.
    pub(super) failure: Option<io::Error>,
}

impl Connection {
    pub(super) fn new(address: Address, socket: Socket, timeout: Duration) -> io::Result<Self> {
        socket.set_timeout(timeout)?;
        Ok(Self {
            address,
            socket,
            parser: Parser::new(),
            timeout,
            has_clock: true,
            last_write: Instant::now(),
            failure: None,
        })
    }

    pub fn set_timeout(&mut self, timeout: Duration) -> io::Result<()> {
        self.timeout = timeout;
        self.socket.set_timeout(timeout)
    }

    /// Sends a command and reads one reply. An error reply is an error.
    pub fn ask<T: FromRedisValue>(&mut self, command: &Cmd) -> Result<T> {
        self.write(&command.get_packed_command());
        let reply = self.read()?;
        self.parse(reply)
    }

    pub fn info(&mut self, sections: impl ToRedisArgs) -> Result<Info> {
        self.ask(cmd("INFO").arg(sections))
    }

    /// Sends the commands together and reads their replies, of which some may be errors.
    pub fn ask_each(&mut self, commands: &[Cmd]) -> Result<Vec<Value>> {
        let packed: Vec<_> = commands.iter().flat_map(Cmd::get_packed_command).collect();
        self.write(&packed);
        commands.iter().map(|_| self.read()).collect()
    }

    pub(super) fn parse<T: FromRedisValue>(&self, reply: Value) -> Result<T> {
        match reply {
            Value::ServerError(error) => Err(self.refusal(&error).into_error()),
            reply => {
                T::from_redis_value(reply).map_err(|error| anyhow!("{}: {error}", self.address))
            }
        }
    }

    /// If the write fails, each later `read` reports it.
    fn write(&mut self, commands: &[u8]) {
        if self.failure.is_none() {
            self.last_write = Instant::now();
            self.failure = self.socket.send(commands).err();
        }
    }

    /// Sends a burst between two TIMEs, so that a slow network is not taken for a busy server.
    pub(super) fn write_timed(&mut self, commands: &[u8]) {
        let time = self.has_clock.then(|| cmd("TIME").get_packed_command());
        let time = time.unwrap_or_default();
        self.write(&[&time, commands, &time].concat());
    }

    /// Returns what `read` makes of a burst's replies, and how long the server took over them. If
    /// TIME is refused, the tool's own clock has to do.
    pub(super) fn read_timed<T>(
        &mut self,
        start: Instant,
        read: impl FnOnce(&mut Self) -> T,
    ) -> (T, Duration) {
        if !self.has_clock {
            return (read(self), start.elapsed());
        }
        let (before, replies, after) = (self.read_clock(), read(self), self.read_clock());
        let busy = (before.zip(after)).and_then(|(before, after)| after.checked_sub(before));
        match self.failure {
            Some(_) => (replies, Duration::ZERO),
            None => (replies, busy.unwrap_or(Duration::MAX).min(start.elapsed())),
        }
    }

    fn read_clock(&mut self) -> Option<Duration> {
        let time = self.read().and_then(|reply| self.parse(reply));
        self.has_clock &= !(time.as_ref()).is_err_and(|error| has_code(error, &["NOPERM", "ERR"]));
        let (seconds, micros) = time.ok()?;
        Some(Duration::from_secs(seconds) + Duration::from_micros(micros))
    }

    /// The next reply, or message of a subscription.
    pub fn read(&mut self) -> Result<Value> {
        if self.failure.is_none() {
            match self.parser.parse_value(&mut self.socket) {
                Ok(reply) => return Ok(reply),
                Err(error) => self.failure = Some(io_error(&error)),
            }
        }
        Err(self.lost())
    }

    pub(super) fn refusal(&self, error: &ServerError) -> Refused {
        Refused {
            address: self.address.to_string(),
            code: error.code().into(),
            details: error.details().unwrap_or_default().into(),
        }
    }

    fn lost(&self) -> Error {
        let why = match &self.failure {
            Some(error) if is_timeout(error) => format!(" within {} s", self.timeout.as_secs()),
            Some(error) if error.kind() != ErrorKind::UnexpectedEof => format!(": {error}"),
            _ => ": it closed the connection".into(),
        };
        Lost(format!("no reply from {}{why}", self.address)).into()
    }
}

pub(super) fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)
}

fn io_error(error: &RedisError) -> io::Error {
    let source = std::error::Error::source(error);
    // The `redis` crate keeps the socket's error behind an `Arc`.
    type Shared = std::sync::Arc<dyn std::error::Error + Send + Sync>;
    let io_error = source.and_then(|source| match source.downcast_ref::<Shared>() {
        Some(shared) => shared.downcast_ref::<io::Error>(),
        None => source.downcast_ref(),
    });
    match io_error {
        Some(error) => io::Error::new(error.kind(), error.to_string()),
        None => io::Error::new(ErrorKind::InvalidData, "its reply cannot be parsed"),
    }
}
