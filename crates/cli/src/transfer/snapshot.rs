//! A flat key or a field as it was at one moment.
//!
//! No script can reach two slots of a cluster. So a source whose target is in another slot is
//! read first, and checked for changes after the work on its target.

use anyhow::Result;

use super::layout::FlatKey;
use super::ledger::{self, Direction};
use super::outcome::Outcome;
use crate::net::{Request, Servers, is_lost};
use crate::script::{Script, replied_as_word};

static READ: Script = Script::new(include_str!("../lua/read_source.lua"));
static CHECK: Script = Script::new(include_str!("../lua/check_source.lua"));

/// What becomes of a source that has not changed.
#[derive(Clone, Copy)]
pub struct Then {
    pub delete: bool,
    /// Its target has just been written, so its entry in the other direction's ledger goes.
    pub was_copied: bool,
}

/// How a source compares with its snapshot.
#[derive(Clone, Copy, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Check {
    Same,
    Changed,
    Gone,
}
replied_as_word!(Check);

/// What the sources are, and how `lua/lib/forms.lua` reads them.
#[derive(Default)]
pub struct Sources {
    pub direction: Direction,
    pub uses_ledger: bool,
    /// Whether a parent may be a native hash.
    pub with_native: bool,
    pub has_native_expiry: bool,
}

pub struct Snapshot {
    pub flat: FlatKey,
    /// Identifies the value together with `expiry`.
    pub fingerprint: Vec<u8>,
    /// The Unix millisecond at which the source expires, or -1 if it never does.
    pub expiry: i64,
    pub value: Vec<u8>,
    /// Its entry in the ledger of the other direction.
    pub reverse_entry: Vec<u8>,
}

impl Sources {
    pub fn add_to(&self, request: Request) -> Request {
        request
            .arg("flattens", self.direction == Direction::Flatten)
            .arg("with_native", self.with_native)
            .arg("has_native_expiry", self.has_native_expiry)
    }

    fn request(&self, script: &'static Script, servers: &Servers, flat: &FlatKey) -> Request {
        let source = self.direction.source(flat);
        let mut request = self.add_to(Request::script(script));
        if self.uses_ledger {
            let ledger = ledger::key_for(servers, self.direction.reverse(), source);
            request = request.key("reverse_ledger", &ledger);
        }
        request
            .key("source", source)
            .arg("field", &flat.field)
            .arg("entry_name", &ledger::entry_name(flat)[..])
    }

    /// Reads the sources, and counts those that it cannot as `gone` or `not_strings`.
    pub fn read(
        &self,
        servers: &mut Servers,
        flats: Vec<FlatKey>,
        with_values: bool,
    ) -> Result<Vec<Snapshot>> {
        let requests: Vec<_> = (flats.iter())
            .map(|flat| (self.request(&READ, servers, flat)).arg("with_value", with_values))
            .collect();
        let replies = servers.run_resuming::<(Option<Outcome>, _, _, _, _)>(requests);
        let mut snapshots = Vec::new();
        for (flat, reply) in flats.into_iter().zip(replies) {
            let (outcome, fingerprint, expiry, value, reverse_entry) = reply?;
            match outcome {
                None => snapshots.push(Snapshot {
                    flat,
                    fingerprint,
                    expiry,
                    value,
                    reverse_entry,
                }),
                Some(outcome) => outcome.report(self.direction, &flat, false)?,
            }
        }
        Ok(snapshots)
    }

    /// Compares each source with its snapshot. If it is the same, does what `Then` says.
    pub fn check(
        &self,
        servers: &mut Servers,
        snapshots: &[(&Snapshot, Then)],
    ) -> Vec<Result<Check>> {
        let request = |servers: &Servers, &(snapshot, then): &(&Snapshot, Then)| {
            (self.request(&CHECK, servers, &snapshot.flat))
                .arg("fingerprint", &snapshot.fingerprint)
                .arg("delete", then.delete)
                .arg("was_copied", then.was_copied)
        };
        let requests: Vec<_> = snapshots.iter().map(|s| request(servers, s)).collect();
        let mut checks = servers.run_each(requests);

        let is_unanswered = |&index: &usize| checks[index].as_ref().is_err_and(is_lost);
        let lost = Vec::from_iter((0..checks.len()).filter(is_unanswered));
        let requests = Vec::from_iter(lost.iter().map(|&at| request(servers, &snapshots[at])));
        for (index, check) in lost.into_iter().zip(servers.run_resuming(requests)) {
            checks[index] = match check {
                // The unanswered request may have deleted it, so its copy must not be undone.
                Ok(Check::Gone) if snapshots[index].1.delete => Ok(Check::Same),
                check => check,
            };
        }
        checks
    }
}
