//! Integers and floats behind one face, so that `XHINCREX` has one body for both.

use crate::{Error, Event, LongDouble, Reply, parse};

/// The arithmetic of `BYINT` or of `BYFLOAT`.
pub trait Number: Copy {
    const ZERO: Self;
    const EVENT: Event;
    /// Ends the error for text that is not such a number.
    const INVALID: &str;
    const TOO_FAR: Error;

    fn parse(text: &[u8]) -> Option<Self>;
    fn limits() -> [Self; 2];
    fn is_finite(self) -> bool;
    fn is_less_than(self, other: Self) -> bool;
    fn plus(self, other: Self) -> Option<Self>;
    fn minus(self, other: Self) -> Option<Self>;
    fn to_text(self) -> Vec<u8>;
    fn reply(self, reply: &mut dyn Reply);

    fn parse_as(what: &str, text: &[u8]) -> Result<Self, Error> {
        Self::parse(text).ok_or_else(|| Error::new(format!("ERR {what} {}", Self::INVALID)))
    }
}

impl Number for i64 {
    const ZERO: Self = 0;
    const EVENT: Event = Event::IncrBy;
    const INVALID: &str = "is not an integer or out of range";
    const TOO_FAR: Error = Error::fixed("ERR applied increment would overflow");

    fn parse(text: &[u8]) -> Option<Self> {
        parse::integer(text)
    }

    fn limits() -> [Self; 2] {
        [Self::MIN, Self::MAX]
    }

    fn is_finite(self) -> bool {
        true
    }

    fn is_less_than(self, other: Self) -> bool {
        self < other
    }

    fn plus(self, other: Self) -> Option<Self> {
        self.checked_add(other)
    }

    fn minus(self, other: Self) -> Option<Self> {
        self.checked_sub(other)
    }

    fn to_text(self) -> Vec<u8> {
        itoa::Buffer::new().format(self).into()
    }

    fn reply(self, reply: &mut dyn Reply) {
        reply.integer(self);
    }
}

impl Number for LongDouble {
    const ZERO: Self = Self::ZERO;
    const EVENT: Event = Event::IncrByFloat;
    const INVALID: &str = "is not a valid float";
    const TOO_FAR: Error = Error::fixed("ERR applied increment would be Infinity");

    fn parse(text: &[u8]) -> Option<Self> {
        Self::parse(text)
    }

    fn limits() -> [Self; 2] {
        [Self::ZERO - Self::max(), Self::max()]
    }

    fn is_finite(self) -> bool {
        self.is_finite()
    }

    fn is_less_than(self, other: Self) -> bool {
        self.is_less_than(other)
    }

    fn plus(self, other: Self) -> Option<Self> {
        Some(self + other).filter(|sum| sum.is_finite())
    }

    fn minus(self, other: Self) -> Option<Self> {
        Some(self - other).filter(|difference| difference.is_finite())
    }

    fn to_text(self) -> Vec<u8> {
        self.to_text()
    }

    fn reply(self, reply: &mut dyn Reply) {
        reply.float(self);
    }
}
