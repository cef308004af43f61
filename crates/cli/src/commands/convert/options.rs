//! The command line of `convert`, and the request that it makes for a key.

use std::ffi::OsString;

use anyhow::{Result, bail};
use clap::ValueEnum;

use crate::keyspace::key_type::{NATIVE_HASH, NATIVE_SET, SORTED_SET, XHASH, XSET};
use crate::net::{Request, Servers};
use crate::script::Script;
use crate::transfer::ledger;
use crate::ui::usage::usage;

static CONVERT: Script = Script::new(include_str!("../../lua/convert.lua"));

#[derive(clap::Args)]
pub struct Options {
    /// The keys, as a glob for SCAN
    pub pattern: OsString,
    /// The type to convert them to
    #[arg(long)]
    to: Target,
    /// Convert native sets too: into xsets, or with --to zset into sorted sets
    #[arg(long)]
    sets: bool,
    /// With --to hash or set: what becomes of fields and members whose deadlines the server cannot hold
    #[arg(long, value_name = "ACTION", default_value = "refuse")]
    pub expiring: Expiring,
    /// With --to xset or zset: the scores of sorted sets are deadlines, as Unix time in this unit
    #[arg(long, value_name = "UNIT")]
    pub scores: Option<Unit>,
    /// The score of a member that has no deadline
    #[arg(long, value_name = "SCORE", default_value = "inf", requires = "scores")]
    #[arg(allow_hyphen_values = true)]
    never: f64,
    /// Skip a key with more members, since the server waits while --scores converts one
    #[arg(long, value_name = "N", default_value_t = 50_000, requires = "scores")]
    max_members: u64,
    /// Delete a sorted set whose scores are all in the past, instead of skipping it
    #[arg(long, requires = "scores")]
    delete_expired_keys: bool,
    /// Convert in every database, not only the selected one
    #[arg(long)]
    pub all_databases: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Target {
    /// Native hashes become xhashes, and with --sets, native sets become xsets
    Xhash,
    /// Xhashes become native hashes, and xsets become native sets
    Hash,
    /// With --scores, sorted sets become xsets. With --sets, native sets do
    Xset,
    /// Only xsets become native sets
    Set,
    /// Xsets become sorted sets. It needs --scores
    Zset,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Expiring {
    /// Skip the key
    Refuse,
    /// Delete them
    Delete,
    /// Keep them, with no deadline
    Persist,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Unit {
    #[value(alias = "s")]
    Seconds,
    #[value(alias = "ms")]
    Milliseconds,
}

/// As it is written on the command line.
pub fn word(choice: impl ValueEnum) -> String {
    let value = choice.to_possible_value().expect("no choice is hidden");
    value.get_name().into()
}

impl Options {
    pub fn check(&self) -> Result<()> {
        use Target::*;
        let (has_scores, expires) = (self.scores.is_some(), self.expiring != Expiring::Refuse);
        bail!(usage(match self.to {
            Xhash | Xset | Zset if expires => "--expiring goes with --to hash or --to set",
            Xhash | Hash | Set if has_scores => "--scores goes with --to xset or --to zset",
            Xset if !has_scores && !self.sets => {
                "--to xset needs --scores seconds or --scores milliseconds to convert sorted \
                 sets, or --sets to convert native sets"
            }
            Zset if !has_scores => "--to zset needs --scores seconds or --scores milliseconds",
            Zset if self.delete_expired_keys => "--delete-expired-keys goes with --to xset",
            _ if self.never.is_nan() => "--never needs a number",
            _ => return Ok(()),
        }))
    }

    /// Whether the keys get one of the module's types.
    pub fn is_to_module(&self) -> bool {
        matches!(self.to, Target::Xhash | Target::Xset)
    }

    /// Whether `--sets` would add to the keys that are converted.
    pub fn leaves_sets_out(&self) -> bool {
        !self.sets && !matches!(self.to, Target::Hash | Target::Set)
    }

    /// The types of the keys that are converted.
    pub fn source_types(&self) -> Vec<&'static str> {
        let native_sets = self.sets.then_some(NATIVE_SET);
        let types = match self.to {
            Target::Xhash => [Some(NATIVE_HASH), native_sets],
            Target::Hash => [Some(XHASH), Some(XSET)],
            Target::Xset => [self.scores.map(|_| SORTED_SET), native_sets],
            Target::Set => [Some(XSET), None],
            Target::Zset => [Some(XSET), native_sets],
        };
        types.into_iter().flatten().collect()
    }

    pub fn request(&self, servers: &Servers, key: &[u8]) -> Request {
        let mut request = Request::script(&CONVERT);
        // In a slot that is being migrated, a script cannot write a key that it has just deleted.
        // A request that also names a missing key is held off until the migration is over.
        if self.scores.is_some() && servers.is_cluster {
            request = request.key("missing_key", &ledger::missing_key(servers, key));
        }
        let ms_per_score = match self.scores {
            Some(Unit::Seconds) => 1000,
            _ => 1,
        };
        request
            .list("from", self.source_types())
            .key("key", key)
            .arg("expiring", word(self.expiring))
            .arg("to_sorted_set", self.to == Target::Zset)
            .arg("ms_per_score", ms_per_score)
            .arg("never", self.never.to_string())
            .arg("max_members", self.max_members)
            .arg("delete_expired_keys", self.delete_expired_keys)
    }
}
