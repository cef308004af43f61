//! `STORE`. Replicas and the AOF get the list itself, since which fields they would see in a sort of
//! their own depends on their clock and their settings.

use super::native::Native;
use crate::host::ServerHost;
use server_api::{EventClass, OwnedStr, Replicator, Str, Touch};
use std::ffi::CStr;
use xhash_commands::{Error, MAX_BYTES, MAX_WORDS};
use xhash_engine::Host;

pub struct Destination {
    name: OwnedStr,
    /// The command that this server has for deleting a key.
    delete: &'static CStr,
}

impl Destination {
    /// Fails if the result could not be replicated.
    pub fn new(host: &mut ServerHost, name: &[u8]) -> Result<Self, Error> {
        match host.delete_command().filter(|_| host.has_command(c"RPUSH")) {
            Some(delete) => Ok(Self {
                name: OwnedStr::new(name),
                delete,
            }),
            None => Err(Error::fixed(
                "ERR SORT with STORE cannot be replicated: RPUSH, or both UNLINK and DEL, are renamed",
            )),
        }
    }

    /// The server first stores a sample, which `values` then replace. So it is the server that checks
    /// the user's right to the whole call, drops the old value and its TTL, sends the events, aborts
    /// watching transactions and wakes blocked clients.
    pub fn store(
        &self,
        host: &mut ServerHost,
        native: Native,
        values: &[OwnedStr],
    ) -> Result<(), Error> {
        let existed = !host.peek(&self.name).is_missing();
        match native.store_sample(host, &self.name, values.is_empty())? {
            Some(sample_length) => {
                let mut list = host.server.open_to_write(&self.name, Touch::No);
                values.iter().for_each(|value| list.push_back(value));
                (0..sample_length).for_each(|_| list.pop_front());
            }
            None if existed || !values.is_empty() => self.store_unaided(host, values),
            None => {}
        }
        if existed || !values.is_empty() {
            self.replicate(host, values);
        }
        Ok(())
    }

    fn store_unaided(&self, host: &mut ServerHost, values: &[OwnedStr]) {
        let mut list = host.server.open_to_write(&self.name, Touch::No);
        list.unlink();
        values.iter().for_each(|value| list.push_back(value));
        list.close_modified();
        let (class, event) = match values.is_empty() {
            true => (EventClass::Generic, c"del"),
            false => (EventClass::List, c"sortstore"),
        };
        host.server.notify(class, event, &self.name, &[]);
    }

    fn replicate(&self, host: &ServerHost, values: &[OwnedStr]) {
        let mut replicator = Replicator::new(host.server, host.arguments);
        let (mut words, mut bytes): (Vec<&Str>, _) = (vec![&self.name], 0);
        replicator.replicate_strings(self.delete, &words);
        for (at, value) in values.iter().enumerate() {
            words.push(value);
            bytes += value.bytes().len();
            if words.len() > MAX_WORDS || bytes >= MAX_BYTES || at + 1 == values.len() {
                replicator.replicate_strings(c"RPUSH", &words);
                words.truncate(1);
                bytes = 0;
            }
        }
    }
}
