//! Copies values between flat keys and fields, for `migrate` and `flatten`. A value is copied from
//! its source to its target. What happens to each is decided on the server, by `lua/lib/transfer.lua`.

mod across_slots;
mod atomic;
mod outcome;
mod policy;

use anyhow::{Result, anyhow};

use crate::checks;
use crate::headroom::{Headroom, Room};
use crate::layout::FlatKey;
use crate::ledger::Direction;
use crate::net::Servers;
use crate::report::Report;
pub use policy::Policy;

/// The most sources that the tool remembers in order to come back to them.
const MOST_WAITING: usize = 1_000_000;

pub struct Item {
    pub flat: FlatKey,
    /// What copying it writes, as [`Headroom`] counts.
    pub size: u64,
}

impl Item {
    pub fn new(flat: FlatKey, value_bytes: u64) -> Self {
        let names = flat.key.len() + flat.parent.len() + flat.field.len();
        let size = names as u64 + value_bytes;
        Self { flat, size }
    }
}

pub struct Transfer {
    policy: Policy,
    pub headroom: Headroom,
    /// Sources that there was no room to copy. Deleting the others may make some.
    waiting: Vec<Item>,
    /// How many more there were than `waiting` holds.
    forgotten: u64,
}

impl Transfer {
    pub fn new(policy: Policy) -> Self {
        Self {
            headroom: Headroom::new(policy.dry_run),
            policy,
            waiting: Vec::new(),
            forgotten: 0,
        }
    }

    pub fn batch(
        &mut self,
        servers: &mut Servers,
        report: &mut Report,
        mut items: Vec<Item>,
    ) -> Result<()> {
        while !items.is_empty() {
            let room = self.headroom.measure(servers, report)?;
            let sizes: Vec<_> = items.iter().map(|item| item.size).collect();
            let fitting = room.fitting(&sizes);
            if fitting == 0 {
                let left = self.send(servers, report, items, false)?;
                self.put_off(report, &room, left);
                break;
            }
            let rest = items.split_off(fitting);
            self.send(servers, report, items, true)?;
            report.stop_if_failed()?;
            items = rest;
        }
        report.stop_if_failed()
    }

    /// Returns the items that need room, of which there are none if `may_grow`.
    fn send(
        &self,
        servers: &mut Servers,
        report: &mut Report,
        items: Vec<Item>,
        may_grow: bool,
    ) -> Result<Vec<Item>> {
        let (together, apart) = (items.into_iter())
            .partition(|item| servers.same_slot(&item.flat.key, &item.flat.parent));
        let policy = &self.policy;
        let mut left = atomic::transfer(policy, servers, report, together, may_grow)?;
        left.extend(across_slots::transfer(
            policy, servers, report, apart, may_grow,
        )?);
        Ok(left)
    }

    fn put_off(&mut self, report: &mut Report, room: &Room, mut items: Vec<Item>) {
        if self.policy.delete_source {
            let kept = items.len().min(MOST_WAITING - self.waiting.len());
            self.forgotten += items.drain(kept..).len() as u64;
            self.waiting.append(&mut items);
        } else if let Some(largest) = items.iter().map(|item| item.size).max() {
            let advice = "With --delete-source, it first deletes what it has copied already";
            let error = anyhow!("{}. {advice}", room.shortage(largest));
            report.fail(items.len() as u64, error);
        }
    }

    /// Comes back to the sources that had to wait for room, for as long as any of them fits.
    pub fn finish(mut self, servers: &mut Servers, report: &mut Report) -> Result<()> {
        let had_to_wait = !self.waiting.is_empty();
        while !self.waiting.is_empty() {
            let mut items = std::mem::take(&mut self.waiting);
            let count = items.len();
            // Batches are taken from the end, so a large value does not hold up the small ones.
            items.sort_by_key(|item| std::cmp::Reverse(item.size));
            let smallest = items[count - 1].size;
            let room = self.headroom.measure(servers, report)?;
            if room.fitting(&[smallest]) == 0 {
                report.fail(count as u64 + self.forgotten, room.shortage(smallest));
                return report.stop_if_failed();
            }
            while !items.is_empty() {
                let start = items.len().saturating_sub(servers.batch_size());
                let batch: Vec<_> = items.drain(start..).rev().collect();
                servers.pace(batch.len())?;
                self.batch(servers, report, batch)?;
            }
        }
        if self.forgotten > 0 {
            let message = format!(
                "{} values were passed over while the server was full: run the command again",
                self.forgotten
            );
            report.incomplete("no_room", &message)?;
        }
        if had_to_wait {
            checks::after_writing(report, servers)?;
        }
        if self.policy.delete_source && !self.policy.dry_run {
            report.note(match self.policy.sources.direction {
                Direction::Migrate => {
                    "when no flat key is left, `xhash migrate --forget` frees the ledger"
                }
                Direction::Flatten => {
                    "when no field is left, `xhash migrate --forget` frees the ledger"
                }
            })?;
        }
        Ok(())
    }
}
