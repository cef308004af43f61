//! Copies values between flat keys and fields, for `migrate` and `flatten`. A value is copied from
//! its source to its target. What happens to each is decided on the server, by `lua/lib/transfer.lua`.

mod across_slots;
mod atomic;
pub mod layout;
pub mod ledger;
mod outcome;
mod policy;
pub mod snapshot;

use anyhow::{Result, anyhow};

use crate::checks;
use crate::keyspace::headroom::{Headroom, Room};
use crate::net::{Request, Servers};
use crate::script::Script;
use crate::ui::report;
pub use layout::Item;
use ledger::Direction;
pub use policy::{Deletions, Policy};

static WAS_SEEN: Script = Script::new(include_str!("../lua/was_seen.lua"));

/// The most sources that the tool remembers in order to come back to them.
const MOST_WAITING: usize = 1_000_000;
const LARGE_BYTES: u64 = 32 << 10;

pub struct Transfer {
    policy: Policy,
    pub headroom: Headroom,
    /// Sources that there was no room to copy. Deleting the others may make some.
    waiting: Vec<Item>,
    /// How many more there were than `waiting` holds.
    forgotten: u64,
}

impl Transfer {
    /// Fails if a server is too full to work on, before even the checks can make it evict.
    pub fn new(servers: &mut Servers, policy: Policy) -> Result<Self> {
        let other_keys = match policy.sources.direction {
            Direction::Migrate => "not_strings",
            Direction::Flatten => "native_hashes_left_out",
        };
        report::counts(&["copied", "updated", "present", "spent", "superseded"]);
        report::counts(&["gone", other_keys, "skipped", "deleted", "failed"]);
        let mut headroom = Headroom::new(policy.dry_run);
        headroom.measure(servers)?;
        Ok(Self {
            policy,
            headroom,
            waiting: Vec::new(),
            forgotten: 0,
        })
    }

    pub fn batch(&mut self, servers: &mut Servers, mut items: Vec<Item>) -> Result<()> {
        while !items.is_empty() {
            let room = self.headroom.measure(servers)?;
            let sizes: Vec<_> = items.iter().map(|item| item.size).collect();
            let fitting = room.fitting(&sizes);
            if fitting == 0 {
                let mut left = self.take_large_and_unseen(servers, &mut items);
                left.extend(send(&self.policy, servers, items, false)?);
                self.put_off(&room, left);
                break;
            }
            let rest = items.split_off(fitting);
            send(&self.policy, servers, items, true)?;
            report::stop_if_failed()?;
            items = rest;
        }
        report::stop_if_failed()
    }

    /// A script holds a copy of each value that it reads, and newer servers count that against
    /// `maxmemory`. So without room, a large value is read only if it may have been copied already.
    fn take_large_and_unseen(&self, servers: &mut Servers, items: &mut Vec<Item>) -> Vec<Item> {
        let direction = self.policy.sources.direction;
        let is_large = |item: &Item| item.size > LARGE_BYTES;
        let request = |Item { flat, .. }: &Item| {
            let ledger = ledger::key_for(servers, direction, direction.target(flat));
            (Request::script(&WAS_SEEN).key("ledger", &ledger))
                .arg("entry_name", &ledger::entry_name(flat)[..])
        };
        let requests = Vec::from_iter(items.iter().filter(|item| is_large(item)).map(request));
        let mut seen = servers.run_resuming::<bool>(requests).into_iter();
        let is_unseen = |item: &mut Item| is_large(item) && matches!(seen.next(), Some(Ok(false)));
        items.extract_if(.., is_unseen).collect()
    }

    fn put_off(&mut self, room: &Room, mut items: Vec<Item>) {
        if self.policy.deletions.delete_source {
            let kept = items.len().min(MOST_WAITING - self.waiting.len());
            self.forgotten += items.drain(kept..).len() as u64;
            self.waiting.append(&mut items);
        } else if let Some(largest) = items.iter().map(|item| item.size).max() {
            let advice = "With --delete-source, it first deletes what it has copied already";
            let error = anyhow!("{}. {advice}", room.shortage(largest));
            report::fail(items.len() as u64, error);
        }
    }

    /// Comes back to the sources that had to wait for room, for as long as any of them fits.
    pub fn finish(mut self, servers: &mut Servers) -> Result<()> {
        let mut items = std::mem::take(&mut self.waiting);
        let had_to_wait = !items.is_empty();
        // A large value must not hold up the small ones.
        items.sort_by_key(|item| item.size);
        let sizes = Vec::from_iter(items.iter().map(|item| item.size));
        let mut items = items.into_iter();
        for sizes in sizes.chunks(servers.pace.batch_size()) {
            let sent = (self.headroom).send(servers, sizes, |servers, range| {
                servers.pace.admit(range.len())?;
                let batch = items.by_ref().take(range.len()).collect();
                send(&self.policy, servers, batch, true).map(drop)
            });
            sent.inspect_err(|_| _ = report::add("failed", items.len() as u64 + self.forgotten))?;
        }
        if self.forgotten > 0 {
            let message = format!(
                "{} values were passed over while the server was full: run the command again",
                self.forgotten
            );
            report::incomplete("no_room", &message)?;
        }
        if had_to_wait {
            checks::after_writing(servers)?;
        }
        if self.policy.deletions.delete_source && !self.policy.dry_run {
            let source = match self.policy.sources.direction {
                Direction::Migrate => "flat key",
                Direction::Flatten => "field",
            };
            let note =
                format!("when no {source} is left, `xhash migrate --forget` frees the ledger");
            report::note(&note)?;
        }
        Ok(())
    }
}

/// Returns the items that need room, of which there are none if `may_grow`.
fn send(
    policy: &Policy,
    servers: &mut Servers,
    items: Vec<Item>,
    may_grow: bool,
) -> Result<Vec<Item>> {
    let (together, apart) =
        (items.into_iter()).partition(|item| servers.same_slot(&item.flat.key, &item.flat.parent));
    let mut left = atomic::transfer(policy, servers, together, may_grow)?;
    left.extend(across_slots::transfer(policy, servers, apart, may_grow)?);
    Ok(left)
}
