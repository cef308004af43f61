//! How the name of a flat key, such as `user:123:otp`, gives the names of its parent (`user:123`)
//! and its field (`otp`).

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Context, Result, bail, ensure};
use memchr::memmem;

use crate::keyspace::key_type::is_ledger;

#[derive(clap::Args)]
pub struct LayoutOptions {
    /// The flat keys, such as 'user:*:*' or 'user:*:otp'. Each * matches as few bytes as it can.
    /// The part before the pattern's last separator names the parent, and the rest names the field
    #[arg(required = true)]
    pattern: Option<OsString>,
    /// The text between the parent and the field in the pattern
    #[arg(long, default_value = ":")]
    separator: OsString,
    /// The parent's name, where $1 is what the first * matched, as in 'otp:*' --parent 'user:$1'
    #[arg(long, value_name = "TEMPLATE")]
    parent: Option<OsString>,
}

impl LayoutOptions {
    fn pattern(&self) -> Result<Pattern> {
        let text = self.pattern.as_ref().context("a pattern is needed")?;
        Ok(Pattern::new(parse_pattern(text.as_bytes())?))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Byte(u8),
    /// What the star with this index matched.
    Star(usize),
}

pub struct Layout {
    pattern: Pattern,
    parent: Pattern,
    field: Pattern,
}

/// The names of a flat key and of the field that it should become.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FlatKey {
    pub key: Vec<u8>,
    pub parent: Vec<u8>,
    pub field: Vec<u8>,
}

/// A value to transfer.
pub struct Item {
    pub flat: FlatKey,
    /// What copying it writes, as the guard of memory counts.
    pub size: u64,
}

impl Item {
    pub fn new(flat: FlatKey, value_bytes: u64) -> Self {
        let names = flat.key.len() + flat.parent.len() + flat.field.len();
        let size = names as u64 + value_bytes;
        Self { flat, size }
    }
}

impl Layout {
    /// Every `*` must be used in the parent or the field, or different keys would become one field.
    pub fn with_fields(options: &LayoutOptions, field: Option<&OsString>) -> Result<Self> {
        let mut layout = Self::parents_only(options)?;
        let stars = layout.pattern.star_count();
        match field {
            Some(template) => {
                layout.field = Pattern::new(parse_template(template.as_bytes(), stars)?)
            }
            None => ensure!(
                !layout.field.tokens.is_empty(),
                "the pattern names no field after a separator: give --field"
            ),
        }
        let used =
            |star| [&layout.parent, &layout.field].map(|t| t.tokens.contains(&Token::Star(star)));
        if let Some(star) = (0..stars).find(|&star| used(star) == [false; 2]) {
            bail!(
                "${} is in neither the parent nor the field, so different keys would become one field",
                star + 1
            );
        }
        Ok(layout)
    }

    pub fn parents_only(options: &LayoutOptions) -> Result<Self> {
        let pattern = options.pattern()?;
        let stars = pattern.star_count();
        let separator = options.separator.as_bytes().iter();
        let separator: Vec<_> = separator.map(|&byte| Token::Byte(byte)).collect();
        ensure!(!separator.is_empty(), "the separator is empty");
        let cut = (pattern.tokens.windows(separator.len())).rposition(|tokens| tokens == separator);
        let parent = match (&options.parent, cut) {
            (Some(template), _) => parse_template(template.as_bytes(), stars)?,
            (None, Some(cut)) => pattern.tokens[..cut].to_vec(),
            (None, None) => bail!("the pattern has no separator: give --separator or --parent"),
        };
        // A glob such as 'user:*' would make the one key 'user' the parent of everything.
        ensure!(
            options.parent.is_some() || stars == 0 || parent.contains(&Token::Star(0)),
            "every key would have the same parent: write the pattern like 'user:*:*', or give --parent"
        );
        let field = cut.map(|cut| pattern.tokens[cut + separator.len()..].to_vec());
        Ok(Self {
            pattern,
            parent: Pattern::new(parent),
            field: Pattern::new(field.unwrap_or_default()),
        })
    }

    /// The pattern as a glob for SCAN.
    pub fn glob(&self) -> Vec<u8> {
        self.pattern.glob()
    }

