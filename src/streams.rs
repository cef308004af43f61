//! `XHSTREAMS stream cursor [BLOCK milliseconds]`: the one call with which a worker waits for the
//! expiry streams of all the slots of a node.
//!
//! The module's own appends reach a [`Feed`] at once. A stream can also arrive by resharding, which no
//! event tells on every server, so a slow sweep looks at each slot's stream in turn.

use crate::feed::{Cursor, Feed};
use crate::host::ServerHost;
use crate::state::state;
use crate::{key_rules, reply};
use server_api::{Arguments, Lock, OwnedStr, Resume, Server};
use std::time::{Duration, Instant};
use xhash_commands::syntax::{Argument, MILLISECONDS, string};
use xhash_commands::{Error, parse};
use xhash_engine::{Host, stream_in_slot};
use xhash_slots::{SLOTS, slot_of};

pub const NAME: &str = "xhstreams";

pub const ARGUMENTS: &[Argument] = &[
    string("stream"),
    string("cursor"),
    MILLISECONDS.after("BLOCK").optional(),
];

const MOST_NAMES: usize = 1024;
/// One step of the sweep looks at no more slots than this, which takes about a millisecond.
const MOST_SWEPT: usize = 2048;
/// After its first round, the sweep takes this long over each slot: 6.6 seconds over all.
const SWEEP_PACE: Duration = Duration::from_micros(400);
const UNUSED_FEED_LASTS: Duration = Duration::from_secs(600);

struct Call<'a> {
    stream: &'a [u8],
    cursor: Cursor,
    /// Zero is for ever.
    block: Option<Duration>,
}

fn parse_cursor(text: &[u8]) -> Option<Cursor> {
    if text == b"0" {
        return Some(Cursor::default());
    }
    let (feed, change) = str::from_utf8(text).ok()?.split_once('-')?;
    let (feed, change) = (feed.parse().ok()?, change.parse().ok()?);
    Some(Cursor { feed, change })
}

impl<'a> Call<'a> {
    fn parse(host: &ServerHost<'a, '_>) -> Result<Self, Error> {
        let [stream, cursor, options @ ..] = host.arguments.bytes else {
            return Err(Error::arity(NAME));
        };
        let cursor = parse_cursor(cursor).ok_or(Error::fixed("ERR invalid cursor"))?;
        let block = match options {
            [] => None,
            [option, millis] if parse::is(option, "BLOCK") => match parse::integer(millis) {
                Some(millis @ 0..) => Some(Duration::from_millis(millis.unsigned_abs())),
                Some(_) => return Err(Error::fixed("ERR timeout is negative")),
                None => {
                    return Err(Error::fixed(
                        "ERR timeout is not an integer or out of range",
                    ));
                }
            },
            _ => return Err(Error::SYNTAX),
        };
        if !host.is_primary() {
            return Err(Error::fixed(
                "READONLY expiry streams are consumed on the primary, and this node is a replica",
            ));
        }
        if !host.engine().settings().routes.has_stream(stream) {
            return Err(Error::new(format!(
                "ERR '{}' is not a stream of this node's expiry-stream setting",
                stream[..stream.len().min(128)].escape_ascii()
            )));
        }
        Ok(Self {
            stream,
            cursor,
            block,
        })
    }

    fn news(&self, host: &ServerHost) -> (Cursor, Vec<usize>) {
        let feeds = host.state().feeds.borrow();
        let feed = feeds.get(&(host.db(), self.stream.to_vec()));
        feed.map(|feed| feed.since(self.cursor, MOST_NAMES))
            .unwrap_or_default()
    }

    /// The keys of these slots' streams, if the caller may read them. Leaving one out instead would
    /// let its entries pile up unseen.
    fn readable_keys(
        &self,
        host: &mut ServerHost,
        slots: &[usize],
    ) -> Result<Vec<OwnedStr>, Error> {
        let key = |&slot: &usize| key_in(host, self.stream, slot);
        let keys: Vec<_> = slots.iter().map(key).collect();
        match key_rules::user_denied(host.server, &keys) {
            Some(user) => {
                let rest = b" has no permissions to read every stream of this name";
                Err(Error::new([b"NOPERM User ", &user[..], rest].concat()))
            }
            None => Ok(keys),
        }
    }

    fn reply(
        &self,
        host: &mut ServerHost,
        (cursor, slots): (Cursor, Vec<usize>),
    ) -> Result<(), Error> {
        let (keys, client) = (self.readable_keys(host, &slots)?, host.server.client());
        client.array(2);
        client.bulk(format!("{}-{}", cursor.feed, cursor.change).as_bytes());
        client.array(keys.len());
        keys.iter().for_each(|key| client.bulk(key.bytes()));
        Ok(())
    }
}

