//! The xhashes and xsets that take the most memory.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;

use crate::keyspace::key_type::{is_set, item_name};
use crate::net::{Request, Servers};
use crate::ui::json_bytes::Bytes;
use crate::ui::report;
use crate::ui::text::quoted;

pub struct Largest {
    wanted: usize,
    /// Sizes in bytes, keys and their types, the largest first.
    keys: BTreeSet<(Reverse<u64>, Vec<u8>, String)>,
}

impl Largest {
    pub fn new(wanted: usize) -> Self {
        Self {
            wanted,
            keys: BTreeSet::new(),
        }
    }

    pub fn weigh(&mut self, servers: &mut Servers, keys: Vec<(Vec<u8>, String)>) -> Result<()> {
        let usage = |(key, _): &(Vec<u8>, _)| Request::subcommand("MEMORY", "USAGE", key);
        let sizes = servers.run::<Option<u64>>(keys.iter().map(usage))?;
        for ((key, key_type), bytes) in keys.into_iter().zip(sizes) {
            self.keys
                .extend(bytes.map(|bytes| (Reverse(bytes), key, key_type)));
            if self.keys.len() > self.wanted {
                self.keys.pop_last();
            }
        }
        Ok(())
    }

    pub fn show(self, servers: &mut Servers) -> Result<()> {
        let lengths = servers.run::<u64>(self.keys.iter().map(|(_, key, key_type)| {
            Request::command(if is_set(key_type) { "XSCARD" } else { "XHLEN" }, key)
        }))?;
        let mut text = format!("{:>12}  {:>10}  KEY", "BYTES", "FIELDS");
        let mut keys = Vec::new();
        for ((Reverse(bytes), key, key_type), fields) in self.keys.iter().zip(lengths) {
            text += &format!("\n{bytes:>12}  {fields:>10}  {}", quoted(key));
            let items = format!("{}s", item_name(key_type));
            keys.push(json!({"key": Bytes::of(key), "bytes": bytes, items: fields}));
        }
        report::result(&text, json!({"event": "largest", "keys": keys}))
    }
}
