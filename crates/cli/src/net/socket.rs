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

pub enum Socket {
    Tcp(TcpStream),
    Tls(Box<StreamOwned<ClientConnection, TcpStream>>),
    Unix(UnixStream),
}

/// Tries each of the host's addresses in turn.
pub fn connect_tcp(host: &str, port: u16, wait: Duration) -> io::Result<TcpStream> {
    let mut result = Err(io::Error::other("the host has no address"));
    for address in (host, port).to_socket_addrs()? {
        result = result.or_else(|_| TcpStream::connect_timeout(&address, wait));
    }
    let stream = result?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

impl Socket {
    pub fn set_timeout(&self, wait: Duration) -> io::Result<()> {
        let wait = Some(wait.max(Duration::from_micros(1)));
        let tcp = match self {
            Self::Tcp(tcp) => tcp,
            Self::Tls(tls) => &tls.sock,
            Self::Unix(unix) => {
                return unix
                    .set_read_timeout(wait)
                    .and(unix.set_write_timeout(wait));
            }
        };
        tcp.set_read_timeout(wait).and(tcp.set_write_timeout(wait))
    }

    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Tcp(tcp) => tcp.write_all(bytes),
            Self::Tls(tls) => tls.write_all(bytes).and_then(|()| tls.flush()),
            Self::Unix(unix) => unix.write_all(bytes),
        }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let result = match self {
                Self::Tcp(tcp) => tcp.read(buffer),
                Self::Tls(tls) => tls.read(buffer),
                Self::Unix(unix) => unix.read(buffer),
            };
            // A signal ends a read that has a timeout, but the batch should still be finished.
            if !matches!(&result, Err(error) if error.kind() == ErrorKind::Interrupted) {
                return result;
            }
        }
    }
}