/// A lone server has one stream, which counts as that of slot 0.
fn slot_count(host: &ServerHost) -> usize {
    if host.engine().settings().in_cluster {
        SLOTS
    } else {
        1
    }
}

fn key_in(host: &ServerHost, stream: &[u8], slot: usize) -> OwnedStr {
    match slot_count(host) {
        1 => OwnedStr::new(stream),
        _ => OwnedStr::new(&stream_in_slot(stream, slot)),
    }
}

/// Looks at the streams of the next slots, in the selected database.
fn sweep(host: &mut ServerHost, stream: &[u8], first: usize, count: usize) {
    let (slots, lock) = (slot_count(host), host.server.lock());
    let look = |number: usize| {
        let (slot, is_lone) = (number % slots, slots == 1);
        let key = (is_lone || host.owns_slot(slot)).then(|| key_in(host, stream, slot));
        (slot, key.and_then(|key| host.peek(&key).last_stream_id()))
    };
    let found: Vec<_> = (first..first + count.min(slots)).map(look).collect();
    let feeds = &mut host.state().feeds.borrow_mut();
    if let Some(feed) = feeds.get_mut(&(host.db(), stream.to_vec())) {
        (feed.swept, feed.swept_at) = (first + found.len(), Instant::now());
        for (slot, last) in found {
            feed.note(lock, slot, last, false);
        }
    }
}

pub fn run(host: &mut ServerHost) -> Result<(), Error> {
    let call = Call::parse(host)?;
    // In a cluster, a transaction sees only the keys of its own slot.
    if host.server.is_in_transaction_or_script() {
        return Err(Error::fixed(
            "ERR XHSTREAMS is not allowed in a transaction or a script",
        ));
    }
    // A user who lacks the rule should learn that now, and not with the first entry.
    call.readable_keys(host, &[slot_of(b"0")])?;

    let (feeds, name) = (&host.state().feeds, (host.db(), call.stream.to_vec()));
    let swept = {
        let mut feeds = feeds.borrow_mut();
        let new = || Feed::new(u64::from_le_bytes(host.server.random_bytes()));
        let feed = feeds.entry(name.clone()).or_insert_with(new);
        feed.used_at = Instant::now();
        feed.swept
    };
    if swept < slot_count(host) {
        sweep(host, call.stream, swept, MOST_SWEPT);
    }
    let (news, has_seen_all) = (call.news(host), swept + MOST_SWEPT >= slot_count(host));
    if let Some(block) = call.block.filter(|_| has_seen_all && news.1.is_empty())
        && let Some(feed) = feeds.borrow_mut().get_mut(&name)
        && let Some(waiter) = host.server.block::<Woken>()
    {
        let until = Instant::now().checked_add(block);
        feed.add_waiter(waiter, until.filter(|_| !block.is_zero()));
        return Ok(());
    }
    call.reply(host, news)
}

struct Woken;

impl Resume for Woken {
    fn resume(server: &mut Server, arguments: Arguments) {
        let host = &mut ServerHost::for_command(server, arguments);
        let outcome = Call::parse(host).and_then(|call| call.reply(host, call.news(host)));
        reply::send_error(host.server.context(), outcome);
    }
}

/// Ends the waits that are over and the feeds that are no longer needed, and moves each sweep on.
pub fn on_cron(host: &mut ServerHost) {
    let (state, lock, now) = (host.state(), host.server.lock(), Instant::now());
    let mut sweeps = Vec::new();
    state.feeds.borrow_mut().retain(|name, feed| {
        feed.review_waiters(lock, now);
        let is_needed = host.is_primary()
            && state.engine.settings().routes.has_stream(&name.1)
            && now - feed.used_at < UNUSED_FEED_LASTS;
        if is_needed {
            let count = (now - feed.swept_at).div_duration_f32(SWEEP_PACE) as usize;
            sweeps.push((name.clone(), feed.swept, count.clamp(1, MOST_SWEPT)));
        } else {
            feed.wake_all(lock);
        }
        is_needed
    });
    for ((db, stream), first, count) in sweeps {
        if host.select(db) {
            sweep(host, &stream, first, count);
        }
    }
}

/// The keys have been replaced, so every worker must start again.
pub fn forget_feeds(lock: Lock) {
    for (_, mut feed) in state(lock).feeds.take() {
        feed.wake_all(lock);
    }
}
