//! The value of `default-ttl`: how long the fields of a key live if they are written with no time.

use crate::prefixes::Prefixes;
use std::cmp::Reverse;
use xhash_commands::{LEDGER_PREFIX, parse};

/// `PREFIX=SECONDS[,...]`, where the prefix `*`, or an empty one, matches every key.
pub struct DefaultTtls {
    text: Vec<u8>,
    /// Longest prefix first.
    rules: Vec<(Vec<u8>, u32)>,
}

impl DefaultTtls {
    pub const NONE: Self = Self {
        text: Vec::new(),
        rules: Vec::new(),
    };

    pub fn parse(text: &[u8]) -> Result<Self, String> {
        let mut rules: Vec<(Vec<u8>, u32)> = Vec::new();
        for rule in (text.split(|&byte| byte == b',')).filter(|_| !text.is_empty()) {
            let equals = rule.iter().rposition(|&byte| byte == b'=');
            let equals = equals.ok_or("must be PREFIX=SECONDS pairs joined by commas")?;
            let (prefix, seconds) = (&rule[..equals], parse::integer(&rule[equals + 1..]));
            Prefixes::parse(prefix)?;
            let prefix = if prefix == b"*" { b"" } else { prefix };
            let Some(Ok(seconds @ 1..)) = seconds.map(u32::try_from) else {
                return Err(format!("must give whole seconds, from 1 to {}", u32::MAX));
            };
            if rules.iter().any(|(known, _)| known == prefix) {
                let prefix = prefix.escape_ascii();
                return Err(format!("must not repeat the prefix '{prefix}'"));
            }
            rules.push((prefix.into(), seconds));
        }
        rules.sort_by_key(|(prefix, _)| Reverse(prefix.len()));
        let text = text.into();
        Ok(Self { text, rules })
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// Zero if the key has no default.
    pub fn seconds_for(&self, key: &[u8]) -> u32 {
        let mut rules = self.rules.iter();
        let rule = rules.find(|(prefix, _)| key.starts_with(prefix));
        rule.filter(|_| !key.starts_with(LEDGER_PREFIX.as_bytes()))
            .map_or(0, |&(_, seconds)| seconds)
    }
}
