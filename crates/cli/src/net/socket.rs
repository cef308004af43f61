//! The bytes to and from a server. The `redis` crate's own sockets cannot be given a TLS server name.

use std::fmt;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use rustls::{ClientConnection, StreamOwned};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Address {
    Tcp(String, u16),
    Unix(PathBuf),
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Tcp(host, port) => write!(formatter, "{host}:{port}"),
            Self::Unix(path) => path.display().fmt(formatter),
        }
    }
}

impl Address {
    /// Tries each of a host's addresses in turn.
    pub(super) fn connect(&self, wait: Duration) -> io::Result<socket2::Socket> {
        let addresses = match self {
            Self::Unix(path) => return Ok(UnixStream::connect(path)?.into()),
            Self::Tcp(host, port) => (&host[..], *port).to_socket_addrs()?,
        };
        let mut result = Err(io::Error::other("the host has no address"));
        for address in addresses {
            result = result.or_else(|_| TcpStream::connect_timeout(&address, wait));
        }
        result.and_then(|tcp| tcp.set_nodelay(true).map(|()| tcp.into()))
    }
}

pub enum Socket {
    Plain(socket2::Socket),
    Tls(Box<StreamOwned<ClientConnection, socket2::Socket>>),
}

impl Socket {
    pub fn set_timeout(&self, wait: Duration) -> io::Result<()> {
        let plain = match self {
            Self::Plain(plain) => plain,
            Self::Tls(tls) => &tls.sock,
        };
        plain.set_read_timeout(Some(wait))?;
        plain.set_write_timeout(Some(wait))
    }

    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Plain(plain) => plain.write_all(bytes),
            Self::Tls(tls) => tls.write_all(bytes).and_then(|()| tls.flush()),
        }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let result = match self {
                Self::Plain(plain) => plain.read(buffer),
                Self::Tls(tls) => tls.read(buffer),
            };
            // A signal ends a read that has a timeout, but the batch should still be finished.
            if !matches!(&result, Err(error) if error.kind() == ErrorKind::Interrupted) {
                return result;
            }
        }
    }
}
