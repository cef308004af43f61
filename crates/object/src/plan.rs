//! Writes, worked out as edits of single fields.

use std::borrow::Cow;
use std::collections::HashSet;

use crate::flatten::{FlatLeaf, flatten};
use crate::name::{self, Step};
use crate::place::{Parent, Place};
use crate::rebuild::add_gaps;
use crate::tree::{self, Part};
use crate::{Error, Field, Fields, Path, leaf};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit<'j> {
    Put {
        name: Vec<u8>,
        value: Cow<'j, [u8]>,
        deadline: Option<u64>,
    },
    /// Like `Put`, but a live field keeps its deadline.
    SetValue {
        name: Vec<u8>,
        value: Cow<'j, [u8]>,
    },
    SetDeadline {
        name: Vec<u8>,
        deadline: Option<u64>,
    },
    Remove {
        name: Vec<u8>,
    },
}

/// What a write comes to. It borrows nothing from the hash.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan<'j> {
    /// No two name the same field. Removals come last: a hash that emptied half way would lose its
    /// key, and the key's TTL with it.
    pub edits: Vec<Edit<'j>>,
    /// The command's reply.
    pub count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Always,
    IfAbsent,
    IfPresent,
    /// Moves the element at the path, and the later ones, up by one.
    Insert,
}

/// How long the leaves that a write names are to live.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    Forever,
    Until(u64),
    /// The deadline has passed already: the result is that of writing and then expiring.
    Over,
    /// As long as the field of the same name would have.
    Kept,
}

/// Replaces the value at `path` by `json`. The count is 1, or 0 if `mode` forbids the write.
pub fn set<'j>(
    hash: &impl Fields,
    path: &Path<'_>,
    json: &'j [u8],
    mode: Mode,
    lifetime: Lifetime,
) -> Result<Plan<'j>, Error> {
    let inserting = mode == Mode::Insert;
    let place = match mode {
        Mode::Insert if !path.ends_in_index() => return Err(Error::InsertNeedsIndex),
        Mode::Insert => Place::walk(hash, path)?,
        _ => Place::find(hash, path)?,
    };
    // Bad JSON is an error even when the condition fails.
    let leaves = flatten(json, &place.prefix, place.depth)?;
    match (mode, place.fields.is_empty()) {
        (Mode::IfAbsent, false) | (Mode::IfPresent, true) => return Ok(Plan::default()),
        _ => {}
    }
    if let Some(error) = place.out_of_range {
        return Err(error);
    }
    place.check()?;
    check_new_gaps(hash, place.new_gaps)?;

    let mut rewrite = Rewrite::default();
    rewrite.old.extend(place.empty_ancestor);
    for FlatLeaf { name, value } in leaves {
        match lifetime {
            Lifetime::Over => break,
            Lifetime::Until(deadline) => rewrite.put(name, value, Some(deadline)),
            Lifetime::Kept if !inserting => rewrite.puts.push(Edit::SetValue { name, value }),
            Lifetime::Kept | Lifetime::Forever => rewrite.put(name, value, None),
        }
    }
    if inserting {
        rewrite.shift(hash, &place, Shift::Up)?;
    } else {
        rewrite.old.extend(&place.fields);
    }
    Ok(rewrite.into_plan(1))
}

