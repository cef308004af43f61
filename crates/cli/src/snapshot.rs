//! A flat key as it was at one moment.
//!
//! No script can reach two slots of a cluster. So a flat key whose parent is in another slot is
//! read first, and checked for changes after the work on its parent.

use anyhow::Result;

use crate::layout::FlatKey;
use crate::net::{Request, Servers};
use crate::outcome::outcomes;
use crate::report::Report;
use crate::script::Script;

static READ: Script = Script::new(include_str!("lua/read_flat_key.lua"));
static CHECK: Script = Script::new(include_str!("lua/check_flat_key.lua"));

outcomes! {
    enum State {
        String = "string",
        Gone = "gone",
        NotString = "not_strings",
    }
}

outcomes! {
    /// How a flat key compares with its snapshot.
    pub enum Check {
        Same = "same",
        Changed = "changed",
        Gone = "gone",
    }
}

pub struct Snapshot {
    pub flat: FlatKey,
    /// Identifies the value together with `expiry`.
    pub fingerprint: String,
    /// The Unix millisecond at which the key's TTL runs out, or -1 if it has none.
    pub expiry: i64,
    pub value: Vec<u8>,
}

impl Snapshot {
    /// Reads the keys that are strings, and counts the rest as `gone` or `not_strings`.
    pub fn take(
        servers: &mut Servers,
        report: &mut Report,
        flats: Vec<FlatKey>,
        with_values: bool,
    ) -> Result<Vec<Self>> {
        let request = |flat: &FlatKey| {
            Request::script(&READ)
                .key("flat_key", &flat.key)
                .arg("with_value", with_values)
        };
        let requests: Vec<_> = flats.iter().map(request).collect();
        let replies = servers.run::<(State, _, _, _)>(&requests)?;
        let mut snapshots = Vec::new();
        for (flat, (state, fingerprint, expiry, value)) in flats.into_iter().zip(replies) {
            match state {
                State::String => snapshots.push(Self {
                    flat,
                    fingerprint,
                    expiry,
                    value,
                }),
                State::Gone | State::NotString => report.count(state.into()),
            }
        }
        Ok(snapshots)
    }

    /// A request whose reply is a [`Check`]. It deletes the key only if that is `Same`.
    pub fn check(&self, delete: bool) -> Request {
        Request::script(&CHECK)
            .key("flat_key", &self.flat.key)
            .arg("fingerprint", &self.fingerprint)
            .arg("delete", delete)
    }
}
