//! The tree that a set of field names describes.
//!
//! It is never built. The fields are sorted by their next step, and each run of equal steps is
//! visited in turn, so memory is one entry a field however deep the names go.

use crate::error::{Error, Excerpt};
use crate::name::{self, Step};
use crate::{Field, MAX_DEPTH};

/// The parts of a value, in the order of its JSON text.
pub enum Part<'a> {
    Punctuation(u8),
    Member(&'a str),
    /// This many array elements are missing before the next one.
    Gap(u64),
    Leaf(Field<'a>),
}

struct Entry<'h> {
    field: Field<'h>,
    /// How much of the name has been read.
    at: usize,
    /// The step read last; `None` once the name has ended.
    step: Option<Step<'h>>,
}

/// Visits the value made of `fields`. They share a prefix of `at` bytes and `depth` steps.
pub fn visit<'h>(
    fields: impl IntoIterator<Item = Field<'h>>,
    at: usize,
    depth: usize,
    visitor: &mut impl FnMut(Part<'_>) -> Result<(), Error>,
) -> Result<(), Error> {
    let entry = |field| Entry {
        field,
        at,
        step: None,
    };
    let mut entries: Vec<_> = fields.into_iter().map(entry).collect();
    visit_value(&mut entries, depth, visitor)
}

/// The error for two fields that cannot both be part of one document.
pub fn contradiction(one: Field<'_>, other: Field<'_>) -> Error {
    Error::Contradiction(Excerpt::of_field(one.name), Excerpt::of_field(other.name))
}

fn visit_value(
    entries: &mut [Entry<'_>],
    depth: usize,
    visitor: &mut impl FnMut(Part<'_>) -> Result<(), Error>,
) -> Result<(), Error> {
    for entry in entries.iter_mut() {
        entry.advance(depth)?;
    }
    entries.sort_unstable_by(|one, other| one.step.cmp(&other.step));
    let (Some(first), Some(last)) = (entries.first(), entries.last()) else {
        return Ok(());
    };
    let [open, close] = match (&first.step, &last.step) {
        (None, None) => return visitor(Part::Leaf(first.field)),
        (Some(Step::Index(_)), Some(Step::Index(_))) => *b"[]",
        (Some(Step::Member(_)), Some(Step::Member(_))) => *b"{}",
        _ => return Err(contradiction(first.field, last.field)),
    };

    let mut separator = open;
    let mut next_index = 0;
    for child in entries.chunk_by_mut(|one, other| one.step == other.step) {
        visitor(Part::Punctuation(separator))?;
        separator = b',';
        match &child[0].step {
            Some(Step::Member(member)) => visitor(Part::Member(member))?,
            Some(Step::Index(index)) => {
                visitor(Part::Gap(u64::from(*index) - next_index))?;
                next_index = u64::from(*index) + 1;
            }
            _ => {}
        }
        visit_value(child, depth + 1, visitor)?;
    }
    visitor(Part::Punctuation(close))
}

impl Entry<'_> {
    fn advance(&mut self, depth: usize) -> Result<(), Error> {
        if name::ends_at(self.field.name, self.at) {
            self.step = None;
        } else if depth >= MAX_DEPTH {
            return Err(Error::FieldTooDeep {
                field: Excerpt::of_field(self.field.name),
            });
        } else {
            let (step, end) = name::step_at(self.field.name, self.at)?;
            (self.step, self.at) = (Some(step), end);
        }
        Ok(())
    }
}
