//! A real server as the engine's host.

pub mod clock;
mod native;
mod slots;
pub mod status;

use crate::data_type::{Type, Value, Xhash, Xset, value_count};
use crate::state::{FREED, State, state};
use server_api::{Arguments, Context, OwnedStr, ReadKey, Scan, Server, Str, log, time};
use std::ffi::CStr;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};
use xhash_commands::{Error, WrongType};
use xhash_drop_in::Native;
use xhash_engine::{
    Abilities, Append, Engine, EventClass, Freed, Holds, Host, Kind, StreamKey, Touch,
};
use xhash_store::{EntryId, Hash, Indexed, Set};

pub struct ServerHost<'s, 'a> {
    pub server: &'s mut Server<'a>,
    /// Those of the running command, whose strings replication can share.
    pub arguments: Arguments<'s>,
}

impl<'s, 'a> ServerHost<'s, 'a> {
    /// For a callback that is not a command.
    pub fn new(server: &'s mut Server<'a>) -> Self {
        Self::for_command(server, Arguments::default())
    }

    #[inline]
    pub fn for_command(server: &'s mut Server<'a>, arguments: Arguments<'s>) -> Self {
        Self { server, arguments }
    }

    #[inline]
    pub fn state(&self) -> &'a State {
        state(self.server.lock())
    }

    /// Tells the stream's feed, if it has one, of an append.
    fn tell_workers(&mut self, key: &Str) {
        let (last, key) = (self.peek(key).last_stream_id(), key.bytes());
        let tag = key.iter().rposition(|&byte| byte == b':');
        let (stream, slot) = match tag.filter(|_| self.engine().settings().in_cluster) {
            Some(at) => (&key[..at], xhash_slots::slot_of(key)),
            None => (key, 0),
        };
        let feeds = &mut self.state().feeds.borrow_mut();
        if let Some(feed) = feeds.get_mut(&(self.db(), stream.to_vec())) {
            feed.note(self.server.lock(), slot, last, true);
        }
    }

    /// Opens a key without counting that as a use of it.
    pub fn peek<'k>(&'k mut self, name: &'k Str) -> ReadKey<'k> {
        // Before 7.2 only a key that is opened to write stays out of the hits and misses. On a
        // writable replica, that could delete it, and in a pause 6.2 would not hide it past its TTL.
        let is_unseen = self.server.lock().capabilities().reads_unseen;
        match !is_unseen && self.server.is_primary() && !self.server.writes_are_paused() {
            true => self
                .server
                .open_to_write(name, server_api::Touch::No)
                .into_read(),
            false => self.server.open_to_read(name, server_api::Touch::No),
        }
    }
}

pub fn owns_slot(context: Context, slot: usize) -> bool {
    context.can_access_slot(slot as u16) && !state(context.lock()).server.importing.borrow()[slot]
}

pub fn on_timer(server: &mut Server) {
    xhash_engine::tick(
        &mut ServerHost::new(server),
        &[Kind::of::<Hash>(), Kind::of::<Set>()],
    );
}

#[inline]
fn class_of(class: EventClass) -> server_api::EventClass {
    match class {
        EventClass::Generic => server_api::EventClass::Generic,
        EventClass::Hash => server_api::EventClass::Hash,
        EventClass::Set => server_api::EventClass::Set,
        EventClass::List => server_api::EventClass::List,
    }
}

impl<'s, 'a> Host for ServerHost<'s, 'a> {
    type Engine = &'a Engine;
    type Name = Str;
    type OwnedName = OwnedStr;
    type Replicator = Replicator<'s>;