    /// Returns `None` if the key does not match the pattern, or is one of the tool's own.
    pub fn locate(&self, key: Vec<u8>) -> Option<FlatKey> {
        let stars = self.pattern.stars(&key).filter(|_| !is_ledger(&key))?;
        let [parent, field] = [&self.parent, &self.field].map(|name| fill(&name.tokens, &stars));
        Some(FlatKey { key, parent, field })
    }

    /// What the name of every parent starts with.
    pub fn parent_prefix(&self) -> &[u8] {
        &self.parent.literals[0]
    }

    /// The parents that a key could have, if a `*` may match more than the fewest bytes.
    pub fn possible_parents(&self, key: &[u8]) -> Vec<Vec<u8>> {
        let mut readings = Vec::new();
        if let [first, literals @ ..] = &self.pattern.literals[..]
            && let Some(rest) = key.strip_prefix(&first[..])
        {
            read_every_way(literals, rest, &mut Vec::new(), &mut readings);
        }
        let parent = |stars: &Vec<_>| fill(&self.parent.tokens, stars);
        Vec::from_iter(BTreeSet::from_iter(readings.iter().map(parent)))
    }

    /// The flat key that gives this parent and field, if there is one.
    fn flat_key(&self, parent: &[u8], field: &[u8]) -> Option<Vec<u8>> {
        let mut stars = vec![None; self.pattern.star_count()];
        for (template, name) in [(&self.parent, parent), (&self.field, field)] {
            let mut texts = template.stars(name)?.into_iter();
            for token in &template.tokens {
                if let Token::Star(star) = *token {
                    let text = texts.next()?;
                    // A star that is used twice must stand for the same text.
                    if *stars[star].get_or_insert(text) != text {
                        return None;
                    }
                }
            }
        }
        let stars: Vec<_> = stars.into_iter().collect::<Option<_>>()?;
        Some(fill(&self.pattern.tokens, &stars))
    }
}

/// Text with stars in it, each of which matches as few bytes as it can.
struct Pattern {
    tokens: Vec<Token>,
    /// The text before, between and after the stars.
    literals: Vec<Vec<u8>>,
}

impl Pattern {
    fn new(tokens: Vec<Token>) -> Self {
        let literals = (tokens.split(|token| matches!(token, Token::Star(_))))
            .map(|bytes| fill(bytes, &[]))
            .collect();
        Self { tokens, literals }
    }

    fn star_count(&self) -> usize {
        self.literals.len() - 1
    }

    fn glob(&self) -> Vec<u8> {
        let escaped = |text: &Vec<u8>| Vec::from_iter(text.iter().flat_map(|&it| [b'\\', it]));
        Vec::from_iter(self.literals.iter().map(escaped)).join(&b'*')
    }

    /// What each star matches, from left to right.
    fn stars<'k>(&self, key: &'k [u8]) -> Option<Vec<&'k [u8]>> {
        let [first, between @ .., last] = self.literals.as_slice() else {
            return (key == self.literals[0]).then(Vec::new);
        };
        let mut rest = key.strip_prefix(&first[..])?.strip_suffix(&last[..])?;
        let mut stars = Vec::new();
        for literal in between {
            let at = memmem::find(rest, literal)?;
            stars.push(&rest[..at]);
            rest = &rest[at + literal.len()..];
        }
        stars.push(rest);
        Some(stars)
    }
}

/// The way back: which fields `flatten` takes, and the flat key that each becomes.
///
/// Its pattern may name flat keys, as for `migrate`. Without templates it may also name hashes,
/// whose fields are then all taken.
pub struct Inverse {
    flat_keys: Option<Layout>,
    hashes: Option<Pattern>,
    separator: Vec<u8>,
}

impl Inverse {
    pub fn new(options: &LayoutOptions, field: Option<&OsString>) -> Result<Self> {
        let separator = options.separator.as_bytes().to_vec();
        ensure!(!separator.is_empty(), "the separator is empty");
        let layout = Layout::with_fields(options, field);
        let (flat_keys, hashes) = match options.parent.is_some() || field.is_some() {
            true => (Some(layout?), None),
            false => (layout.ok(), Some(options.pattern()?)),
        };
        Ok(Self {
            flat_keys,
            hashes,
            separator,
        })
    }

