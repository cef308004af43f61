//! The one way to change a key. Commands, reclaim and conversion all come through here, and here the
//! change reaches the index, replicas and the AOF, the key's TTL, the expiry stream, watchers and
//! subscribers.

use crate::change::{Change, EventClass};
use crate::collection::Collection;
use crate::host::{Holds, Host, Replicator, Touch};
use crate::stream::Stream;
use crate::{key_ttl, notify, schedule};
use xhash_commands::{Clock, Reclaim, WrongType};

/// Why a key is being changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// A command that is plain can be replicated as it is, unless it meets an expired field.
    Command {
        is_plain: bool,
        /// The name to replicate it under, if not its own.
        new_name: Option<&'static str>,
    },
    /// A command over several keys, which is replicated as its effects on each.
    OneOfSeveralKeys,
    /// The key fell due.
    Timer,
    /// The key was queued, as by a read that met an expired field in it.
    Queue,
    Conversion,
}

/// What an edit has to work with.
pub struct Editing<'e, H: Host, C, X> {
    /// `None` for a missing key.
    pub value: Result<&'e mut Option<C>, WrongType>,
    /// Where to record what is done to the value. With nothing recorded, nothing is published.
    pub change: &'e mut X,
    pub(crate) stream: Option<&'e Stream<H>>,
}

impl<H: Host, C, X> Editing<'_, H, C, X> {
    /// What may be done with an expired field.
    #[inline]
    pub fn policy(&self) -> Reclaim<'static> {
        Stream::policy(self.stream)
    }
}

/// Opens a key for `action`, and publishes what that has recorded in `change`.
#[inline(always)]
pub fn edit<H: Holds<C>, C: Collection, X: Change<C>>(
    host: &mut H,
    name: &H::Name,
    cause: Cause,
    clock: Clock,
    change: &mut X,
    action: impl FnOnce(Editing<H, C, X>),
) {
    edit_then(host, name, cause, clock, change, action, |_, _| {});
}

/// As [`edit`]. After a change, `finish` runs once the key is closed and before anyone hears of it.
#[inline(always)]
pub fn edit_then<H: Holds<C>, C: Collection, X: Change<C>>(
    host: &mut H,
    name: &H::Name,
    cause: Cause,
    clock: Clock,
    change: &mut X,
    action: impl FnOnce(Editing<H, C, X>),
    finish: impl FnOnce(&mut H, &X),
) {
    let stream = if clock.replaying {
        None
    } else {
        Stream::for_write::<C>(host, name, clock.now)
    };
    let (engine, mut replicator, reports_moves) = (
        host.engine(),
        host.replicator(),
        host.abilities().reports_moves,
    );
    let touch = if matches!(cause, Cause::Command { .. }) {
        Touch::Yes
    } else {
        Touch::No
    };
    let (mut was_filed, mut deletes_key) = (false, false);
    let mut ttl_move = None;

    host.lend(name, touch, |mut value, expires_at| {
        let key = name.as_ref();
        let ttl = match &mut value {
            Ok(value) if !clock.replaying => {
                key_ttl::Found::in_key(&engine, value.as_mut(), expires_at)
            }
            _ => None,
        };
        let lent = value.as_deref_mut().map_err(|&mut wrong| wrong);
        action(Editing {
            value: lent,
            change,
            stream: stream.as_ref(),
        });
        let Ok(Some(value)) = value else { return false };
        let is_visit = matches!(cause, Cause::Timer | Cause::Queue);
        if is_visit || (ttl.is_some() && !change.is_empty()) {
            ttl_move = ttl.and_then(|ttl| ttl.next(&engine, key, value, clock.now));
            key_ttl::settle(&engine, value);
        }
        if change.is_empty() {
            return false;
        }
        was_filed = change.needs_filing(value)
            || match value.entry_id() {
                // Where the host does not report them, a write is the first news of a RENAME or MOVE.
                Some(_) => !reports_moves,
                None => engine.keeps_names(),
            };
        if was_filed {
            engine.file(value, replicator.db(), key);
        }
        engine.note_written(|| change.written(value));
        let met_expired = || stream.is_some() || change.reclaimed().is_some();
        match cause {
            Cause::Command { is_plain, new_name }
                if clock.replaying || (is_plain && !met_expired()) =>
            {
                replicator.replicate_verbatim(new_name)
            }
            _ => change.encode(value, &mut |command, words| {
                replicator.replicate(command, key, words)
            }),
        }
        deletes_key = change.deletes_key(value);
        if was_filed {
            key_ttl::note(&engine, key, value, expires_at);
        }
        true
    });
    if !change.is_empty() {
        finish(host, change);
    }
    if let Some(ttl_move) = ttl_move {
        ttl_move.make(host, name);
    }
    if change.is_empty() {
        return;
    }

    if let Some(reclaimed) = change.reclaimed() {
        match (cause, &mut *engine.stats.borrow_mut()) {
            (Cause::Timer, stats) => stats.expired_by_timer += reclaimed.len() as u64,
            (_, stats) => stats.expired_by_access += reclaimed.len() as u64,
        }
        if let Some(stream) = &stream {
            stream.append::<C>(host, name, reclaimed);
        }
    }
    notify::announce(host, name, change, clock.replaying);
    if deletes_key {
        host.notify(EventClass::Generic, c"del", name, &[]);
    }
    if was_filed {
        schedule::schedule(host);
    }
}
