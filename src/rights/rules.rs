//! A user's ACL rules, as the server writes them.

use server_api::{Answer, Server};

/// The rules of one user, joined by spaces. Each selector after the first is in brackets.
pub struct Rules(Vec<u8>);

/// Rules that allow a call by themselves. Before 7.0 a user has just one such set.
pub struct Selector<'r>(&'r [u8]);

impl Rules {
    /// `None` if there is no such user, or if the API cannot tell and `ACL` is renamed.
    pub fn of(server: &mut Server, user: &[u8]) -> Option<Self> {
        if let Some(text) = server.rules_of(user) {
            return Some(Self(text.bytes().into()));
        }
        let facts = server.call(c"ACL", &[b"GETUSER", user])?;
        let mut text = text_of(&facts)?;
        let selectors = fact(&facts, b"selectors").and_then(Answer::elements);
        for selector in selectors.unwrap_or_default() {
            text.extend([b" (", &text_of(selector)?[..], b")"].concat());
        }
        Some(Self(text))
    }

    pub fn selectors(&self) -> Vec<Selector<'_>> {
        // No rule holds a space, and only a selector starts with a bracket.
        let starts = (self.0.windows(2).enumerate()).filter(|(_, pair)| pair == b" (");
        let (mut selectors, mut rest) = (Vec::new(), &self.0[..]);
        for (at, _) in starts.rev() {
            selectors.insert(0, Selector(&rest[at + 2..rest.len() - 1]));
            rest = &rest[..at];
        }
        selectors.insert(0, Selector(rest));
        selectors
    }
}

/// One item of a reply of `ACL GETUSER`.
pub fn fact<'a>(facts: &'a Answer, name: &[u8]) -> Option<&'a Answer> {
    let facts = facts.elements()?;
    let mut pairs = facts.chunks_exact(2);
    Some(pairs.find(|pair| pair[0].bytes() == Some(name))?[1])
}

/// The rules in a reply of `ACL GETUSER`, or in one of its selectors. Redis 6 gives its patterns as lists,
/// which no caller needs.
fn text_of(facts: &Answer) -> Option<Vec<u8>> {
    let text = |name| fact(facts, name).and_then(Answer::bytes);
    let flags = fact(facts, b"flags").and_then(Answer::elements);
    let mut rules = Vec::from_iter(flags.into_iter().flatten().filter_map(Answer::bytes));
    rules.extend(text(b"keys"));
    rules.push(b"resetchannels");
    rules.extend(text(b"channels"));
    rules.push(text(b"commands")?);
    Some(rules.join(&b' '))
}

impl<'r> Selector<'r> {
    fn rules(&self) -> impl Iterator<Item = &'r [u8]> + use<'r> {
        (self.0.split(|&byte| byte == b' ')).filter(|rule| !rule.is_empty())
    }

    pub fn has(&self, rule: &[u8]) -> bool {
        self.rules().any(|it| it == rule)
    }

    /// The one rule that adds it to a user.
    pub fn in_brackets(&self) -> Vec<u8> {
        [b"(", self.0, b")"].concat()
    }

    /// Such as `+@read` and `-hget`.
    pub fn commands(&self) -> impl Iterator<Item = &'r [u8]> + use<'r> {
        self.rules().filter(|rule| matches!(rule[0], b'+' | b'-'))
    }

    /// On Valkey, the rules that keep it from some databases.
    pub fn databases(&self) -> impl Iterator<Item = &'r [u8]> + use<'r> {
        (self.rules()).filter(|rule| rule.starts_with(b"db=") || rule == b"resetdbs")
    }

    /// Its key patterns and its databases.
    pub fn scope(&self) -> impl Iterator<Item = &'r [u8]> + use<'r> {
        let patterns = self.rules().filter(|rule| matches!(rule[0], b'~' | b'%'));
        patterns.chain(self.databases())
    }
}
