//! Migrates flat keys that one script can reach together with their parents, each atomically.

use anyhow::{Result, anyhow};

use super::outcome::Outcome;
use super::policy::Policy;
use crate::layout::FlatKey;
use crate::ledger;
use crate::net::{Request, Servers};
use crate::report::Report;
use crate::script::Script;
use crate::text::quoted;

static MOVE: Script = Script::new(include_str!("../../lua/move_flat_keys.lua"));

/// Starting a script costs about as much as moving a key, so one call moves several.
/// Other clients wait while it runs, so it does not move many.
const KEYS_PER_SCRIPT: usize = 32;

pub fn migrate(
    policy: &Policy,
    servers: &mut Servers,
    report: &mut Report,
    flats: &[FlatKey],
) -> Result<()> {
    // In a cluster, each flat key may be in a different slot.
    let group_size = match servers.is_cluster() {
        true => 1,
        false => KEYS_PER_SCRIPT,
    };
    let groups = flats.chunks(group_size);
    let requests: Vec<_> = (groups.clone())
        .map(|group| policy.add_to(request(servers, group)))
        .collect();
    let replies = servers.run_each::<Vec<(Option<Outcome>, bool, Option<String>)>>(&requests);
    for (group, reply) in groups.zip(replies) {
        let results = reply.unwrap_or_else(|error| {
            report.fail(group.len() as u64, error);
            Vec::new()
        });
        // A key has both an outcome and an error if it was copied but could not be deleted.
        for (flat, (outcome, deleted, error)) in group.iter().zip(results) {
            if let Some(outcome) = outcome {
                outcome.report(report, flat, deleted)?;
            }
            if let Some(error) = error {
                report.fail(1, anyhow!("at key {}: {error}", quoted(&flat.key)));
            }
        }
    }
    Ok(())
}

fn request(servers: &Servers, group: &[FlatKey]) -> Request {
    let request = Request::script(&MOVE).key("ledger", &ledger::key_for(servers, &group[0].parent));
    group.iter().fold(request, |request, flat| {
        request
            .key("parent", &flat.parent)
            .key("flat_key", &flat.key)
            .arg("field", &flat.field)
            .arg("entry_name", &ledger::entry_name(flat)[..])
    })
}
