//! `XHINCREX`: Redis 8.8's `INCREX`, for a field.

use super::Outcome;
use super::expire::NO_FIELD;
use super::number::Number;
use crate::parse::{self, Rest};
use crate::syntax::{
    Argument, FIELD, Kind, TIME_OR_PERSIST, argument, flag, integer, one_of, string,
};
use crate::time::{Unit, invalid_time};
use crate::{Error, Expiry, Key, LongDouble, Reply, Request, Writing};
use xhash_store::Deadline;

pub const ARGUMENTS: &[Argument] = &[
    FIELD,
    one_of(
        "increment",
        &[
            integer("integer").after("BYINT"),
            argument("float", Kind::Double).after("BYFLOAT"),
        ],
    )
    .optional(),
    string("lowerbound").after("LBOUND").optional(),
    string("upperbound").after("UBOUND").optional(),
    flag("SATURATE").optional(),
    TIME_OR_PERSIST.optional(),
    flag("ENX").optional(),
    flag("WITHPTTL").optional(),
];

#[derive(Clone, Copy)]
enum Increment {
    Integer(i64),
    Float(LongDouble),
}

#[derive(Default)]
struct Options<'a> {
    increment: Option<Increment>,
    bounds: [Option<&'a [u8]>; 2],
    saturate: bool,
    time: Option<(Unit, &'a [u8])>,
    persist: bool,
    only_if_untimed: bool,
    with_pttl: bool,
}

impl<'a> Options<'a> {
    fn parse(mut rest: Rest<'a>) -> Result<Self, Error> {
        let mut options = Self::default();
        while let Some(argument) = rest.next() {
            let is = |keyword| parse::is(argument, keyword);
            let mut value = || rest.next().ok_or(Error::SYNTAX);
            let untimed = options.time.is_none() && !options.persist;
            if is("BYINT") && options.increment.is_none() {
                options.increment = Some(Increment::Integer(i64::parse_as("Increment", value()?)?));
            } else if is("BYFLOAT") && options.increment.is_none() {
                let increment = LongDouble::parse_as("Increment", value()?)?;
                if !increment.is_finite() {
                    return Err(Error::fixed("ERR BYFLOAT increment cannot be Infinity"));
                }
                options.increment = Some(Increment::Float(increment));
            } else if is("LBOUND") && options.bounds[0].is_none() {
                options.bounds[0] = Some(value()?);
            } else if is("UBOUND") && options.bounds[1].is_none() {
                options.bounds[1] = Some(value()?);
            } else if is("SATURATE") && !options.saturate {
                options.saturate = true;
            } else if is("WITHPTTL") && !options.with_pttl {
                options.with_pttl = true;
            } else if is("ENX") && !options.only_if_untimed && !options.persist {
                options.only_if_untimed = true;
            } else if is("PERSIST") && untimed && !options.only_if_untimed {
                options.persist = true;
            } else if let Some(unit) = Unit::from_keyword(argument).filter(|_| untimed) {
                options.time = Some((unit, value()?));
            } else {
                return Err(Error::SYNTAX);
            }
        }
        Ok(options)
    }

    fn bounds<N: Number>(&self) -> Result<[N; 2], Error> {
        let [low, high] = N::limits();
        let low = self.bounds[0].map_or(Ok(low), |text| N::parse_as("LBOUND", text))?;
        let high = self.bounds[1].map_or(Ok(high), |text| N::parse_as("UBOUND", text))?;
        if high.is_less_than(low) {
            return Err(Error::fixed("ERR LBOUND can't be greater than UBOUND"));
        }
        Ok([low, high])
    }

    /// Unlike the hash family, `INCREX` takes only a time above zero.
    fn expiry(&self, now: u64, command: &str) -> Result<Expiry, Error> {
        match self.time {
            Some((unit, time)) => match parse::integer(time) {
                Some(..=0) => Err(invalid_time(command)),
                _ => unit.deadline(time, now, command).map(Expiry::Set),
            },
            None if self.only_if_untimed => {
                Err(Error::fixed("ERR ENX flag requires an expiration"))
            }
            None if self.persist => Ok(Expiry::Set(Deadline::NEVER)),
            None => Ok(Expiry::Keep),
        }
    }
}

/// `Ok` with the sum if it is within bounds, else `Err` with the bound that it crosses.
fn bounded_sum<N: Number>(old: N, increment: N, [low, high]: [N; 2]) -> Result<N, N> {
    match old.plus(increment) {
        None if increment.is_less_than(N::ZERO) => Err(low),
        Some(sum) if sum.is_less_than(low) => Err(low),
        Some(sum) if !high.is_less_than(sum) => Ok(sum),
        _ => Err(high),
    }
}

/// Returns the new value, and the increment that was applied.
fn apply<'a, N: Number>(
    (increment, bounds, mut expiry): (N, [N; 2], Expiry),
    options: &Options,
    request: Request<'a>,
    key: &mut Key<'_, 'a>,
) -> Result<[N; 2], Error> {
    let name = request.args[0];
    let field = key.get(name);
    let old = field.map_or(Ok(N::ZERO), |field| {
        field.value.read(|text| N::parse_as("value", text))
    })?;
    if !old.is_finite() {
        return Err(Error::fixed("ERR value cannot be Infinity"));
    }
    let new = match bounded_sum(old, increment, bounds) {
        Ok(sum) => sum,
        Err(bound) if options.saturate => bound,
        Err(_) => return Ok([old, N::ZERO]),
    };
    let applied = new.minus(old).ok_or(N::TOO_FAR)?;
    if options.only_if_untimed && field.is_some_and(|field| field.deadline != Deadline::NEVER) {
        expiry = Expiry::Keep;
    }
    if matches!(expiry, Expiry::Set(deadline) if request.clock.has_reached(deadline)) {
        key.remove(name);
    } else {
        key.put(name, new.to_text(), expiry, N::EVENT)?;
    }
    Ok([new, applied])
}

fn run_with<'a, N: Number>(
    increment: N,
    options: &Options,
    request: Request<'a>,
    key: Writing<'_, 'a>,
    reply: &mut dyn Reply,
) -> Outcome {
    let (bounds, now) = (options.bounds()?, request.clock.now);
    let expiry = options.expiry(now, request.name)?;
    let key = &mut key?;
    let numbers = apply((increment, bounds, expiry), options, request, key)?;
    reply.array(2 + usize::from(options.with_pttl));
    numbers.into_iter().for_each(|number| number.reply(reply));
    if options.with_pttl {
        let field = key.get(request.args[0]);
        reply.integer(field.map_or(NO_FIELD, |field| Unit::PX.show(field.deadline, now)));
    }
    Ok(())
}

pub fn run<'a>(request: Request<'a>, key: Writing<'_, 'a>, reply: &mut dyn Reply) -> Outcome {
    let options = &Options::parse(Rest(&request.args[1..]))?;
    match options.increment.unwrap_or(Increment::Integer(1)) {
        Increment::Integer(increment) => run_with(increment, options, request, key, reply),
        Increment::Float(increment) => run_with(increment, options, request, key, reply),
    }
}
