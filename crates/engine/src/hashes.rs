//! Hashes as a [`Collection`], and running their commands.

use crate::collection::{self, Collection, EventClass};
use crate::edit::{Cause, edit};
use crate::fault::Fault;
use crate::host::{Holds, Touch};
use crate::reclaim;
use std::cell::Cell;
use std::ffi::CStr;
use xhash_commands::{
    Change, Clock, Command, Emit, Error, Handler, Key, Reclaim, Reclaimed, Reply, View,
};
use xhash_store::{Deadline, Hash};

/// Runs a command of the table on the key `name`. `args` are the words after the key.
#[inline(always)]
pub fn run<H: Holds<Hash>>(
    host: &mut H,
    command: &Command,
    name: &H::Name,
    args: &[&[u8]],
    reply: &mut dyn Reply,
) -> Result<(), Error> {
    let mut clock = Clock::at(host.command_time());
    if command.writes() {
        clock.replaying = host.is_replaying()
            && !H::has_fault(Fault::ReplicaReadsItsClock)
            && !(H::has_fault(Fault::AofLoadReadsTheClock) && host.is_primary());
        if !clock.replaying {
            clock.default_seconds = host.engine().default_seconds(name);
        }
    }
    let (request, saw_expired) = (command.request(args, clock)?, Cell::new(false));
    let mut outcome = Ok(());
    match command.handler {
        Handler::Read(read) => host.read(name, Touch::Yes, |found| {
            outcome = read(
                request,
                found.map(|hash| View::new(hash, clock, &saw_expired)),
                reply,
            );
        }),
        Handler::Write(write) => {
            let cause = Cause::Command {
                is_plain: command.is_plain && clock.default_seconds == 0,
            };
            edit(
                host,
                name,
                cause,
                clock,
                &mut Change::default(),
                |editing| {
                    let policy = editing.policy();
                    let key = editing
                        .value
                        .map(|hash| Key::new(hash, clock, policy, &saw_expired, editing.change));
                    outcome = write(request, key, reply);
                },
            );
        }
    }
    if saw_expired.get() {
        reclaim::soon(host, name.as_ref());
    }
    outcome
}

impl Collection for Hash {
    const MEMBER: &[u8] = b"field";
    const HAS_VALUES: bool = true;

    type Removal = Change<'static>;

    #[inline]
    fn is_empty(&self) -> bool {
        self.is_empty()
    }

    fn size(&self) -> (usize, usize) {
        (self.len(), self.memory(1))
    }

    fn count_expired(&self, now: u64) -> usize {
        self.count_expired(now, usize::MAX)
    }

    fn latest(&self) -> Deadline {
        self.latest()
    }

    fn track_latest(&mut self) {
        self.track_latest();
    }

    fn reclaim(
        hash: &mut Option<Self>,
        clock: Clock,
        policy: Reclaim,
        (fields, bytes): (usize, usize),
        removal: &mut Change,
    ) -> bool {
        Key::new(hash, clock, policy, &Cell::new(false), removal).reclaim(fields, bytes)
    }
}

impl collection::Change<Hash> for Change<'_> {
    const EVENT_CLASS: EventClass = EventClass::Hash;

    #[inline]
    fn is_empty(&self) -> bool {
        self.is_empty()
    }

    #[inline]
    fn needs_filing(&self, result: &Hash) -> bool {
        self.needs_filing(result)
    }

    fn written(&self, _: &Hash) -> (usize, usize) {
        self.written()
    }

    #[inline]
    fn reclaimed(&self) -> Option<&Reclaimed> {
        Some(&self.reclaimed).filter(|reclaimed| !reclaimed.is_empty())
    }

    #[inline]
    fn encode(&self, result: &Hash, emit: Emit) {
        self.encode(result, emit);
    }

    #[inline]
    fn events<'c>(&'c self, mut announce: impl FnMut(&'static CStr, &dyn Fn() -> Vec<&'c [u8]>)) {
        for event in self.events() {
            announce(event.name(), &|| self.names(event));
        }
    }
}
