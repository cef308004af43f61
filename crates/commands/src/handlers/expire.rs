//! Setting, showing and removing deadlines: the `XHEXPIRE` and `XHTTL` families, and `XHPERSIST`. The
//! set commands of the same names use these too.

use super::Outcome;
use crate::parse::{self, Rest};
use crate::time::{Condition, Unit};
use crate::{Dialect, Error, Key, Reading, Reply, Request, Update, Writing};
use xhash_store::Deadline;

pub const NO_FIELD: i64 = -2;
const NO_DEADLINE: i64 = -1;
const CONDITION_FAILED: i64 = 0;
const CHANGED: i64 = 1;
const DELETED: i64 = 2;

type Names<'a> = &'a [&'a [u8]];

fn parse_options<'a>(
    mut rest: Rest<'a>,
    dialect: Dialect,
) -> Result<(Names<'a>, Option<Condition>), Error> {
    let (mut names, mut condition, mut conflict) = (None, None, false);
    while let Some(argument) = rest.next() {
        if !parse::is(argument, dialect.list_keyword()) {
            let new = Condition::from_keyword(argument)
                .ok_or_else(|| Error::unknown_argument(argument))?;
            condition = condition.map_or(Some(new), |earlier| new.and(earlier, dialect));
            conflict |= condition.is_none();
        } else if names.is_some() {
            return Err(dialect.error(parse::FIELDS_REPEATED));
        } else if let Some(count) = rest.next().filter(|_| !rest.0.is_empty()) {
            let bad_count = || dialect.error("ERR Parameter `numFields` should be greater than 0");
            names = Some(rest.fields(count, 1, bad_count)?);
        } else {
            return Err(
                dialect.error("ERR FIELDS requires at least numfields and one field argument")
            );
        }
    }
    let names = names.ok_or_else(|| dialect.error(parse::FIELDS_MISSING))?;
    if conflict {
        Err(Condition::CONFLICT)
    } else {
        Ok((names, condition))
    }
}

/// Replies for each name with the code that `decide` gives for its deadline.
fn update_each<'a>(
    names: Names<'a>,
    key: &mut Key<'_, 'a>,
    reply: &mut dyn Reply,
    decide: impl Fn(Deadline) -> (i64, Update),
) {
    reply.array(names.len());
    for &name in names {
        key.update(name, |field| {
            let (code, update) =
                field.map_or((NO_FIELD, Update::Keep), |field| decide(field.deadline));
            reply.integer(code);
            update
        });
    }
}

pub fn set<'a>(
    unit: Unit,
    request: Request<'a>,
    key: Writing<'_, 'a>,
    reply: &mut dyn Reply,
) -> Outcome {
    let key = &mut key?;
    let clock = request.clock;
    let new = unit.deadline(request.args[0], clock.now, request.name)?;
    let (names, condition) = parse_options(Rest(&request.args[1..]), request.dialect)?;
    update_each(names, key, reply, |old| match Update::to(new, clock) {
        _ if condition.is_some_and(|condition| !condition.allows(old, new)) => {
            (CONDITION_FAILED, Update::Keep)
        }
        Update::Remove => (DELETED, Update::Remove),
        update => (CHANGED, update),
    });
    Ok(())
}

pub fn persist<'a>(request: Request<'a>, key: Writing<'_, 'a>, reply: &mut dyn Reply) -> Outcome {
    let key = &mut key?;
    let names = parse::only_fields(request.args, request.dialect)?;
    update_each(names, key, reply, |old| match old {
        Deadline::NEVER => (NO_DEADLINE, Update::Keep),
        _ => (CHANGED, Update::Retime(Deadline::NEVER)),
    });
    Ok(())
}

#[inline]
pub fn show(unit: Unit, request: Request, key: Reading, reply: &mut dyn Reply) -> Outcome {
    let key = key?;
    let names = parse::only_fields(request.args, request.dialect)?;
    reply.array(names.len());
    for name in names {
        let time = key
            .get(name)
            .map(|field| unit.show(field.deadline, request.clock.now));
        reply.integer(time.unwrap_or(NO_FIELD));
    }
    Ok(())
}
