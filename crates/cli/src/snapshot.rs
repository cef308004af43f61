//! A flat key as it was at one moment, for work that spans two slots and so cannot be atomic.

use anyhow::Result;

use crate::layout::Flat;
use crate::net::{Request, Servers, script};
use crate::report::Report;

script!(READ = "keys", "read_flat");
script!(CHECK = "keys", "check_flat");

pub struct Snapshot {
    pub flat: Flat,
    pub fingerprint: String,
    pub deadline: String,
    pub value: Vec<u8>,
}

impl Snapshot {
    /// Reads the keys that are strings, and counts the rest as `gone` or `not_strings`.
    pub fn take(
        servers: &mut Servers,
        report: &mut Report,
        flats: Vec<Flat>,
        with_values: bool,
    ) -> Result<Vec<Self>> {
        let request = |flat: &Flat| READ.on(&[&flat.key]).arg(with_values);
        let requests: Vec<_> = flats.iter().map(request).collect();
        let replies = servers.run::<(String, _, _, _)>(&requests)?;
        let mut snapshots = Vec::new();
        for (flat, (kind, fingerprint, deadline, value)) in flats.into_iter().zip(replies) {
            if kind == "string" {
                snapshots.push(Self {
                    flat,
                    fingerprint,
                    deadline,
                    value,
                });
            } else {
                report.count(&kind);
            }
        }
        Ok(snapshots)
    }

    /// Answers `same`, `changed` or `gone`. Only a key that is the same is deleted.
    pub fn check(&self, delete: bool) -> Request {
        let request = CHECK.on(&[&self.flat.key]);
        request.arg(&self.fingerprint).arg(delete)
    }
}
