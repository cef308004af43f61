//! Following a path through the fields of a hash.

use crate::error::{Error, Excerpt};
use crate::leaf::{ARRAY, Leaf, OBJECT};
use crate::name::{self, Step};
use crate::tree::{self, Part};
use crate::{Field, Fields, Path};

/// Where a path leads, whether or not anything is there.
#[derive(Default)]
pub struct Place<'h> {
    pub prefix: Vec<u8>,
    pub depth: usize,
    /// The fields at or under the prefix.
    pub fields: Vec<Field<'h>>,
    /// `None` at the root, and for a leaf that was looked up directly.
    pub parent: Option<Parent>,
    /// The `[]` or `{}` on the way, which a write here replaces.
    pub empty_ancestor: Option<Field<'h>>,
    /// How many elements a write here would skip.
    pub new_gaps: u64,
    /// Set if a negative index points before its array. Nothing is there, or can be put there.
    pub out_of_range: Option<Error>,
}

pub struct Parent {
    pub prefix_length: usize,
    pub has_other_children: bool,
    /// The place's index, if the parent is an array.
    pub index: Option<u32>,
    /// The highest live index plus one.
    pub length: u64,
}

impl<'h> Place<'h> {
    /// Like [`Self::walk`], but finds an existing leaf with one lookup, and then knows no parent.
    pub fn find(hash: &'h impl Fields, path: &Path<'_>) -> Result<Self, Error> {
        // A walk of a root that is a leaf meets one field, or else a contradiction to report.
        if !path.steps.is_empty()
            && let Some(prefix) = path.prefix()
            && let Some(leaf) = hash.get(&prefix)
        {
            return Ok(Self {
                prefix,
                depth: path.steps.len(),
                fields: vec![leaf],
                ..Self::default()
            });
        }
        Self::walk(hash, path)
    }

    pub fn walk(hash: &'h impl Fields, path: &Path<'_>) -> Result<Self, Error> {
        let mut place = Self::default();
        let Some((first, rest)) = path.steps.split_first() else {
            place.fields = hash.iter().collect();
            return Ok(place);
        };
        place.descend(first, || hash.iter())?;
        for step in rest {
            let fields = std::mem::take(&mut place.fields);
            place.descend(step, || fields.iter().copied())?;
        }
        Ok(place)
    }

    /// Whether this is a missing array element that a later one holds in position.
    pub fn is_gap(&self) -> bool {
        let inside = |parent: &Parent| parent.index.is_some_and(|i| u64::from(i) < parent.length);
        self.fields.is_empty() && self.parent.as_ref().is_some_and(inside)
    }

    pub fn visit(
        &self,
        mut visitor: impl FnMut(Part<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let fields = self.fields.iter().copied();
        tree::visit(fields, self.prefix.len(), self.depth, &mut visitor)
    }

    /// Fails unless the names of the fields here describe one value.
    pub fn check(&self) -> Result<(), Error> {
        self.visit(|_| Ok(()))
    }

    /// Takes one step. `fields` gives the fields at or under the present prefix.
    fn descend<I>(&mut self, step: &Step<'_>, fields: impl Fn() -> I) -> Result<(), Error>
    where
        I: Iterator<Item = Field<'h>>,
    {
        let at = self.prefix.len();
        let survey = Survey::of(fields(), at)?;
        let needed = match step {
            Step::Member(_) => OBJECT,
            Step::Index(_) | Step::FromEnd(_) => ARRAY,
        };
        if let Some(found) = survey.kind(at)?.filter(|found| *found != needed) {
            return Err(Error::WrongKind {
                name: Excerpt::of_prefix(&self.prefix),
                found,
                needed,
            });
        }

        let index = match step {
            Step::Index(index) => Some(*index),
            Step::FromEnd(back) => self.count_back(*back, survey.length),
            Step::Member(member) => {
                name::push_member(&mut self.prefix, member);
                None
            }
        };
        if let Some(index) = index {
            name::push_index(&mut self.prefix, index);
            self.new_gaps += u64::from(index).saturating_sub(survey.length);
        }
        if self.out_of_range.is_none() {
            let within = |field: &Field<'_>| name::is_within(field.name, &self.prefix);
            self.fields = fields().filter(within).collect();
        }
        self.depth += 1;
        self.empty_ancestor = self.empty_ancestor.or(survey.leaf);
        self.parent = Some(Parent {
            prefix_length: at,
            has_other_children: survey.fields > self.fields.len(),
            index,
            length: survey.length,
        });
        Ok(())
    }

    fn count_back(&mut self, back: u32, length: u64) -> Option<u32> {
        let index = length.checked_sub(back.into());
        if index.is_none() && self.out_of_range.is_none() {
            let array = Excerpt::of_prefix(&self.prefix);
            self.out_of_range = Some(Error::BeforeFirstElement { array });
        }
        index?.try_into().ok()
    }
}

/// What the fields within one prefix say of the value there: one witness for each kind.
#[derive(Default)]
struct Survey<'h> {
    leaf: Option<Field<'h>>,
    element: Option<Field<'h>>,
    member: Option<Field<'h>>,
    length: u64,
    fields: usize,
}

impl<'h> Survey<'h> {
    fn of(fields: impl Iterator<Item = Field<'h>>, at: usize) -> Result<Self, Error> {
        let mut survey = Self::default();
        for field in fields {
            survey.fields += 1;
            if name::ends_at(field.name, at) {
                survey.leaf = Some(field);
            } else if name::has_index_at(field.name, at)
                && let (Step::Index(index), _) = name::step_at(field.name, at)?
            {
                survey.element = Some(field);
                survey.length = survey.length.max(u64::from(index) + 1);
            } else {
                // Not parsed: an oddly named field must not block the way to its neighbours.
                survey.member = Some(field);
            }
        }
        Ok(survey)
    }

    fn kind(&self, at: usize) -> Result<Option<&'static str>, Error> {
        match (self.leaf, self.element, self.member) {
            (None, None, None) => Ok(None),
            (Some(leaf), None, None) => Ok(Some(Leaf::of(leaf)?.kind())),
            (None, Some(_), None) => Ok(Some(ARRAY)),
            (None, None, Some(_)) => Ok(Some(OBJECT)),
            (Some(one), Some(other), _)
            | (Some(one), _, Some(other))
            | (_, Some(one), Some(other)) => {
                // A bad name is the better explanation, where there is one.
                name::step_at(other.name, at)?;
                Err(tree::contradiction(one, other))
            }
        }
    }
}