/// Deletes the value at `path`. The count is the number of fields that it had.
pub fn delete(hash: &impl Fields, path: &Path<'_>) -> Result<Plan<'static>, Error> {
    let place = Place::walk(hash, path)?;
    if place.fields.is_empty() && !place.is_gap() {
        return Ok(Plan::default());
    }
    place.check()?;

    let mut rewrite = Rewrite::default();
    rewrite.old.extend(&place.fields);
    match &place.parent {
        Some(parent) if !parent.has_other_children => {
            let name = name::of_leaf(&place.prefix[..parent.prefix_length]);
            let empty = match parent.index {
                Some(_) => leaf::EMPTY_ARRAY,
                None => leaf::EMPTY_OBJECT,
            };
            rewrite.put(name.to_vec(), empty.as_bytes().into(), None);
        }
        _ => rewrite.shift(hash, &place, Shift::Down)?,
    }
    Ok(rewrite.into_plan(place.fields.len()))
}

/// Gives every leaf at or under `path` a lifetime. The count is the number of edits.
pub fn expire(
    hash: &impl Fields,
    path: &Path<'_>,
    lifetime: Lifetime,
) -> Result<Plan<'static>, Error> {
    let place = Place::find(hash, path)?;
    place.check()?;
    let edit = |field: &Field<'_>| {
        let name = field.name.to_vec();
        let deadline = match lifetime {
            Lifetime::Over => return Some(Edit::Remove { name }),
            Lifetime::Until(deadline) => Some(deadline),
            Lifetime::Forever if field.deadline.is_some() => None,
            Lifetime::Forever | Lifetime::Kept => return None,
        };
        Some(Edit::SetDeadline { name, deadline })
    };
    let edits: Vec<_> = place.fields.iter().filter_map(edit).collect();
    let count = edits.len();
    Ok(Plan { edits, count })
}

/// Refuses to skip so many elements that the whole document could no longer be read.
fn check_new_gaps(hash: &impl Fields, new_gaps: u64) -> Result<(), Error> {
    if new_gaps == 0 {
        return Ok(());
    }
    let mut gaps = 0;
    add_gaps(&mut gaps, new_gaps)?;
    tree::visit(hash.iter(), 0, 0, &mut |part| match part {
        Part::Gap(count) => add_gaps(&mut gaps, count),
        _ => Ok(()),
    })
}

#[derive(Clone, Copy)]
enum Shift {
    /// Makes room at a place.
    Up,
    /// Closes up over a place.
    Down,
}

/// Fields to write, and fields to remove unless they are written.
#[derive(Default)]
struct Rewrite<'h, 'j> {
    puts: Vec<Edit<'j>>,
    old: Vec<Field<'h>>,
}

impl<'h, 'j> Rewrite<'h, 'j> {
    fn put(&mut self, name: Vec<u8>, value: Cow<'j, [u8]>, deadline: Option<u64>) {
        self.puts.push(Edit::Put {
            name,
            value,
            deadline,
        });
    }

    /// Renames the fields of the elements that move, if `place` is in an array.
    fn shift(
        &mut self,
        hash: &'h impl Fields,
        place: &Place<'_>,
        shift: Shift,
    ) -> Result<(), Error> {
        let Some(Parent {
            prefix_length,
            index: Some(pivot),
            ..
        }) = place.parent
        else {
            return Ok(());
        };
        let array = &place.prefix[..prefix_length];
        for field in hash
            .iter()
            .filter(|field| name::is_within(field.name, array))
        {
            // The `[]` of an empty array is no element.
            if name::ends_at(field.name, array.len()) {
                continue;
            }
            let (Step::Index(index), end) = name::step_at(field.name, array.len())? else {
                continue;
            };
            let moved = match shift {
                Shift::Up if index >= pivot => index.checked_add(1).ok_or(Error::TooSparse)?,
                Shift::Down if index > pivot => index - 1,
                _ => continue,
            };
            let mut name = array.to_vec();
            name::push_index(&mut name, moved);
            name.extend_from_slice(&field.name[end..]);
            self.put(name, field.value.to_vec().into(), field.deadline);
            self.old.push(field);
        }
        Ok(())
    }

    fn into_plan(self, count: usize) -> Plan<'j> {
        let mut edits = self.puts;
        let mut stale: HashSet<_> = self.old.iter().map(|field| field.name).collect();
        for edit in &edits {
            if let Edit::Put { name, .. } | Edit::SetValue { name, .. } = edit
                && !stale.is_empty()
            {
                stale.remove(name.as_slice());
            }
        }
        // In the hash's order rather than the set's, so that a seeded run repeats.
        let removed = self.old.iter().filter(|field| stale.contains(field.name));
        edits.extend(removed.map(|field| Edit::Remove {
            name: field.name.to_vec(),
        }));
        Plan { edits, count }
    }
}
