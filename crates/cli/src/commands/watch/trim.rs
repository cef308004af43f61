//! Removing the entries that every group has acknowledged.
//!
//! This deletes by id. `XTRIM MINID` would be cheaper, but Redis 6.2.6 lets it remove newer entries
//! too, where neighbours are more than 24 days apart.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use redis::{FromRedisValue, ParsingError, Value};

use super::agenda::Agenda;
use super::batch::Batch;
use super::entry::Id;
use super::group::Group;
use crate::net::Request;

/// The most entries that one round removes, and the most streams that it looks at.
const MOST_ENTRIES: usize = 2000;
const MOST_STREAMS: usize = 250;
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// How far a group has come in one stream.
struct Progress {
    name: Vec<u8>,
    delivered: Id,
    has_pending: bool,
}

impl FromRedisValue for Progress {
    fn from_redis_value(reply: Value) -> Result<Self, ParsingError> {
        let mut facts = HashMap::<String, Value>::from_redis_value(reply)?;
        let mut fact = |name| facts.remove(name).unwrap_or_default();
        Ok(Self {
            name: FromRedisValue::from_redis_value(fact("name"))?,
            delivered: Id::from_redis_value(fact("last-delivered-id"))?,
            has_pending: u64::from_redis_value(fact("pending"))? > 0,
        })
    }
}

/// Which entries of a stream may go.
struct Limit<'s> {
    stream: &'s [u8],
    /// To every group.
    delivered: Id,
    /// In any group.
    first_pending: Option<Id>,
}

impl Limit<'_> {
    fn allows(&self, id: Id) -> bool {
        id <= self.delivered && self.first_pending.is_none_or(|pending| id < pending)
    }
}

/// Nothing tells when a slower group has caught up. So the streams that wait for one are tried in
/// turn: one at a time and ever more seldom while that removes nothing, and ever more at once while it does.
pub struct Trimmer {
    unfinished: Agenda,
    next_try: Instant,
    pause: Duration,
    width: usize,
}

impl Trimmer {
    pub fn new() -> Self {
        Self {
            unfinished: Agenda::default(),
            next_try: Instant::now(),
            pause: SHORTEST_PAUSE,
            width: 1,
        }
    }

    pub fn has_due(&self) -> bool {
        self.next_try <= Instant::now() && self.unfinished.has_due()
    }

    /// Tries the next unfinished streams, and returns how many entries it removed.
    pub fn resume(&mut self, batch: &mut Batch, group: &Group) -> u64 {
        let streams = self.unfinished.take_due(self.width);
        let streams = Vec::from_iter(streams.iter().map(Vec::as_slice));
        let removed = self.trim(batch, group, &streams);
        if removed > 0 || streams.iter().any(|stream| !self.unfinished.has(stream)) {
            self.width = MOST_STREAMS.min(self.width * 2);
            self.pause = SHORTEST_PAUSE;
        } else {
            (self.width, self.next_try) = (1, Instant::now() + self.pause);
            self.pause = LONGEST_PAUSE.min(self.pause * 2);
        }
        removed
    }

    /// Returns how many entries it removed.
    pub fn trim(&mut self, batch: &mut Batch, group: &Group, streams: &[&[u8]]) -> u64 {
        let (limits, mut unfinished) = limits(batch, group, streams);
        let count = MOST_ENTRIES / limits.len().max(1);
        let list = |limit: &Limit| {
            let end = limit.delivered.to_string();
            Request::command("XRANGE", limit.stream).with(("-", end, "COUNT", count))
        };
        let mut doomed = Vec::new();
        for (limit, entries) in batch.ask::<_, Vec<(Id, Value)>>(limits, list) {
            let ids = entries.iter().map(|&(id, _)| id);
            let ids = Vec::from_iter(ids.filter(|&id| limit.allows(id)).map(|id| id.to_string()));
            if ids.len() == count || ids.len() < entries.len() {
                unfinished.push(limit.stream);
            }
            if !ids.is_empty() {
                doomed.push((limit.stream, ids));
            }
        }
        let delete = |(stream, ids): &(&[u8], Vec<_>)| Request::command("XDEL", stream).with(ids);
        let removed = batch.ask::<_, u64>(doomed, delete);

        if batch.has_failed() {
            unfinished = streams.into();
        }
        for stream in &unfinished {
            self.unfinished.add(stream, Instant::now());
        }
        removed.iter().map(|(_, count)| count).sum()
    }
}

/// Also returns the streams in which another group is behind this one.
fn limits<'s>(
    batch: &mut Batch,
    own: &Group,
    streams: &[&'s [u8]],
) -> (Vec<Limit<'s>>, Vec<&'s [u8]>) {
    let groups_of = |stream: &&[u8]| Request::subcommand("XINFO", "GROUPS", stream);
    let registered = batch.ask::<_, Vec<Progress>>([&own.registry[..]], groups_of);
    let Some((_, registered)) = registered.first() else {
        return (Vec::new(), streams.into());
    };
    let (mut limits, mut behind, mut with_pending) = (Vec::new(), Vec::new(), Vec::new());
    for (stream, groups) in batch.ask::<_, Vec<Progress>>(streams.iter().copied(), groups_of) {
        let delivered_to = |name: &[u8]| {
            let group = groups.iter().find(|group| group.name == name);
            group.map_or(Id::ZERO, |group| group.delivered)
        };
        let names = groups.iter().chain(registered).map(|group| &group.name);
        let delivered = names.map(|name| delivered_to(name)).min();
        let delivered = delivered.unwrap_or(Id::ZERO);
        if delivered < delivered_to(own.name) {
            behind.push(stream);
        }
        if delivered > Id::ZERO {
            let waiting = groups.into_iter().filter(|group| group.has_pending);
            with_pending.extend(waiting.map(|group| (limits.len(), group.name)));
            limits.push(Limit {
                stream,
                delivered,
                first_pending: None,
            });
        }
    }

    // This comes second, so an entry that was delivered above and is not pending here is acknowledged.
    let summary = |(index, group): &(usize, Vec<u8>)| {
        Request::command("XPENDING", limits[*index].stream).with(group)
    };
    for ((index, _), reply) in batch.try_each(with_pending, summary) {
        let summary = batch.accept::<(Value, Option<Id>, Value, Value)>(reply);
        // With no answer, any entry may be pending.
        let first = summary.map_or(Some(Id::ZERO), |(_, first, ..)| first);
        let known = &mut limits[index].first_pending;
        *known = first.into_iter().chain(*known).min();
    }
    (limits, behind)
}
