//! What became of a key.

use anyhow::Result;

use super::options::{Expiring, Options, word};
use crate::keyspace::key_type::{NATIVE_SET, SORTED_SET, XSET};
use crate::script::replied_as_word;
use crate::ui::report;

#[derive(Clone, Copy, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Converted,
    /// The key is missing, or has none of the types that are converted.
    OtherType,
    HasDeadlines,
    DeadlineTooFar,
    BadScore,
    AllExpired,
    TooLarge,
}
replied_as_word!(Outcome);

/// `lua/convert.lua` names the items.
pub type Reply = (Outcome, String, u64, String);

pub const COUNTS: &[&str] = &[
    "converted",
    "fields_deleted",
    "fields_persisted",
    "members_deleted",
    "members_persisted",
    "members_expired",
    "sets_left_out",
    "skipped",
    "failed",
];

pub fn report(options: &Options, db: u32, key: &[u8], reply: Reply) -> Result<()> {
    let (outcome, key_type, number, score) = reply;
    let why_skipped = match outcome {
        Outcome::Converted => {
            report::count("converted");
            let dropped = match (&key_type[..], options.expiring) {
                (SORTED_SET, _) => "members_expired",
                (XSET, Expiring::Persist) => "members_persisted",
                (XSET, _) => "members_deleted",
                (_, Expiring::Persist) => "fields_persisted",
                _ => "fields_deleted",
            };
            report::add(dropped, number);
            return Ok(());
        }
        Outcome::OtherType if key_type == NATIVE_SET && options.leaves_sets_out() => {
            report::count("sets_left_out");
            let why = "this native set is left out: give --sets, or a narrower pattern";
            return report::leave_out(key, "left_out", why);
        }
        Outcome::OtherType => return Ok(()),
        Outcome::HasDeadlines if key_type == XSET => format!(
            "this server's sets cannot hold deadlines, and the key has some \
             (database {db}; see --expiring, or keep them as scores with --to zset)"
        ),
        Outcome::HasDeadlines => format!(
            "this server's hashes cannot hold deadlines, and the key has {number} \
             (database {db}; see --expiring)"
        ),
        Outcome::DeadlineTooFar => {
            format!("a field's deadline is past the last that an xhash can hold (database {db})")
        }
        Outcome::BadScore => format!(
            "the score {score} is not a Unix time in {} from 1973 to 4199 \
             (database {db}; see --scores, or --never if it stands for no deadline)",
            options.scores.map(word).unwrap_or_default()
        ),
        Outcome::AllExpired => format!(
            "all of its {number} scores are in the past, so they may not be deadlines \
             (database {db}; see --delete-expired-keys)"
        ),
        Outcome::TooLarge => format!(
            "it has {number} members, and the server would wait while they are converted \
             (database {db}; see --max-members)"
        ),
    };
    report::skip_key(key, outcome.into(), &why_skipped)
}
