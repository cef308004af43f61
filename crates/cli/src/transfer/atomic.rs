//! Transfers sources that one script can reach together with their targets, each atomically.

use anyhow::{Result, anyhow};

use super::layout::Item;
use super::ledger::{self, Direction};
use super::outcome::Outcome;
use super::policy::Policy;
use crate::net::{Request, Servers};
use crate::script::Script;
use crate::ui::report;
use crate::ui::text::quoted;

static MOVE: Script = Script::new(include_str!("../lua/move_values.lua"));

/// Starting a script costs about as much as moving a value, so one call moves several.
/// Other clients wait while it runs, so it does not move many.
const ITEMS_PER_SCRIPT: usize = 20;
const BYTES_PER_SCRIPT: u64 = 64 << 10;

/// Returns the items that need room.
pub fn transfer(
    policy: &Policy,
    servers: &mut Servers,
    items: Vec<Item>,
    may_grow: bool,
) -> Result<Vec<Item>> {
    let direction = policy.sources.direction;
    let groups = groups(servers, items);
    let requests: Vec<_> = (groups.iter())
        .map(|group| policy.add_to(request(servers, direction, group), servers, may_grow))
        .collect();
    let replies = servers.run_resuming::<Vec<(Option<Outcome>, bool, Option<String>)>>(requests);
    let mut need_room = Vec::new();
    for (group, reply) in groups.into_iter().zip(replies) {
        let failed = |error| report::fail(group.len() as u64, error);
        let results = reply.map_err(failed).unwrap_or_default();
        // A source has both an outcome and an error if it was copied but could not be deleted.
        for (item, (outcome, deleted, error)) in group.into_iter().zip(results) {
            if let Some(error) = error {
                report::fail(1, anyhow!("at key {}: {error}", quoted(&item.flat.key)));
            }
            match outcome {
                Some(Outcome::NoRoom) => need_room.push(item),
                Some(outcome) => outcome.report(direction, &item.flat, deleted)?,
                None => {}
            }
        }
    }
    Ok(need_room)
}

fn groups(servers: &Servers, items: Vec<Item>) -> Vec<Vec<Item>> {
    let mut groups: Vec<Vec<Item>> = Vec::new();
    for item in items {
        let takes_it = |group: &&mut Vec<Item>| {
            let bytes: u64 = group.iter().map(|item| item.size).sum();
            group.len() < ITEMS_PER_SCRIPT
                && bytes + item.size <= BYTES_PER_SCRIPT
                && servers.same_slot(&group[0].flat.key, &item.flat.key)
        };
        match groups.last_mut().filter(takes_it) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

fn request(servers: &Servers, direction: Direction, group: &[Item]) -> Request {
    let ledger_of = |direction| ledger::key_for(servers, direction, &group[0].flat.key);
    let request = Request::script(&MOVE)
        .key("ledger", &ledger_of(direction))
        .key("reverse_ledger", &ledger_of(direction.reverse()));
    group.iter().fold(request, |request, Item { flat, .. }| {
        request
            .unnamed_key(direction.target(flat))
            .unnamed_key(direction.source(flat))
            .arg("field", &flat.field)
            .arg("entry_name", &ledger::entry_name(flat)[..])
    })
}
