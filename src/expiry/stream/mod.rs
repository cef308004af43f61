//! The expiry stream: each reclaimed field is appended to a stream, with its removal.
//!
//! A field leaves its hash only once the stream is known to take it. Until then it stays, hidden.

mod routes;

pub use routes::Routes;

use super::waiting::Obstacle;
use crate::server::{self, Context, Mode, OpenKey, OwnedStr, Str, cluster, log};
use crate::settings;
use crate::stats::STATS;
use xhash_commands::{Error, Expired, Reclaim};

const WRONG_TYPE: Error = Error::fixed(
    "ERR an expired field cannot be logged: the expiry stream's key holds another type",
);
const OUT_OF_REACH: Error = Error::fixed(
    "TRYAGAIN an expired field cannot be logged while the expiry stream's slot is migrating",
);

const NO_XADD: Error = Error::fixed(
    "ERR an expired field cannot be logged: the expiry stream needs XADD, which this server has renamed",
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
    settings::read(|settings| settings.routes.stream_of(key.bytes()).map(drop))?;
    let has_dead =
        OpenKey::new(context, key, Mode::Quiet).with_hash(|hash| hash.earliest().is_past(now))?;
    has_dead.then(|| for_key(context, key))?
}

/// The log for a key of this name, if it has one.
pub fn for_key(context: Context, key: Str) -> Option<Log> {
    let base = settings::read(|settings| settings.routes.stream_of(key.bytes()).cloned())?;
    if !context.is_primary() {
        return None;
    }
    let stream = match cluster::is_enabled() {
        true => OwnedStr::new(&routes::in_slot_of(key.bytes(), &base)),
        false => OwnedStr::new(&base),
    };
    let (obstacle, ends_at) = if !server::has_command(c"XADD") {
        (Some(NO_XADD), None)
    } else if cluster::serves(context.db(), stream.as_str().bytes()) {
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
    /// Why the timer must wait, if it must. If the stream expired in mid-tick on 6.x, its deletion
    /// would reach replicas ahead of the tick's earlier entries.
    pub fn timer_obstacle(&self, now: u64) -> Option<Obstacle> {
        let ends_soon = |time: i64| time.unsigned_abs() < now + LONGEST_TICK_MILLIS;
        let must_wait = self.obstacle.is_some()
            || (self.ends_at.is_some_and(ends_soon) && !server::replicates_in_order());
        must_wait.then(|| Obstacle::Stream(self.stream.as_str().bytes().into()))
    }

    /// Replicas and the AOF get the ids that the entries were given here. How much an approximate
    /// trim removes depends on the node, so they also get the exact length.
    pub fn append(&self, context: Context, key: Str, expired: &Expired) {
        let number = |number: u64| OwnedStr::new(itoa::Buffer::new().format(number).as_bytes());
        let stream = self.stream.as_str();
        let length = || OpenKey::new(context, stream, Mode::Quiet).native_len() as u64;
        let maxlen = settings::read(|settings| settings.stream_maxlen);
        let limit = (maxlen > 0)
            .then(|| ["MAXLEN".as_bytes(), b"~"].map(OwnedStr::new))
            .map(|words| (words, number(maxlen)));
        let labels =
            ["*", "key", "field", "value", "deadline"].map(|word| OwnedStr::new(word.as_bytes()));
        let [any_id, key_label, field_label, value_label, deadline_label] =
            labels.each_ref().map(OwnedStr::as_str);
        let mut appended = 0;
        for field in expired.fields() {
            let [name, value] = [field.name, field.value].map(OwnedStr::new);
            let deadline = number(field.deadline.millis().unwrap_or_default());
            let entry = [
                key_label,
                key,
                field_label,
                name.as_str(),
                value_label,
                value.as_str(),
                deadline_label,
                deadline.as_str(),
            ];
            let head = match &limit {
                Some(([maxlen, about], count)) => &[
                    stream,
                    maxlen.as_str(),
                    about.as_str(),
                    count.as_str(),
                    any_id,
                ][..],
                None => &[stream, any_id],
            };
            let reply = context.call_strings(c"XADD", &[head, &entry].concat());
            let Some(id) = reply.and_then(|reply| reply.bytes().map(OwnedStr::new)) else {
                continue;
            };
            let exact = limit
                .as_ref()
                .map(|([maxlen, _], _)| (maxlen, number(length())));
            let head = match &exact {
                Some((maxlen, count)) => {
                    &[stream, maxlen.as_str(), count.as_str(), id.as_str()][..]
                }
                None => &[stream, id.as_str()],
            };
            context.replicate_strings(c"XADD", &[head, &entry].concat());
            appended += 1;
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
    }
}