    #[inline]
    fn engine(&self) -> &'a Engine {
        &self.state().engine
    }

    fn freed(&self) -> &Freed {
        &FREED
    }

    #[inline]
    fn abilities(&self) -> Abilities {
        let can = self.server.lock().capabilities();
        Abilities {
            reports_moves: can.has_safe_key_events,
            replicates_in_order: can.replicates_in_order,
            timers_wake_clients: can.timers_wake_clients,
        }
    }

    fn name(bytes: &[u8]) -> OwnedStr {
        OwnedStr::new(bytes)
    }

    fn warn(&self, message: &str) {
        log::warning(message);
    }

    fn now(&self) -> u64 {
        time::now()
    }

    #[inline]
    fn command_time(&self) -> u64 {
        clock::for_command(self.server.context())
    }

    fn uptime(&self) -> Duration {
        self.state()
            .server
            .epoch
            .get_or_init(Instant::now)
            .elapsed()
    }

    fn set_timer(&mut self, millis: Option<u64>) {
        match millis {
            Some(millis) => self.server.set_timer(millis, on_timer),
            None => self.server.stop_timer(),
        }
    }

    /// The server records a module's samples whatever its threshold, so the module has to ask.
    fn record_tick(&mut self, took: Duration) {
        let millis = took.as_millis() as u64;
        if millis > 0 && (1..=millis).contains(&status::latency_threshold(self.server)) {
            self.server.record_latency(c"xhash-expire", millis);
        }
    }

    fn is_primary(&self) -> bool {
        self.server.is_primary()
    }

    #[inline]
    fn is_replaying(&self) -> bool {
        self.server.is_replaying()
    }

    fn writes_are_paused(&self) -> bool {
        self.server.writes_are_paused()
    }

    fn is_in_import_mode(&mut self) -> bool {
        status::is_in_import_mode(self.server)
    }

    fn keeps_copies(&mut self) -> bool {
        self.server.has_aof() || status::has_backlog(self.server)
    }

    #[inline]
    fn has_held_values(&self) -> bool {
        self.state().roll_call.has_held_values.get()
    }

    #[inline]
    fn check_may_create(&mut self) -> Result<(), Error> {
        match self.has_held_values() {
            true => Ok(()),
            false => status::check_may_create(self.server.context()),
        }
    }

    fn db(&self) -> u32 {
        self.server.db()
    }

    fn select(&mut self, db: u32) -> bool {
        self.server.select(db)
    }

    fn scan(&mut self, from_start: bool, mut visit: impl FnMut(&[u8], Option<EntryId>)) -> bool {
        let kept = &self.state().server.scan;
        let mut scan: Scan = kept.take().filter(|_| !from_start).unwrap_or_default();
        let has_more = scan.step(self.server, &mut |key| {
            let id = key.read::<Xhash, _>(Hash::entry_id);
            if let Some(id) = id.or_else(|| key.read::<Xset, _>(Set::entry_id)) {
                visit(key.name(), id);
            }
        });
        kept.set(has_more.then_some(scan));
        has_more
    }

    fn value_count(&self) -> usize {
        value_count()
    }

    fn delete_key(&mut self, name: &Str) -> bool {
        let mut key = self.server.open_to_write(name, server_api::Touch::No);
        let exists = !key.is_missing();
        if exists {
            key.unlink();
            key.close_modified();
        }
        exists
    }

    fn delete_command(&mut self) -> Option<&'static CStr> {
        [c"UNLINK", c"DEL"]
            .into_iter()
            .find(|command| self.has_command(command))
    }

    fn replace_ttl(&mut self, name: &Str, old: Option<u64>, new: Option<u64>) -> bool {
        let mut key = self.server.open_to_write(name, server_api::Touch::No);
        if key.is_missing() || key.expires_at().map(i64::unsigned_abs) != old {
            return false;
        }
        match new {
            Some(time) => key.expire_at(time as i64),
            None => key.persist(),
        }
        true
    }

    fn owns_slot(&self, slot: usize) -> bool {
        owns_slot(self.server.context(), slot)
    }

    fn held_slots(&mut self) -> Option<Vec<RangeInclusive<usize>>> {
        slots::held(self.server)
    }

    /// The API cannot be asked about a key, so this sends a write that changes nothing. A read would
    /// not do: `cluster-allow-reads-when-down` lets it through, and it counts as a hit or a miss.
    fn serves(&mut self, db: u32, key: &[u8]) -> bool {
        let (command, words): (_, &[&[u8]]) = match self.state().server.has_xtrim.get() {
            true => (c"XTRIM", &[key, b"MAXLEN", b"9223372036854775807"]),
            // No entry can have this id. It is the second choice because it counts as a failed call.
            false => (c"XADD", &[key, b"0-0", b"", b""]),
        };
        // With no client behind it, this handle has no `ASKING`.
        let mut server = self.server.detached();
        server.select(db) && server.call(command, words).is_some()
    }

    fn has_xadd(&self) -> bool {
        self.state().server.has_xadd.get()
    }

    fn has_stream(&mut self, name: &Str) -> bool {
        self.peek(name).is_stream()
    }

    fn inspect_stream(&mut self, name: &Str) -> StreamKey {
        let key = self.server.open_to_write(name, server_api::Touch::No);
        if !key.is_stream() && !key.is_missing() {
            return StreamKey::OtherType;
        }
        StreamKey::Usable {
            expires_at: key.expires_at().map(i64::unsigned_abs),
        }
    }

    fn write_stream(&mut self, name: &Str, maxlen: Option<u64>, write: impl FnOnce(Append<Self>)) {
        self.server.write_stream(name, maxlen, write);
        if !self.state().feeds.borrow().is_empty() {
            self.tell_workers(name);
        }
    }

    #[inline]
    fn replicator(&self) -> Replicator<'s> {
        Replicator(server_api::Replicator::new(self.server, self.arguments))
    }

    #[inline]
    fn notify(&mut self, class: EventClass, event: &CStr, key: &Str, members: &[&[u8]]) {
        self.server.notify(class_of(class), event, key, members);
    }

    #[inline]
    fn own_field_channels(&self, class: EventClass) -> u8 {
        self.server.subkey_channels(class_of(class))
    }

    fn publish(&mut self, channel: &[u8], message: &[u8]) {
        self.server.publish(channel, message);
    }
}

