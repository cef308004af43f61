//! The value of `default-ttl` or `default-member-ttl`: how long the fields or members of a key live if they
//! are written with no time.

use crate::prefixes::{self, Form, Rules};
use xhash_commands::{LEDGER_PREFIX, parse};

/// `PREFIX=SECONDS[,...]`, where an empty prefix is like `*`.
pub type DefaultTtls = Rules<u32>;

impl DefaultTtls {
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        prefixes::parse(text, Form::Seconds, |seconds| {
            match parse::integer(seconds).map(u32::try_from) {
                Some(Ok(seconds @ 1..)) => Ok(seconds),
                _ => Err(format!("must give whole seconds, from 1 to {}", u32::MAX)),
            }
        })
    }

    /// Zero if the key has no default.
    pub fn seconds_for(&self, key: &[u8]) -> u32 {
        let seconds = self.map.get(key).copied();
        (seconds.filter(|_| !key.starts_with(LEDGER_PREFIX.as_bytes()))).unwrap_or(0)
    }
}
