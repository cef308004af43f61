//! The words of a call of `SORT`.

use super::pattern::Pattern;
use std::iter;
use std::ops::Range;
use xhash_commands::parse;

#[derive(Clone, Copy)]
pub enum Clause<'w> {
    Ascending,
    Descending,
    Alpha,
    Limit([&'w [u8]; 2]),
    By(&'w [u8]),
    Get(&'w [u8]),
    Store(&'w [u8]),
    Unknown,
}

/// The clauses among the words after the command's name, each with its own words.
pub fn clauses<'s, 'w>(
    words: &'s [&'w [u8]],
) -> impl Iterator<Item = (Clause<'w>, &'s [&'w [u8]])> {
    let mut unread = words.get(1..).unwrap_or_default();
    iter::from_fn(move || {
        let (&keyword, rest) = unread.split_first()?;
        let is = |name| parse::is(keyword, name);
        let (clause, length) = match *rest {
            _ if is("ASC") => (Clause::Ascending, 1),
            _ if is("DESC") => (Clause::Descending, 1),
            _ if is("ALPHA") => (Clause::Alpha, 1),
            [offset, count, ..] if is("LIMIT") => (Clause::Limit([offset, count]), 3),
            [pattern, ..] if is("BY") => (Clause::By(pattern), 2),
            [pattern, ..] if is("GET") => (Clause::Get(pattern), 2),
            [key, ..] if is("STORE") => (Clause::Store(key), 2),
            _ => (Clause::Unknown, 1),
        };
        Some((clause, unread.split_off(..length)?))
    })
}

pub fn store_count(words: &[&[u8]]) -> usize {
    clauses(words)
        .filter(|(clause, _)| matches!(clause, Clause::Store(_)))
        .count()
}

/// The words with the destination second and no `STORE`, if there is one. Of several, the last counts.
pub fn with_destination_second(words: &[&[u8]]) -> Option<Vec<Vec<u8>>> {
    let (mut destination, mut options) = (None, Vec::<&[u8]>::new());
    for (clause, its_words) in clauses(words) {
        match clause {
            Clause::Store(key) => destination = Some(key),
            _ => options.extend(its_words),
        }
    }
    let keys = [*words.first()?, destination?];
    Some(keys.into_iter().chain(options).map(Vec::from).collect())
}

#[derive(Default)]
pub struct Request<'w> {
    /// The pattern of the weights, as it was sent. Without one, an element is its own weight.
    pub by: Option<&'w [u8]>,
    /// Some `BY` has no `*`. No later one undoes that.
    pub is_unsorted: bool,
    pub is_descending: bool,
    pub is_alpha: bool,
    /// The offset and the count.
    pub limit: Option<(i64, i64)>,
    /// What is returned for each element. There is at least one.
    pub gets: Vec<Pattern<'w>>,
    pub store: Option<&'w [u8]>,
}

impl<'w> Request<'w> {
    /// The positions that are within `LIMIT`, among `length` elements.
    pub fn range(&self, length: usize) -> Range<usize> {
        let (offset, count) = self.limit.unwrap_or((0, -1));
        let start = usize::try_from(offset).unwrap_or(0).min(length);
        start..start + usize::try_from(count).unwrap_or(length).min(length - start)
    }

    /// Those of `elements` that are within `LIMIT`.
    pub fn select<I: Iterator>(&self, elements: I) -> impl Iterator<Item = I::Item> {
        let range = self.range(usize::MAX);
        elements.take(range.end).skip(range.start)
    }

    /// `None` for a syntax error.
    pub fn parse(words: &[&'w [u8]]) -> Option<Self> {
        let mut request = Self::default();
        for (clause, _) in clauses(words) {
            match clause {
                Clause::Ascending => request.is_descending = false,
                Clause::Descending => request.is_descending = true,
                Clause::Alpha => request.is_alpha = true,
                Clause::Limit([offset, count]) => {
                    request.limit = Some((parse::integer(offset)?, parse::integer(count)?));
                }
                Clause::By(word) => {
                    request.by = Some(word);
                    request.is_unsorted |= !matches!(Pattern::parse(word), Pattern::Key { .. });
                }
                Clause::Get(word) => request.gets.push(Pattern::parse(word)),
                Clause::Store(key) => request.store = Some(key),
                Clause::Unknown => return None,
            }
        }
        if request.gets.is_empty() {
            request.gets.push(Pattern::Element);
        }
        Some(request)
    }
}
