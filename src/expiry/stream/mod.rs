//! The expiry stream: each reclaimed field is appended to a stream, with its removal.
//!
//! A field leaves its hash only once the stream is known to take it. Until then it stays, hidden.

mod routes;

pub use routes::Routes;

use crate::server::{self, Arguments, Context, Mode, OpenKey, OwnedStr, Str, cluster, log};
use crate::settings;
use crate::stats::STATS;
use xhash_commands::{Error, Expired, Reclaim};

const WRONG_TYPE: Error = Error::fixed(
    "ERR an expired field cannot be logged: the expiry stream's key holds another type",
);
const OUT_OF_REACH: Error = Error::fixed(
    "TRYAGAIN an expired field cannot be logged while the expiry stream's slot is migrating",
);

/// With a wide margin.
const LONGEST_TICK_MILLIS: u64 = 1000;

/// Where a key's dead fields go.
pub struct Log {
    stream: OwnedStr,
    /// Why they cannot go there now.
    obstacle: Option<Error>,
    /// The stream's own TTL, as a time.
    ends_at: Option<i64>,
}

/// The log for a key that is about to be written, if it has one and has dead fields.
#[inline]
pub fn for_write(context: Context, key: Str, now: u64) -> Option<Log> {
    if settings::read(|settings| settings.routes.is_empty()) {
        return None;
    }
    find(context, key, now)
}

fn find(context: Context, key: Str, now: u64) -> Option<Log> {
    let base = settings::read(|settings| settings.routes.stream_of(key.bytes()).cloned())?;
    let has_dead =
        OpenKey::new(context, key, Mode::Quiet).with_hash(|hash| hash.earliest().is_past(now))?;
    if !has_dead || !context.is_primary() {
        return None;
    }
    let stream = match cluster::is_enabled() {
        true => OwnedStr::new(&routes::in_slot_of(key.bytes(), &base)),
        false => OwnedStr::new(&base),
    };
    let (obstacle, ends_at) = if cluster::serves(context.db(), stream.as_str().bytes()) {
        let open = OpenKey::new(context, stream.as_str(), Mode::Quiet);
        let takes_entries = open.is_stream() || open.is_missing();
        ((!takes_entries).then_some(WRONG_TYPE), open.expires_at())
    } else {
        (Some(OUT_OF_REACH), None)
    };
    STATS.with(|stats| stats.stream_delays += u64::from(obstacle.is_some()));
    Some(Log {
        stream,
        obstacle,
        ends_at,
    })
}

#[inline]
pub fn policy(log: Option<&Log>) -> Reclaim {
    log.map_or(Reclaim::Names, |log| {
        log.obstacle
            .clone()
            .map_or(Reclaim::NamesAndValues, Reclaim::Held)
    })
}

impl Log {
    /// Whether the timer must wait. If the stream expired in mid-tick on 6.x, its deletion would
    /// reach replicas ahead of the tick's earlier entries.
    pub fn holds_timer(&self, now: u64) -> bool {
        let ends_soon = |time: i64| time.unsigned_abs() < now + LONGEST_TICK_MILLIS;
        self.obstacle.is_some()
            || (self.ends_at.is_some_and(ends_soon) && !server::replicates_in_order())
    }

    /// Replicas and the AOF get the ids that the entries were given here.
    pub fn append(&self, context: Context, key: &[u8], expired: &Expired) {
        let stream = self.stream.as_str();
        let mut appended = 0;
        for field in expired.fields() {
            let mut deadline = itoa::Buffer::new();
            let deadline = deadline
                .format(field.deadline.millis().unwrap_or_default())
                .as_bytes();
            let mut words = [
                stream.bytes(),
                b"*",
                b"key",
                key,
                b"field",
                field.name,
                b"value",
                field.value,
                b"deadline",
                deadline,
            ];
            let reply = context.call(c"XADD", &words);
            if let Some(id) = reply.as_ref().and_then(|reply| reply.bytes()) {
                words[1] = id;
                context.replicate(c"XADD", words[0], &words[1..], &mut Arguments::default());
                appended += 1;
            }
        }
        let lost = expired.len() as u64 - appended;
        let first_loss = STATS.with(|stats| {
            stats.stream_entries += appended;
            stats.stream_lost_fields += lost;
            lost > 0 && !std::mem::replace(&mut stats.xadd_has_failed, true)
        });
        if first_loss {
            let name = stream.bytes().escape_ascii();
            log::warning(&format!(
                "XADD to the expiry stream \"{name}\" failed; see xhash_stream_lost_fields"
            ));
        }
        self.trim(context);
    }

    /// How much an approximate trim removes depends on the node, so replicas get the exact length.
    fn trim(&self, context: Context) {
        let (stream, mut text) = (self.stream.as_str(), itoa::Buffer::new());
        let integer = |command, words: &[&[u8]]| context.call(command, words)?.integer();
        let maxlen = settings::read(|settings| settings.stream_maxlen);
        if maxlen > 0
            && let Some(1..) = integer(
                c"XTRIM",
                &[
                    stream.bytes(),
                    b"MAXLEN",
                    b"~",
                    text.format(maxlen).as_bytes(),
                ],
            )
            && let Some(length) = integer(c"XLEN", &[stream.bytes()])
        {
            context.replicate(
                c"XTRIM",
                stream.bytes(),
                &[b"MAXLEN", text.format(length).as_bytes()],
                &mut Arguments::default(),
            );
        }
    }
}
