//! What the engine asks of the server that it runs in.

use crate::change::EventClass;
use crate::freed::Freed;
use crate::state::Engine;
use std::ffi::CStr;
use std::ops::{Deref, RangeInclusive};
use std::time::Duration;
use xhash_commands::{Clock, Error, WrongType};
use xhash_store::EntryId;

/// How servers differ, where the engine has to know.
#[derive(Clone, Copy)]
pub struct Abilities {
    /// The host reports each `RENAME` and `MOVE`.
    pub reports_moves: bool,
    /// The deletion of an expired key does not overtake what a tick has replicated so far.
    pub replicates_in_order: bool,
    /// A client that a tick has unblocked gets its reply without another turn of the event loop.
    pub timers_wake_clients: bool,
}

/// Whether opening a key counts as a use of it, for eviction and for the server's statistics.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Touch {
    Yes,
    No,
}

/// What the key of an expiry stream is found to be.
pub enum StreamKey {
    /// A stream or nothing, with the time at which the key itself expires.
    Usable {
        expires_at: Option<u64>,
    },
    OtherType,
}

/// Appends one entry, given as names and values in turn. Returns its id and the stream's new length.
pub type Append<'a, H> =
    &'a mut dyn FnMut(&[&<H as Host>::Name]) -> Option<(<H as Host>::OwnedName, u64)>;

/// One callback's view of a server. A method that takes `&mut self` may call back into the engine.
pub trait Host {
    /// A handle that does not borrow the host.
    type Engine: Deref<Target = Engine>;
    /// The host's own string, which it can keep without copying.
    type Name: AsRef<[u8]> + ?Sized;
    type OwnedName: Deref<Target = Self::Name>;
    type Replicator: Replicator<Self::Name>;

    fn engine(&self) -> Self::Engine;
    fn freed(&self) -> &Freed;
    fn abilities(&self) -> Abilities;
    fn name(bytes: &[u8]) -> Self::OwnedName;
    fn warn(&self, message: &str);

    // Time.

    /// The wall clock this instant, in Unix milliseconds.
    fn now(&self) -> u64;
    /// The wall clock, read once for a command, a transaction or a script.
    fn command_time(&self) -> u64;
    /// The clock of the running command, without a default TTL.
    fn command_clock(&self) -> Clock {
        Clock {
            replaying: self.is_replaying(),
            ..Clock::at(self.command_time())
        }
    }
    /// A monotonic clock.
    fn uptime(&self) -> Duration;
    /// Has [`tick`](crate::tick) called after this many milliseconds, instead of any pending call.
    fn set_timer(&mut self, millis: Option<u64>);
    /// Tells the latency monitor how long a tick took.
    fn record_tick(&mut self, took: Duration);

    // The node's state.

    fn is_primary(&self) -> bool;
    /// Whether the command comes from the primary or the AOF.
    fn is_replaying(&self) -> bool;
    fn writes_are_paused(&self) -> bool;
    /// Whether another server is copying its data into this one, and will say what has expired.
    fn is_in_import_mode(&mut self) -> bool;
    /// Whether what is replicated goes anywhere: to an AOF, or towards replicas.
    fn keeps_copies(&mut self) -> bool;
    /// Whether it has held a value since it started. From then on, `check_may_create` cannot fail.
    fn has_held_values(&self) -> bool {
        true
    }
    /// To be asked before a value is made, while nothing has changed yet. The first is refused if a
    /// replica could not follow.
    fn check_may_create(&mut self) -> Result<(), Error> {
        Ok(())
    }

    // The keyspace.

    fn db(&self) -> u32;
    /// False if there is no such database.
    fn select(&mut self, db: u32) -> bool;
    /// Shows `visit` a few of the selected database's keys that hold a value, each with the value's
    /// id in the index, and says whether more remain.
    fn scan(&mut self, from_start: bool, visit: impl FnMut(&[u8], Option<EntryId>)) -> bool;
    /// How many values of all kinds exist, in any database or on their way to being freed.
    fn value_count(&self) -> usize;
    /// Deletes a key of any type, and says whether there was one. Nothing is replicated or announced.
    fn delete_key(&mut self, name: &Self::Name) -> bool;
    /// The command by which a deletion can be replicated.
    fn delete_command(&mut self) -> Option<&'static CStr>;
    /// Changes the time at which a key expires, unless that is no longer `old`, and says whether it did.
    /// `None` stands for no TTL. Nothing is replicated or announced.
    fn replace_ttl(&mut self, name: &Self::Name, old: Option<u64>, new: Option<u64>) -> bool;
    /// In a cluster: false for a slot that is being imported atomically, or has been given away.
    fn owns_slot(&self, slot: usize) -> bool;
    /// In a cluster: whether a client's write to the key would be served here, not redirected or refused.
    fn serves(&mut self, db: u32, key: &[u8]) -> bool;
    /// In a cluster: the slots that this node owns or is importing key by key, if that can be learned.
    fn held_slots(&mut self) -> Option<Vec<RangeInclusive<usize>>>;

    // The expiry stream.

    fn has_xadd(&self) -> bool;
    fn has_stream(&mut self, name: &Self::Name) -> bool;
    fn inspect_stream(&mut self, name: &Self::Name) -> StreamKey;
    /// Lends `write` a way to append to a stream, which trims it to about `maxlen` entries. Nothing is
    /// replicated.
    fn write_stream(
        &mut self,
        name: &Self::Name,
        maxlen: Option<u64>,
        write: impl FnOnce(Append<Self>),
    );

    // Telling others.

    /// It can be used while a key is open.
    fn replicator(&self) -> Self::Replicator;
    /// Sends a keyspace event. `members` feed the channels of [`Host::own_field_channels`].
    fn notify(&mut self, class: EventClass, event: &CStr, key: &Self::Name, members: &[&[u8]]);
    /// The field-level channels that the server itself publishes on, one bit for each of `CHANNEL_FLAGS`.
    fn own_field_channels(&self, class: EventClass) -> u8;
    fn publish(&mut self, channel: &[u8], message: &[u8]);
}

/// The way to replicas and the AOF.
pub trait Replicator<Name: ?Sized> {
    /// The database that the commands are for.
    fn db(&self) -> u32;
    /// Replicates `command key words...`.
    fn replicate(&mut self, command: &'static CStr, key: &[u8], words: &[&[u8]]);
    fn replicate_names(&mut self, command: &'static CStr, words: &[&Name]);
    /// Replicates the running command as the client sent it, or its arguments under `new_name`.
    fn replicate_verbatim(&mut self, new_name: Option<&str>);
}

/// A host that can store values of the kind `C`. `None` stands for a missing key.
pub trait Holds<C>: Host {
    fn read<R>(
        &mut self,
        name: &Self::Name,
        touch: Touch,
        read: impl FnOnce(Result<Option<&C>, WrongType>) -> R,
    ) -> R;

    /// Lends `edit` the value, with the time at which the key expires. A value that is left empty deletes
    /// the key. If `edit` returns true, the key counts as changed for `WATCH` and for clients' caches.
    fn lend(
        &mut self,
        name: &Self::Name,
        touch: Touch,
        edit: impl FnOnce(Result<&mut Option<C>, WrongType>, Option<u64>) -> bool,
    );
}
