//! Writes to every field, or to those that match a pattern: `XHEXPIREALL` and `XHDELALL`.

use super::Outcome;
use crate::parse::{self, Rest};
use crate::syntax::{Argument, FIELD, MATCH, TIME_CONDITION, TIME_OR_PERSIST, block, integer};
use crate::time::{Condition, Unit};
use crate::{Error, Key, Reply, Request, Update, Writing, glob};
use std::collections::BTreeSet;
use xhash_store::{Deadline, Field};

pub const EXPIRE_ARGUMENTS: &[Argument] = &[TIME_OR_PERSIST, TIME_CONDITION, MATCH];

pub const DELETE_ARGUMENTS: &[Argument] = &[
    MATCH,
    block("spared", &[integer("numfields"), FIELD.multiple()])
        .after("EXCEPT")
        .optional(),
];

/// Keeps an option's value. A second one is refused, since it could widen what is changed.
fn once<T>(option: &mut Option<T>, value: Option<T>) -> Outcome {
    match option.replace(value.ok_or(Error::SYNTAX)?) {
        None => Ok(()),
        Some(_) => Err(Error::SYNTAX),
    }
}

/// Updates the live fields that match and are chosen, and replies with their number.
fn update_all(
    key: &mut Key,
    pattern: Option<&[u8]>,
    is_chosen: impl Fn(&Field) -> bool,
    update: Update,
    reply: &mut dyn Reply,
) {
    let matches = |field: &Field| pattern.is_none_or(|it| glob::matches(it, field.name));
    let chosen = key.view().fields().filter(matches).filter(is_chosen);
    let names: Vec<_> = chosen.map(|field| field.name.to_vec()).collect();
    reply.integer(names.len() as i64);
    for name in names {
        key.update(name, |_| update);
    }
}

pub fn expire(request: Request, key: Writing, reply: &mut dyn Reply) -> Outcome {
    let (mut deadline, mut condition, mut pattern) = (None, None, None);
    let (mut rest, clock) = (Rest(request.args), request.clock);
    while let Some(argument) = rest.next() {
        if let Some(unit) = Unit::from_keyword(argument) {
            let time = rest.next().ok_or(Error::fixed("ERR missing expire time"))?;
            let new = unit.deadline(time, clock.now, request.name)?;
            once(&mut deadline, Some(new))?;
        } else if parse::is(argument, "PERSIST") {
            once(&mut deadline, Some(Deadline::NEVER))?;
        } else if let Some(new) = Condition::from_keyword(argument) {
            if condition.replace(new).is_some_and(|earlier| earlier != new) {
                return Err(Condition::CONFLICT);
            }
        } else if parse::is(argument, "MATCH") {
            once(&mut pattern, rest.next())?;
        } else {
            return Err(Error::unknown_argument(argument));
        }
    }
    let new = deadline.ok_or(Error::fixed(
        "ERR one of EX, PX, EXAT, PXAT or PERSIST is required",
    ))?;
    let is_chosen = |field: &Field| {
        field.deadline.min(new) != Deadline::NEVER
            && condition.is_none_or(|it| it.allows(field.deadline, new))
    };
    update_all(&mut key?, pattern, is_chosen, Update::to(new, clock), reply);
    Ok(())
}

pub fn delete(request: Request, key: Writing, reply: &mut dyn Reply) -> Outcome {
    let (mut pattern, mut spared, mut rest) = (None, None, Rest(request.args));
    while let Some(argument) = rest.next() {
        if parse::is(argument, "MATCH") {
            once(&mut pattern, rest.next())?;
        } else if parse::is(argument, "EXCEPT") {
            let count = rest.next().ok_or(Error::SYNTAX)?;
            let bad_count = || Error::fixed("ERR invalid number of fields");
            once(&mut spared, Some(rest.fields(count, 1, bad_count)?))?;
        } else {
            return Err(Error::unknown_argument(argument));
        }
    }
    let spared: BTreeSet<_> = spared.unwrap_or_default().iter().copied().collect();
    let is_chosen = |field: &Field| !spared.contains(field.name);
    update_all(&mut key?, pattern, is_chosen, Update::Remove, reply);
    Ok(())
}