    /// A glob for SCAN that covers every hash with such a field.
    pub fn glob(&self) -> Vec<u8> {
        match (&self.flat_keys, &self.hashes) {
            (Some(layout), None) => layout.parent.glob(),
            // The whole pattern starts as its part for the parent does.
            (Some(layout), Some(_)) => [layout.parent.glob(), b"*".into()].concat(),
            (None, hashes) => hashes.as_ref().map(Pattern::glob).unwrap_or_default(),
        }
    }

    /// Whether a hash of this name could have such a field.
    pub fn covers(&self, key: &[u8]) -> bool {
        let parents = self.flat_keys.iter().map(|layout| &layout.parent);
        (parents.chain(&self.hashes)).any(|pattern| pattern.stars(key).is_some())
    }

    /// Returns `None` if the field is not one to flatten.
    pub fn locate(&self, parent: &[u8], field: Vec<u8>) -> Option<FlatKey> {
        let key = match (self.hashes.as_ref()).and_then(|hashes| hashes.stars(parent)) {
            Some(_) => [parent, &self.separator, &field].concat(),
            None => self.flat_keys.as_ref()?.flat_key(parent, &field)?,
        };
        let parent = parent.to_vec();
        Some(FlatKey { key, parent, field })
    }

    /// Whether `migrate` would put this flat key elsewhere, so that it cannot be the one it came from.
    pub fn is_misread(&self, flat: &FlatKey) -> bool {
        let is_whole =
            (self.hashes.as_ref()).is_some_and(|hashes| hashes.stars(&flat.parent).is_some());
        let layout = self.flat_keys.as_ref().filter(|_| !is_whole);
        layout.is_some_and(|layout| layout.locate(flat.key.clone()).as_ref() != Some(flat))
    }
}

/// Finds what the stars can match in `text`, where each star is followed by one of `literals`.
fn read_every_way<'k>(
    literals: &[Vec<u8>],
    text: &'k [u8],
    stars: &mut Vec<&'k [u8]>,
    readings: &mut Vec<Vec<&'k [u8]>>,
) {
    const MOST_READINGS: usize = 100;
    let [literal, later @ ..] = literals else {
        return readings.extend(text.is_empty().then(|| stars.clone()));
    };
    for at in 0..=text.len() {
        if let Some(rest) = text[at..].strip_prefix(&literal[..])
            && readings.len() < MOST_READINGS
        {
            stars.push(&text[..at]);
            read_every_way(later, rest, stars, readings);
            stars.pop();
        }
    }
}

fn fill(template: &[Token], stars: &[&[u8]]) -> Vec<u8> {
    let mut name = Vec::new();
    for token in template {
        match *token {
            Token::Byte(byte) => name.push(byte),
            Token::Star(star) => name.extend(stars[star]),
        }
    }
    name
}

fn parse_pattern(text: &[u8]) -> Result<Vec<Token>> {
    let mut tokens = Vec::new();
    let mut stars = 0;
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        tokens.push(match byte {
            b'*' => {
                stars += 1;
                Token::Star(stars - 1)
            }
            b'\\' => Token::Byte(bytes.next().context("the pattern ends in a backslash")?),
            b'?' | b'[' => bail!(
                "* is the only wildcard in this pattern; write \\{} for the character itself",
                char::from(byte)
            ),
            _ => Token::Byte(byte),
        });
    }
    Ok(tokens)
}

