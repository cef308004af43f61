//! Finds patterns worth planning in a sample of the string keys.

use std::collections::BTreeMap;

use anyhow::Result;
use redis::Cmd;

use crate::keyspace::walk::first_keys;
use crate::net::Servers;

/// About how many keys are looked at.
const LOOKED_AT: usize = 20_000;
const MOST_PATTERNS: usize = 10;
/// Only this many parts of a name are looked at for a prefix.
const DEEPEST: usize = 8;

#[derive(Debug, PartialEq)]
pub struct Suggestion {
    pub pattern: String,
    /// Set where the names have nothing after their id, so that all would share this parent.
    pub only_parent: Option<String>,
    /// How many of the sampled keys led to it.
    pub keys: usize,
}

pub fn sample_strings(servers: &mut Servers) -> Result<Vec<Vec<u8>>> {
    let primaries = servers.primaries();
    let mut sample = Vec::new();
    for node in primaries.clone() {
        let scan = |command: &Cmd| servers.ask(node, command);
        sample.extend(first_keys(scan, "string", LOOKED_AT / primaries.len())?);
    }
    Ok(sample)
}

/// The most common first.
pub fn suggestions(keys: &[Vec<u8>], separator: &str) -> Vec<Suggestion> {
    let keys: Vec<_> = keys.iter().map(|it| String::from_utf8_lossy(it)).collect();
    let names = keys.iter().map(|key| key.split(separator).collect());
    let names: Vec<Vec<_>> = names.filter(|parts: &Vec<_>| parts.len() > 1).collect();
    let mut counts = BTreeMap::new();
    let mut count = |parts: &[&str], prefix: usize| {
        if let Some(layout) = layout_of(parts, prefix, separator) {
            *counts.entry(layout).or_insert(0) += 1;
        }
    };
    find_prefixes(names.iter().map(Vec::as_slice).collect(), 0, &mut count);

    let suggestion = |((pattern, only_parent), keys)| Suggestion {
        pattern,
        only_parent,
        keys,
    };
    let mut found: Vec<_> = counts.into_iter().map(suggestion).collect();
    found.retain(|it| it.keys > 1);
    found.sort_by_key(|it| std::cmp::Reverse(it.keys));
    found.truncate(MOST_PATTERNS);
    found
}

/// Tells `found` how many leading parts of each name are words, such as `user`, and not ids.
/// The names all have the same first `depth` parts.
fn find_prefixes(names: Vec<&[&str]>, depth: usize, found: &mut impl FnMut(&[&str], usize)) {
    let total = names.len();
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for parts in names {
        groups.entry(parts[depth]).or_default().push(parts);
    }
    let is_alone = groups.len() == 1;
    for (part, group) in groups {
        // A digit suggests an id, unless the part never varies, like the v2 in app:v2:user:7.
        let has_digit = part.contains(|it: char| it.is_ascii_digit());
        let is_common = group.len() > 1 && group.len() * 100 >= total;
        let is_word = is_plain(part) && is_common && (!has_digit || is_alone || depth == 0);
        let goes_on = |parts: &&[&str]| is_word && depth < DEEPEST && parts.len() > depth + 1;
        let (longer, ended): (Vec<_>, Vec<_>) = group.into_iter().partition(goes_on);
        ended.iter().for_each(|parts| found(parts, depth));
        find_prefixes(longer, depth + 1, found);
    }
}

/// Whether this can stand in a pattern, a template and a command line with no escapes.
fn is_plain(part: &str) -> bool {
    let is_safe = |it: char| it.is_alphanumeric() || "_-.:/{}@".contains(it);
    part.contains(char::is_alphabetic) && !part.starts_with('-') && part.chars().all(is_safe)
}

/// The pattern for a name whose id comes after `prefix` parts, and its parent if all would share one.
fn layout_of(parts: &[&str], prefix: usize, separator: &str) -> Option<(String, Option<String>)> {
    let last = parts[parts.len() - 1];
    let is_field = is_plain(last) && !last.contains(|it: char| it.is_ascii_digit());
    let starred = |words: usize, stars: usize| {
        let pattern = [&parts[..words], &["*", "*"][..stars]].concat();
        pattern.join(separator)
    };
    match (prefix, parts.len() - prefix) {
        // A pattern of stars alone would take in every other family too.
        (0, _) => is_field.then(|| (format!("*{separator}{last}"), None)),
        (_, 2..) => Some((starred(prefix, 2), None)),
        // In user:alice:otp among few users, the id was taken for a word.
        (2.., _) if is_field => Some((starred(prefix - 1, 2), None)),
        _ => Some((starred(prefix, 1), Some(parts[..prefix].join(separator)))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patterns(names: impl Fn(usize) -> Vec<String>) -> String {
        let keys: Vec<_> = (0..300).flat_map(names).map(String::into_bytes).collect();
        let found = suggestions(&keys, ":").into_iter();
        let shown =
            found.map(|it| format!("{} {}", it.pattern, it.only_parent.unwrap_or_default()));
        shown.collect::<Vec<_>>().join(", ").trim().to_owned()
    }

    #[test]
    fn ids_become_stars() {
        for (names, expected) in [
            ("user:#:otp user:#:token", "user:*:*"),
            ("app:v2:user:#:device:#", "app:v2:user:*:*"),
            ("user:{#}:otp", "user:*:*"),
            ("{user:#}:otp", "{user:*:*"),
            ("user:0:field:#", "user:*:*"),
            ("user:al:otp user:bo:otp", "user:*:*"),
            ("oauth2:#:code ip:#:a ip:#:b", "ip:*:* , oauth2:*:*"),
            ("#:otp", "*:otp"),
            ("session:#", "session:* session"),
            ("plain# a*b:#:# \x1b[2J:# --help:#", ""),
        ] {
            let fill = |name: &str, id: usize| name.replace('#', &id.to_string());
            let found = patterns(|id| names.split(' ').map(|name| fill(name, id)).collect());
            assert_eq!(found, expected, "{names}");
        }
    }
}
