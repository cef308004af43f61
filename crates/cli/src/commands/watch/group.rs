//! The commands of one consumer of a group, on many streams at once.

use std::time::Duration;

use anyhow::Result;
use redis::Value;

use super::batch::Batch;
use super::entry::{Entry, Id};
use crate::net::{Request, Servers, has_code};
use crate::ui::report;

pub struct Group<'a> {
    pub name: &'a [u8],
    pub consumer: &'a [u8],
    pub claim_after: Duration,
    /// The stream whose groups count for every slot: in a cluster, `STREAM:{0}`.
    pub registry: Vec<u8>,
}

/// What a visit to some streams has found.
#[derive(Default)]
pub struct Found<'s> {
    pub entries: Vec<(&'s [u8], Entry)>,
    /// The streams that need another visit, and how soon.
    pub again: Vec<(&'s [u8], Duration)>,
    /// Pending entries that are no longer in their stream, and so need only be acknowledged.
    pub deleted: Vec<(&'s [u8], Id)>,
}

const WAIT_FOR_MEMORY: Duration = Duration::from_secs(2);

impl Group<'_> {
    /// Tells workers that trim of this group, before it exists in every slot's stream.
    pub fn register(&self, servers: &mut Servers) -> Result<()> {
        // A full server refuses XGROUP CREATE even if the group exists, so this looks first.
        let look = Request::command("XPENDING", &self.registry).with(self.name);
        match servers.run::<Value>([look]) {
            Err(error) if has_code(&error, &["NOGROUP"]) => {}
            result => return result.map(drop),
        }
        match servers.run::<Value>([self.creation(&self.registry).with("MKSTREAM")]) {
            // After OOM the next survey tries again.
            Err(error) if has_code(&error, &["BUSYGROUP", "OOM"]) => Ok(()),
            result => result.map(drop),
        }
    }

    fn creation(&self, stream: &[u8]) -> Request {
        Request::subcommand("XGROUP", "CREATE", stream).with((self.name, 0))
    }

    /// Takes up to `count` new entries from each stream.
    pub fn read<'s>(&self, batch: &mut Batch, streams: &[&'s [u8]], count: usize) -> Found<'s> {
        let read = |stream: &&[u8]| {
            let words = ("GROUP", self.name, self.consumer, "COUNT", count, "STREAMS");
            Request::subcommand("XREADGROUP", words, stream).with(">")
        };
        let (mut found, mut without_group) = (Found::default(), Vec::new());
        for (stream, reply) in batch.try_each(streams.iter().copied(), read) {
            if (reply.as_ref()).is_err_and(|error| has_code(error, &["NOGROUP"])) {
                without_group.push(stream);
            } else if let Some(Some(((_, entries),))) =
                batch.accept::<Option<((Value, Vec<Entry>),)>>(reply)
            {
                if entries.len() == count {
                    found.again.push((stream, Duration::ZERO));
                }
                (found.entries).extend(entries.into_iter().map(|entry| (stream, entry)));
            }
        }
        self.create(batch, without_group, &mut found);
        found
    }

    fn create<'s>(&self, batch: &mut Batch, streams: Vec<&'s [u8]>, found: &mut Found<'s>) {
        if streams.is_empty() {
            return;
        }
        // A flush takes the registration too.
        let registered = self.register(batch.servers);
        batch.accept(registered);
        for (stream, reply) in batch.try_each(streams, |stream| self.creation(stream)) {
            let wait = match reply {
                Err(error) if has_code(&error, &["BUSYGROUP"]) => Some(Duration::ZERO),
                Err(error) if has_code(&error, &["OOM"]) => {
                    let message =
                        "a server is out of memory, so streams that lack the group must wait";
                    batch.accept(report::warn_once("out_of_memory", message));
                    Some(WAIT_FOR_MEMORY)
                }
                reply => batch.accept(reply).map(|()| Duration::ZERO),
            };
            found.again.extend(wait.map(|wait| (stream, wait)));
        }
    }

    /// Takes over those of each stream's first `count` pending entries that have waited long enough.
    pub fn claim<'s>(&self, batch: &mut Batch, streams: &[&'s [u8]], count: usize) -> Found<'s> {
        let list = |stream: &&[u8]| {
            Request::command("XPENDING", stream).with((self.name, "-", "+", count))
        };
        let (mut found, mut stale) = (Found::default(), Vec::new());
        let lists = batch.ask::<_, Vec<(Id, Value, i64, Value)>>(streams.iter().copied(), list);
        let patience = self.claim_after.as_millis() as u64;
        for (stream, pending) in lists {
            for (id, _, idle, _) in pending {
                // The idle time is negative after a server's clock has gone back.
                let left = patience.saturating_sub(idle.try_into().unwrap_or(0));
                found.again.push((stream, Duration::from_millis(left)));
                stale.extend((left == 0).then_some((stream, id)));
            }
        }
        // One at a time, since Redis 6 answers for a deleted entry with a nil that names no id.
        let claim = |&(stream, id): &(&[u8], Id)| {
            let id = id.to_string();
            Request::command("XCLAIM", stream).with((self.name, self.consumer, patience, id))
        };
        for ((stream, id), mut claimed) in batch.ask::<_, Vec<Option<Entry>>>(stale, claim) {
            match claimed.pop() {
                Some(Some(entry)) => found.entries.push((stream, entry)),
                Some(None) => found.deleted.push((stream, id)),
                None => {}
            }
        }
        found
    }

    pub fn acknowledge(&self, batch: &mut Batch, entries: &[(&[u8], Id)]) {
        batch.ask::<_, Value>(entries.chunk_by(|a, b| a.0 == b.0), |run| {
            let ids = Vec::from_iter(run.iter().map(|(_, id)| id.to_string()));
            Request::command("XACK", run[0].0).with((self.name, ids))
        });
    }
}