fn parse_template(text: &[u8], stars: usize) -> Result<Vec<Token>> {
    let mut tokens = Vec::new();
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        tokens.push(match byte {
            b'$' => match bytes.next() {
                Some(digit @ b'1'..=b'9') => {
                    let number = usize::from(digit - b'0');
                    ensure!(number <= stars, "the pattern has no * for ${number}");
                    Token::Star(number - 1)
                }
                Some(literal @ (b'$' | b'*')) => Token::Byte(literal),
                _ => bail!("in a template, $ is followed by 1 to 9, $ or *"),
            },
            b'*' => bail!("in a template, write $1 for what the first * matched, or $* for a star"),
            _ => Token::Byte(byte),
        });
    }
    Ok(tokens)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(pattern: &str, parent: Option<&str>) -> LayoutOptions {
        LayoutOptions {
            pattern: Some(pattern.into()),
            separator: ":".into(),
            parent: parent.map(Into::into),
        }
    }

    fn layout(pattern: &str, parent: Option<&str>, field: Option<&str>) -> Result<Layout> {
        Layout::with_fields(&options(pattern, parent), field.map(Into::into).as_ref())
    }

    #[test]
    fn a_field_gives_its_flat_key() {
        for (pattern, parent, field, names, expected) in [
            ("user:*", None, None, "user:1 otp", "user:1:otp"),
            ("*", None, None, "a b:c", "a:b:c"),
            ("user:*:*", None, None, "user:1 device:a", "user:1:device:a"),
            ("user:*:otp", None, None, "user:1 otp", "user:1:otp"),
            ("user:*:otp", None, None, "user:1 name", ""),
            ("user:*:cart", None, None, "user:1:cart 7", "user:1:cart:7"),
            ("user:*", None, None, "cart:1 otp", ""),
            ("otp:*", Some("u:$1"), Some("otp"), "u:7 otp", "otp:7"),
            ("otp:*", Some("u:$1"), Some("otp"), "u:7 name", ""),
            ("otp:*", Some("u:$1"), Some("otp"), "otp:7 otp", ""),
            ("seen:*", Some("all"), None, "all 7", "seen:7"),
            ("*/*", Some("u:$2"), Some("$1-$2"), "u:7 a-7", "a/7"),
            ("*/*", Some("u:$2"), Some("$1-$2"), "u:7 a-8", ""),
        ] {
            let inverse = Inverse::new(&options(pattern, parent), field.map(Into::into).as_ref());
            let (parent, field) = names.split_once(' ').unwrap();
            let flat = inverse.unwrap().locate(parent.as_bytes(), field.into());
            let key = flat.map(|flat| flat.key).unwrap_or_default();
            assert_eq!(key, expected.as_bytes(), "{pattern}: {names}");
        }
    }

    #[test]
    fn a_key_gives_its_parent_and_field() {
        for (pattern, parent, field, key, expected) in [
            ("user:*:*", None, None, "user:1:otp", "user:1 otp"),
            ("user:*:*", None, None, "user:1:device:a", "user:1 device:a"),
            ("ip:*:hits", None, None, "ip:::1:hits", "ip:::1 hits"),
            ("u:{*}:*", None, None, "u:{7}:otp", "u:{7} otp"),
            (r"a\*:*:f", None, None, "a*:1:f", "a*:1 f"),
            ("a:b", None, None, "a:b", "a b"),
            ("otp:*", Some("u:$1"), Some("otp"), "otp:7", "u:7 otp"),
            ("seen:*", Some("$$all$*"), None, "seen:7", "$all* 7"),
            ("user:*:*", None, None, "user:1", ""),
            ("a:*:a", None, None, "a:a", ""),
        ] {
            let flat = layout(pattern, parent, field).unwrap().locate(key.into());
            let names = flat.map(|flat| [flat.parent, flat.field].join(&b' '));
            assert_eq!(names.unwrap_or_default(), expected.as_bytes(), "{key}");
        }
    }

    #[test]
    fn a_layout_that_would_name_the_wrong_fields_is_refused() {
        for (pattern, parent, field, cause) in [
            ("user:*", None, None, "same parent"),
            ("user*", None, None, "no separator"),
            ("user:*:", None, None, "no field"),
            ("user:?:*", None, None, "only wildcard"),
            ("user:*:*\\", None, None, "backslash"),
            ("user:*:*", None, Some("otp"), "$2 is in neither"),
            ("otp:*", Some("user:"), Some("otp"), "$1 is in neither"),
            ("otp:*", Some("user:$2"), None, "no * for $2"),
            ("otp:*", Some("user:*"), None, "write $1"),
            ("otp:*", Some("user:$"), None, "followed by"),
        ] {
            let error = layout(pattern, parent, field).err().unwrap().to_string();
            assert!(error.contains(cause), "{pattern}: {error}");
        }
    }
}
