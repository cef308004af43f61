//! `XHGETEX`.

use super::Outcome;
use super::options::Timed;
use crate::parse::Rest;
use crate::time::Condition;
use crate::{Error, Reply, Request, Update, Writing};
use xhash_store::Deadline;

pub fn run<'a>(request: Request<'a>, key: Writing<'_, 'a>, reply: &mut dyn Reply) -> Outcome {
    let key = &mut key?;
    let clock = request.clock;
    let (mut timed, mut rest, mut condition) = (Timed::new("PERSIST", 1), Rest(request.args), None);
    while let Some(argument) = rest.next() {
        if !timed.read(argument, &mut rest, request, clock.now)? {
            let new = Condition::from_keyword(argument)
                .ok_or_else(|| Error::unknown_argument(argument))?;
            if condition.replace(new).is_some_and(|earlier| earlier != new) {
                return Err(Condition::CONFLICT);
            }
        }
    }
    let names = timed.fields(request.dialect)?;
    if condition.is_some() && timed.time.flatten().is_none() {
        return Err(Error::fixed(
            "ERR NX, XX, GT and LT require EX, PX, EXAT or PXAT",
        ));
    }
    let deadline = timed.time.map(|time| time.unwrap_or(Deadline::NEVER));
    let latest = match timed.until()? {
        Some(name) => key.get(name).map(|field| field.deadline),
        None => Some(Deadline::NEVER),
    };

    reply.array(names.len());
    let Some(latest) = latest else {
        names.iter().for_each(|_| reply.null());
        return Ok(());
    };
    for &name in names {
        key.update(name, |field| {
            reply.value_or_null(field);
            let Some((field, asked)) = field.zip(deadline) else {
                return Update::Keep;
            };
            let new = asked.min(latest);
            match Update::to(asked, clock) {
                _ if condition.is_some_and(|it| !it.allows(field.deadline, new)) => Update::Keep,
                Update::Remove => Update::Remove,
                _ => Update::Retime(new),
            }
        });
    }
    Ok(())
}
