//! `XHINCRBY` and `XHINCRBYFLOAT`.

use super::Outcome;
use crate::{Error, Event, Expiry, LongDouble, Reply, Request, Writing, parse};
use xhash_store::Field;

/// A missing field counts as zero.
pub fn integer_in(field: Option<Field>) -> Result<i64, Error> {
    let number = field.map_or(Some(0), |field| field.value.read(parse::integer));
    number.ok_or(Error::fixed("ERR hash value is not an integer"))
}

pub fn by_integer<'a>(
    request: Request<'a>,
    key: Writing<'_, 'a>,
    reply: &mut dyn Reply,
) -> Outcome {
    let name = request.args[0];
    let increment = parse::integer(request.args[1]).ok_or(Error::NOT_INTEGER)?;
    let key = &mut key?;
    let new = integer_in(key.get(name))?.checked_add(increment);
    let new = new.ok_or(Error::fixed("ERR increment or decrement would overflow"))?;
    let text = itoa::Buffer::new().format(new).as_bytes().to_vec();
    key.put(name, text, Expiry::Keep, Event::IncrBy)?;
    reply.integer(new);
    Ok(())
}

pub fn by_float<'a>(request: Request<'a>, key: Writing<'_, 'a>, reply: &mut dyn Reply) -> Outcome {
    let name = request.args[0];
    let increment = LongDouble::parse(request.args[1]).ok_or(Error::NOT_FLOAT)?;
    if !increment.is_finite() {
        return Err(Error::fixed("ERR value is NaN or Infinity"));
    }
    let key = &mut key?;
    let old = key.get(name).map_or(Some(LongDouble::ZERO), |field| {
        field.value.read(LongDouble::parse)
    });
    let new = old.ok_or(Error::fixed("ERR hash value is not a float"))? + increment;
    if !new.is_finite() {
        return Err(Error::fixed("ERR increment would produce NaN or Infinity"));
    }
    let text = new.to_text();
    key.put(name, text.clone(), Expiry::Keep, Event::IncrByFloat)?;
    reply.bulk(&text);
    Ok(())
}
