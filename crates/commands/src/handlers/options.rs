//! Options that several families read the same way.

use crate::parse::{self, Rest};
use crate::time::Unit;
use crate::{Dialect, Error, Expiry, Request};
use xhash_store::{Deadline, Field};

/// `IFEQ value` or `IFNE value`.
#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub equal: bool,
    pub value: &'a [u8],
}

impl Comparison<'_> {
    /// Whether the keyword asks for an equal value.
    pub fn keyword(argument: &[u8]) -> Option<bool> {
        parse::keyword(argument, &[("IFEQ", true), ("IFNE", false)])
    }

    pub fn passes(self, field: Option<Field>) -> bool {
        field.is_some_and(|field| field.value == self.value) == self.equal
    }
}

/// The parts that `XHSETEX`, `XHGETEX` and `XSADDEX` have in common: a time or its alternative, `UNTIL` and
/// `FIELDS`.
pub struct Timed<'a> {
    /// `KEEPTTL` or `PERSIST`.
    alternative: &'static str,
    /// Arguments to a field.
    width: usize,
    /// `Some(None)` for the alternative.
    pub time: Option<Option<Deadline>>,
    unit: Option<Unit>,
    until: Option<&'a [u8]>,
    fields: Option<&'a [&'a [u8]]>,
}

impl<'a> Timed<'a> {
    pub fn new(alternative: &'static str, width: usize) -> Self {
        Self {
            alternative,
            width,
            time: None,
            unit: None,
            until: None,
            fields: None,
        }
    }

    /// For a write, whose alternative is `KEEPTTL`.
    #[inline(always)]
    pub fn expiry(&self) -> Expiry {
        match self.time {
            None => Expiry::Default,
            Some(None) => Expiry::Keep,
            Some(Some(deadline)) => Expiry::Set(deadline),
        }
    }

    /// Reads `argument` and what belongs to it, or returns false if it is some other option.
    #[inline]
    pub fn read(
        &mut self,
        argument: &[u8],
        rest: &mut Rest<'a>,
        request: Request,
        now: u64,
    ) -> Result<bool, Error> {
        if parse::is(argument, request.dialect.list_keyword()) {
            if self.fields.is_some() {
                return Err(request.dialect.error(parse::FIELDS_REPEATED));
            }
            let count = rest.next().ok_or_else(|| Error::arity(request.name))?;
            self.fields = Some(rest.fields(count, self.width, || {
                request.dialect.error("ERR invalid number of fields")
            })?);
            return Ok(true);
        }
        let unit = Unit::from_keyword(argument);
        if unit.is_none() && !parse::is(argument, self.alternative) {
            return Ok(request.dialect != Dialect::Sets && self.read_until(argument, rest)?);
        }
        // Valkey takes the last of several, if they are all the same option.
        let is_repeat =
            std::mem::replace(&mut self.unit, unit) == unit && request.dialect == Dialect::Valkey;
        if self.time.is_some() && !is_repeat {
            let options = format!("EX, PX, EXAT, PXAT or {}", self.alternative);
            return Err(Error::new(format!(
                "ERR Only one of {options} arguments can be specified"
            )));
        }
        self.time = Some(match unit {
            Some(unit) => {
                let time = rest.next().ok_or(Error::fixed("ERR missing expire time"))?;
                Some(unit.deadline(time, now, request.name)?)
            }
            None => None,
        });
        Ok(true)
    }

    fn read_until(&mut self, argument: &[u8], rest: &mut Rest<'a>) -> Result<bool, Error> {
        if !parse::is(argument, "UNTIL") {
            return Ok(false);
        }
        match self.until.replace(rest.next().ok_or(Error::SYNTAX)?) {
            None => Ok(true),
            Some(_) => Err(Error::fixed("ERR UNTIL keyword specified multiple times")),
        }
    }

    /// The field whose deadline no new one may pass.
    #[inline]
    pub fn until(&self) -> Result<Option<&'a [u8]>, Error> {
        match (self.until, self.time) {
            (Some(_), None | Some(None)) => {
                Err(Error::fixed("ERR UNTIL requires EX, PX, EXAT or PXAT"))
            }
            (until, _) => Ok(until),
        }
    }

    #[inline]
    pub fn fields(&self, dialect: Dialect) -> Result<&'a [&'a [u8]], Error> {
        self.fields
            .ok_or_else(|| dialect.error(parse::FIELDS_MISSING))
    }
}
