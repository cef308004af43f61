//! The xhashes that take the most memory.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;

use crate::json_bytes::Bytes;
use crate::net::{Request, Servers};
use crate::report::Report;
use crate::text::quoted;

pub struct Largest {
    wanted: usize,
    /// Sizes in bytes and keys, the largest first.
    keys: BTreeSet<(Reverse<u64>, Vec<u8>)>,
}

impl Largest {
    pub fn new(wanted: usize) -> Self {
        Self {
            wanted,
            keys: BTreeSet::new(),
        }
    }

    pub fn weigh(&mut self, servers: &mut Servers, xhashes: Vec<Vec<u8>>) -> Result<()> {
        let requests: Vec<_> = (xhashes.iter())
            .map(|key| Request::subcommand("MEMORY", "USAGE", key))
            .collect();
        let sizes = servers.run::<Option<u64>>(&requests)?;
        for (key, bytes) in xhashes.into_iter().zip(sizes) {
            self.keys.extend(bytes.map(|bytes| (Reverse(bytes), key)));
            if self.keys.len() > self.wanted {
                self.keys.pop_last();
            }
        }
        Ok(())
    }

    pub fn show(self, servers: &mut Servers, report: &Report) -> Result<()> {
        let requests: Vec<_> = (self.keys.iter())
            .map(|(_, key)| Request::command("XHLEN", key))
            .collect();
        let lengths = servers.run::<u64>(&requests)?;
        let mut text = format!("{:>12}  {:>10}  KEY", "BYTES", "FIELDS");
        let mut keys = Vec::new();
        for ((Reverse(bytes), key), fields) in self.keys.iter().zip(lengths) {
            text += &format!("\n{bytes:>12}  {fields:>10}  {}", quoted(key));
            keys.push(json!({"key": Bytes::of(key), "bytes": bytes, "fields": fields}));
        }
        Ok(report.result(&text, json!({"event": "largest", "keys": keys}))?)
    }
}