impl<V: Value> Holds<V> for ServerHost<'_, '_> {
    #[inline(always)]
    fn read<R>(
        &mut self,
        name: &Str,
        touch: Touch,
        read: impl FnOnce(Result<Option<&V>, WrongType>) -> R,
    ) -> R {
        let mut key = match touch {
            Touch::Yes => self.server.open_to_read(name, server_api::Touch::Yes),
            _ => self.peek(name),
        };
        key.read::<Type<V>, _>(|found| read(found.map_err(|_| WrongType)))
    }

    #[inline(always)]
    fn lend(
        &mut self,
        name: &Str,
        touch: Touch,
        edit: impl FnOnce(Result<&mut Option<V>, WrongType>, Option<u64>) -> bool,
    ) {
        let touch = match touch {
            Touch::Yes => server_api::Touch::Yes,
            Touch::No => server_api::Touch::No,
        };
        let mut key = self.server.open_to_write(name, touch);
        let expires_at = key.expires_at().map(i64::unsigned_abs);
        if key.edit::<Type<V>, _>(|found| edit(found.map_err(|_| WrongType), expires_at)) {
            key.close_modified();
        }
    }
}

pub struct Replicator<'s>(server_api::Replicator<'s>);

impl xhash_engine::Replicator<Str> for Replicator<'_> {
    #[inline]
    fn db(&self) -> u32 {
        self.0.context().db()
    }

    #[inline]
    fn replicate(&mut self, command: &'static CStr, key: &[u8], words: &[&[u8]]) {
        self.0.replicate(command, key, words);
    }

    fn replicate_names(&mut self, command: &'static CStr, words: &[&Str]) {
        self.0.replicate_strings(command, words);
    }

    #[inline]
    fn replicate_verbatim(&mut self, new_name: Option<&str>) {
        match new_name {
            Some(name) => self.0.replicate_verbatim_as(name.as_bytes()),
            None => self.0.replicate_verbatim(),
        }
    }
}
