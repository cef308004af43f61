//! The commands over several sets: intersections, unions, differences and `XSMOVE`.

use super::Outcome;
use crate::syntax::{Argument, KEY, integer};
use crate::{Error, Member, Reply, Sets, parse};
use std::collections::BTreeSet;
use std::ffi::CStr;
use std::ops::Range;
use xhash_store::Deadline;

pub const COUNT_ARGUMENTS: &[Argument] =
    &[KEY.multiple(), integer("limit").after("LIMIT").optional()];

#[derive(Clone, Copy)]
pub enum Operation {
    Intersection,
    Union,
    Difference,
}

type SizeAndKey = (usize, usize);

/// It walks only the smallest set, and may stop once it has found `enough` members.
fn intersection(
    sets: &mut dyn Sets,
    mut keys: Vec<SizeAndKey>,
    enough: usize,
) -> Result<Vec<Member>, Error> {
    keys.sort_unstable();
    let ((size, smallest), mut walked) = (keys[0], enough);
    loop {
        let mut members = Vec::new();
        sets.list(smallest, walked, &mut |member| {
            members.push(Member::from_slice(member))
        })?;
        for &(_, key) in &keys[1..] {
            sets.search(key, &mut |find| {
                members.retain(|member| find(member).is_some())
            })?;
        }
        if members.len() >= enough || walked >= size {
            return Ok(members);
        }
        // Only one key is open at a time, so a longer walk has to start again.
        walked = walked.saturating_mul(8);
    }
}

fn sizes(sets: &mut dyn Sets, keys: Range<usize>) -> Result<Vec<SizeAndKey>, Error> {
    keys.map(|key| Ok((sets.size(key)?, key))).collect()
}

fn union(sets: &mut dyn Sets, keys: &[SizeAndKey]) -> Result<BTreeSet<Member>, Error> {
    let mut members = BTreeSet::new();
    for &(_, key) in keys {
        sets.list(key, usize::MAX, &mut |member| {
            _ = members.insert(Member::from_slice(member))
        })?;
    }
    Ok(members)
}

/// Of each later set and what is left of the first, it walks the smaller.
fn difference(sets: &mut dyn Sets, keys: &[SizeAndKey]) -> Result<BTreeSet<Member>, Error> {
    let mut members = union(sets, &keys[..1])?;
    for &(size, key) in &keys[1..] {
        match size > members.len() {
            true => sets.search(key, &mut |find| {
                members.retain(|member| find(member).is_none())
            }),
            false => sets.list(key, usize::MAX, &mut |member| _ = members.remove(member)),
        }?;
    }
    Ok(members)
}

impl Operation {
    fn apply(self, sets: &mut dyn Sets, keys: Range<usize>) -> Result<Vec<Member>, Error> {
        let keys = sizes(sets, keys)?;
        match self {
            Self::Intersection => intersection(sets, keys, usize::MAX),
            Self::Union => union(sets, &keys).map(Vec::from_iter),
            Self::Difference => difference(sets, &keys).map(Vec::from_iter),
        }
    }

    pub fn list(self, words: &[&[u8]], sets: &mut dyn Sets, reply: &mut dyn Reply) -> Outcome {
        let members = self.apply(sets, 0..words.len())?;
        reply.set(members.len());
        members.iter().for_each(|member| reply.bulk(member));
        Ok(())
    }

    pub fn store(self, words: &[&[u8]], sets: &mut dyn Sets, reply: &mut dyn Reply) -> Outcome {
        let members = self.apply(sets, 1..words.len())?;
        sets.store(0, &members, self.event())?;
        reply.integer(members.len() as i64);
        Ok(())
    }

    fn event(self) -> &'static CStr {
        match self {
            Self::Intersection => c"sinterstore",
            Self::Union => c"sunionstore",
            Self::Difference => c"sdiffstore",
        }
    }
}

/// The positions of the keys in `numkeys key...`.
pub fn counted_keys(words: &[&[u8]]) -> Result<Range<usize>, Error> {
    match words.first().and_then(|count| parse::integer(count)) {
        Some(count @ 1..) if count < words.len() as i64 => Ok(1..1 + count as usize),
        Some(1..) => Err(Error::fixed(
            "ERR Number of keys can't be greater than number of args",
        )),
        _ => Err(Error::fixed("ERR numkeys should be greater than 0")),
    }
}

pub fn count_common(words: &[&[u8]], sets: &mut dyn Sets, reply: &mut dyn Reply) -> Outcome {
    let (keys, mut limit) = (counted_keys(words)?, i64::MAX);
    for option in words[keys.end..].chunks(2) {
        limit = match option {
            [keyword, limit] if parse::is(keyword, "LIMIT") => match parse::integer(limit) {
                Some(0) => i64::MAX,
                Some(limit @ 1..) => limit,
                _ => return Err(Error::fixed("ERR LIMIT can't be negative")),
            },
            _ => return Err(Error::SYNTAX),
        };
    }
    let keys = sizes(sets, keys)?;
    let members = intersection(sets, keys, limit as usize)?;
    reply.integer(limit.min(members.len() as i64));
    Ok(())
}

fn deadline_of(sets: &mut dyn Sets, key: usize, member: &[u8]) -> Result<Option<Deadline>, Error> {
    let mut deadline = None;
    sets.search(key, &mut |find| deadline = find(member))?;
    Ok(deadline)
}

/// The member takes its deadline along, unless the destination already has it.
pub fn move_member(words: &[&[u8]], sets: &mut dyn Sets, reply: &mut dyn Reply) -> Outcome {
    let (source, destination, member) = (0, 1, words[2]);
    let mut found = None;
    if sets.size(source)? > 0 {
        sets.size(destination)?;
        found = deadline_of(sets, source, member)?;
    }
    if let Some(deadline) = found.filter(|_| words[source] != words[destination]) {
        let is_new = deadline_of(sets, destination, member)?.is_none();
        if is_new {
            sets.prepare_to_add(destination, member, deadline)?;
        }
        sets.remove(source, member)?;
        if is_new {
            sets.add(destination, member, deadline)?;
        }
    }
    reply.integer(found.is_some().into());
    Ok(())
}
