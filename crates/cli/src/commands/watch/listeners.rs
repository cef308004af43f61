//! One blocking `XHSTREAMS` on each primary, each in a thread of its own.

use std::collections::HashSet;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;
use std::time::Duration;

use anyhow::{Error, Result};
use redis::cmd;

use crate::net::{Address, Connector};

const BLOCK: Duration = Duration::from_secs(30);

/// The keys of streams, or why a listener has ended.
type News = Result<Vec<Vec<u8>>, (Address, Error)>;

pub struct Listeners {
    stream: Vec<u8>,
    nodes: HashSet<Address>,
    sender: SyncSender<News>,
    receiver: Receiver<News>,
}

impl Listeners {
    pub fn new(stream: &[u8]) -> Self {
        // While the worker is busy, news gathers on the servers, where each stream counts once.
        let (sender, receiver) = sync_channel(0);
        Self {
            stream: stream.into(),
            nodes: HashSet::new(),
            sender,
            receiver,
        }
    }

    /// Starts to listen to this primary, unless that is being done.
    pub fn cover(&mut self, connector: &Connector, address: Address) -> Result<()> {
        if self.nodes.contains(&address) {
            return Ok(());
        }
        let (mut connection, _) = connector.open(&address, connector.timeout)?;
        connection.set_timeout(BLOCK + connector.timeout)?;
        let (stream, mut cursor) = (self.stream.clone(), "0".to_owned());
        let mut ask = move |block: Option<Duration>| -> Result<_> {
            let block = block.map(|time| ("BLOCK", time.as_millis() as u64));
            let streams;
            (cursor, streams) = connection.ask(cmd("XHSTREAMS").arg((&stream, &cursor, block)))?;
            Ok(streams)
        };
        // A wrong name or a missing right must show before the worker writes anything.
        let (mut news, sender) = (Ok(ask(None)?), self.sender.clone());
        self.nodes.insert(address.clone());
        thread::spawn(move || {
            loop {
                let has_ended = news.is_err();
                if sender.send(news).is_err() || has_ended {
                    return;
                }
                news = ask(Some(BLOCK)).map_err(|error| (address.clone(), error));
            }
        });
        Ok(())
    }

    /// The streams in the next reply, or none if no reply comes in time.
    pub fn news(&mut self, wait: Duration) -> Result<Vec<Vec<u8>>> {
        let news = self.receiver.recv_timeout(wait).unwrap_or(Ok(Vec::new()));
        news.map_err(|(address, error)| {
            self.nodes.remove(&address);
            error
        })
    }
}
