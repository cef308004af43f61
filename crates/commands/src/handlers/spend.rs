//! `XHSPEND`: checks a one-time code, and counts wrong guesses.

use super::Outcome;
use super::expire::NO_FIELD;
use super::increment::integer_in;
use crate::syntax::{Argument, FIELD, VALUE, block, integer, string};
use crate::{Error, Event, Expiry, Reply, Request, Writing, parse};
use subtle::ConstantTimeEq;

pub const ARGUMENTS: &[Argument] = &[
    FIELD,
    VALUE,
    block("limit", &[string("counter"), integer("tries")])
        .after("TRIES")
        .optional(),
];

const RIGHT: i64 = 1;
const WRONG: i64 = 0;
const LAST_TRY_FAILED: i64 = -1;

/// The counter's name, and the number of wrong guesses that deletes the code.
fn parse_tries<'a>(code: &[u8], options: &[&'a [u8]]) -> Result<Option<(&'a [u8], i64)>, Error> {
    let (counter, limit) = match *options {
        [] => return Ok(None),
        [keyword, counter, limit] if parse::is(keyword, "TRIES") => (counter, limit),
        _ => return Err(Error::SYNTAX),
    };
    let limit = parse::integer(limit).filter(|&limit| limit > 0);
    let limit = limit.ok_or(Error::fixed(
        "ERR the number of tries must be a positive integer",
    ))?;
    if counter == code {
        return Err(Error::fixed(
            "ERR the counter must be another field than the code",
        ));
    }
    Ok(Some((counter, limit)))
}

pub fn run<'a>(request: Request<'a>, key: Writing<'_, 'a>, reply: &mut dyn Reply) -> Outcome {
    let (name, guess) = (request.args[0], request.args[1]);
    let tries = parse_tries(name, &request.args[2..])?;
    let key = &mut key?;
    let Some(code) = key.get(name) else {
        reply.integer(NO_FIELD);
        return Ok(());
    };
    // An error that only a wrong guess met would allow guesses without limit.
    let counter = tries.map(|(counter, _)| counter);
    key.check_writable(counter)?;
    let failures = integer_in(counter.and_then(|counter| key.get(counter)))?.saturating_add(1);

    let outcome = match tries {
        _ if code.value.read(|code| code.ct_eq(guess)).into() => RIGHT,
        Some((_, limit)) if failures >= limit => LAST_TRY_FAILED,
        _ => WRONG,
    };
    if outcome != WRONG {
        for name in [name].into_iter().chain(counter) {
            key.remove(name);
        }
    } else if let Some(counter) = counter {
        let (text, expiry) = (failures.to_string(), Expiry::Like(code.deadline));
        key.put(counter, text.into_bytes(), expiry, Event::IncrBy)?;
    }
    reply.integer(outcome);
    Ok(())
}
