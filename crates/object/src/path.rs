//! The path argument of a command.

use crate::name::{self, Step};
use crate::{Error, MAX_DEPTH};

/// The way to a value in a document. Unlike a field name it has several spellings, and may
/// count from the end of an array. The default path is the root.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path<'a> {
    pub(crate) steps: Vec<Step<'a>>,
}

impl<'a> Path<'a> {
    pub fn parse(text: &'a [u8]) -> Result<Self, Error> {
        let mut at = match text {
            b"$" => return Ok(Self::default()),
            [b'$', b'.', ..] => 2,
            [b'$', b'[', ..] => 1,
            _ => 0,
        };
        let mut steps = Vec::new();
        while steps.is_empty() || at < text.len() {
            if steps.len() == MAX_DEPTH {
                return Err(Error::TooDeep);
            }
            let column = at + 1;
            let (step, length) = name::read_step(&text[at..], steps.is_empty())
                .map_err(|reason| Error::Path { column, reason })?;
            steps.push(step);
            at += length;
        }
        Ok(Self { steps })
    }

    /// The field that holds a leaf at this path. Where it exists, one lookup may be enough.
    pub fn leaf_name(&self) -> Option<Vec<u8>> {
        self.prefix().filter(|_| !self.steps.is_empty())
    }

    /// The prefix of this path, unless it depends on the length of an array.
    pub(crate) fn prefix(&self) -> Option<Vec<u8>> {
        let mut prefix = Vec::new();
        for step in &self.steps {
            match step {
                Step::Index(index) => name::push_index(&mut prefix, *index),
                Step::FromEnd(_) => return None,
                Step::Member(member) => name::push_member(&mut prefix, member),
            }
        }
        Some(prefix)
    }

    /// The path to the element after the last, of the array at this one.
    pub(crate) fn past_the_end(&self) -> Self {
        let steps = [&self.steps[..], &[Step::FromEnd(0)]].concat();
        Self { steps }
    }

    pub(crate) fn ends_in_index(&self) -> bool {
        matches!(self.steps.last(), Some(Step::Index(_) | Step::FromEnd(_)))
    }
}
