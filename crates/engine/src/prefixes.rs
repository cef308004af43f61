//! The keys that a setting covers, and the grammar that all settings of prefixes share: rules joined
//! by commas, in which `*` is every key and the longest prefix wins.

mod map;
mod mistakes;

use map::PrefixMap;
pub use mistakes::likely_mistake;

/// What a setting's rules look like.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// `PREFIX`.
    Bare,
    /// `PREFIX=SECONDS`, where an empty prefix is like `*`.
    Seconds,
    /// `PREFIX=STREAM`, likewise. A stored configuration may have `user:*=a`, or both `=a` and `*=b`,
    /// and must load. Such a star is an ordinary byte, which [`likely_mistake`] points out.
    Stream,
}

fn rules(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b',')
        .filter(|_| !text.is_empty())
}

fn is_star_shadowed(text: &[u8]) -> bool {
    rules(text).any(|rule| rule.starts_with(b"="))
}

/// `read` is given what follows each rule's `=`. An error says what the text must be.
pub(crate) fn parse<T>(
    text: &[u8],
    form: Form,
    mut read: impl FnMut(&[u8]) -> Result<T, String>,
) -> Result<Rules<T>, String> {
    let is_star_plain = form == Form::Stream && is_star_shadowed(text);
    let mut map = PrefixMap::EMPTY;
    for rule in rules(text) {
        let equals = rule.iter().rposition(|&byte| byte == b'=');
        let (prefix, value) = match (form, equals) {
            (Form::Bare, _) if !rule.is_empty() => (rule, &[][..]),
            (Form::Seconds, Some(at)) => (&rule[..at], &rule[at + 1..]),
            (Form::Stream, Some(at)) if !rule[..at].contains(&b'=') => {
                (&rule[..at], &rule[at + 1..])
            }
            (Form::Bare, _) => {
                return Err("must be prefixes joined by commas, none of them empty".into());
            }
            (Form::Seconds, _) => {
                return Err("must be PREFIX=SECONDS pairs joined by commas".into());
            }
            (Form::Stream, _) => return Err("must be PREFIX=STREAM pairs joined by commas".into()),
        };
        let meant = match prefix {
            b"*" if !is_star_plain => b"",
            _ if prefix.trim_ascii() != prefix => {
                return Err("must have no space around a prefix".into());
            }
            [.., b'*'] if form != Form::Stream => {
                return Err("takes prefixes, not patterns: write user: instead of user:*".into());
            }
            _ => prefix,
        };
        if map.insert(meant, read(value)?).is_some() && form != Form::Bare {
            return Err(format!(
                "must not repeat the prefix '{}'",
                prefix.escape_ascii()
            ));
        }
    }
    let text = text.into();
    Ok(Rules { text, map })
}

/// A setting's text, and what it gives each prefix.
pub struct Rules<T> {
    text: Vec<u8>,
    pub(crate) map: PrefixMap<T>,
}

impl<T> Rules<T> {
    pub const NONE: Self = Self {
        text: Vec::new(),
        map: PrefixMap::EMPTY,
    };

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }
}

/// `PREFIX[,PREFIX...]`.
pub type Prefixes = Rules<()>;

impl Prefixes {
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        parse(text, Form::Bare, |_| Ok(()))
    }

    /// Whether some key that starts with `start` is covered.
    pub fn may_cover(&self, start: &[u8]) -> bool {
        self.map.may_match(start)
    }

    #[inline]
    pub fn cover(&self, key: &[u8]) -> bool {
        self.map.get(key).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_is_every_key_alone_or_in_a_list() {
        for (text, covers_any) in [("", false), ("a,a", false), ("*", true), ("a,*", true)] {
            let prefixes = Prefixes::parse(text.as_bytes()).unwrap();
            assert_eq!(prefixes.cover(b"key"), covers_any, "{text}");
        }
        for text in ["a,", "a*", "**", "a, b", " *"] {
            assert!(Prefixes::parse(text.as_bytes()).is_err(), "{text}");
        }
    }
}
