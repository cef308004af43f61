//! Writes to every field, or to those that match a pattern: `XHEXPIREALL` and `XHDELALL`.

use super::Outcome;
use crate::change::Sweep;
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

/// What to do to which fields.
struct Rule<'r> {
    pattern: Option<&'r [u8]>,
    /// Whether a live field that matches is updated.
    is_chosen: &'r dyn Fn(&Field) -> bool,
    update: Update,
    /// The command for replicas, and which of the matching fields it picks there.
    sweep: Sweep,
    is_swept: &'r dyn Fn(&Field) -> bool,
}

/// Applies the rule, and replies with the number of fields that it chose.
///
/// It holds the names of one page at a time. Pages merge as fields go, so a field that stays may be
/// seen again.
fn update_all(key: &mut Key, rule: Rule, reply: &mut dyn Reply) {
    let matches = |field: &Field| {
        let fits = |pattern| field.name.read(|name| glob::matches(pattern, name));
        rule.pattern.is_none_or(fits)
    };
    let (mut cursor, mut names, mut count) = (0, Vec::new(), 0);
    let (mut picks_expired, mut picks_too_many) = (false, false);
    while let Some(hash) = key.view().unfiltered() {
        let (fields, next) = hash.scan(cursor);
        for field in fields {
            match key.view().is_live(field) {
                _ if !matches(&field) => {}
                true if (rule.is_chosen)(&field) => names.push(field.name.to_vec()),
                true => picks_too_many |= (rule.is_swept)(&field),
                false => picks_expired |= (rule.is_swept)(&field),
            }
        }
        count += names.len();
        for name in names.drain(..) {
            key.update(name, |_| rule.update);
        }
        cursor = next;
        if cursor == 0 {
            break;
        }
    }
    if !picks_too_many && !rule.pattern.is_some_and(glob::depends_on_platform) {
        key.offer_sweep(rule.sweep, count, picks_expired);
    }
    reply.integer(count as i64);
}

pub fn expire(request: Request, key: Writing, reply: &mut dyn Reply) -> Outcome {
    let (mut deadline, mut condition, mut pattern) = (None, None, None);
    let (mut rest, clock, mut condition_word) = (Rest(request.args), request.clock, None);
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
            condition_word = Some(argument);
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
    let update = Update::to(new, clock);
    let (sweep, is_swept): (_, &dyn Fn(&Field) -> bool) = match update {
        // A replica would store a time that has passed, and `XHDELALL` takes no condition.
        Update::Remove => (Sweep::delete(), &|_| true),
        _ => (Sweep::retime(new).with(condition_word), &is_chosen),
    };
    let rule = Rule {
        pattern,
        is_chosen: &is_chosen,
        update,
        sweep: sweep.with(pattern.into_iter().flat_map(|it| [b"MATCH", it])),
        is_swept,
    };
    update_all(&mut key?, rule, reply);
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
    let is_chosen = |field: &Field| !field.name.read(|name| spared.contains(name));
    let rule = Rule {
        pattern,
        is_chosen: &is_chosen,
        update: Update::Remove,
        sweep: Sweep::delete().with(request.args.iter().copied()),
        is_swept: &is_chosen,
    };
    update_all(&mut key?, rule, reply);
    Ok(())
}
