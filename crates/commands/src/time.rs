//! Time arguments, and the conditions under which a deadline may change.

use crate::{Dialect, Error, parse};
use xhash_store::Deadline;

/// How a time is written: the options `EX`, `PX`, `EXAT` and `PXAT`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Unit {
    millis: u64,
    relative: bool,
}

impl Unit {
    pub const EX: Self = Self {
        millis: 1000,
        relative: true,
    };
    pub const PX: Self = Self {
        millis: 1,
        relative: true,
    };
    pub const EXAT: Self = Self {
        millis: 1000,
        relative: false,
    };
    pub const PXAT: Self = Self {
        millis: 1,
        relative: false,
    };

    #[inline]
    pub fn from_keyword(argument: &[u8]) -> Option<Self> {
        let units = [
            ("EX", Self::EX),
            ("PX", Self::PX),
            ("EXAT", Self::EXAT),
            ("PXAT", Self::PXAT),
        ];
        parse::keyword(argument, &units)
    }

    #[inline]
    fn origin(self, now: u64) -> u64 {
        if self.relative { now } else { 0 }
    }

    #[inline]
    pub fn deadline(self, time: &[u8], now: u64, command: &str) -> Result<Deadline, Error> {
        let time = u64::try_from(parse::integer(time).ok_or(Error::NOT_INTEGER)?);
        let time = time.or(Err(Error::fixed("ERR invalid expire time, must be >= 0")))?;
        let millis = time
            .saturating_mul(self.millis)
            .saturating_add(self.origin(now));
        Deadline::at(millis).ok_or_else(|| invalid_time(command))
    }

    /// A deadline in this unit, seconds rounded up; -1 for none.
    #[inline]
    pub fn show(self, deadline: Deadline, now: u64) -> i64 {
        let left = |millis: u64| {
            millis
                .saturating_sub(self.origin(now))
                .div_ceil(self.millis)
        };
        deadline.millis().map_or(-1, |millis| left(millis) as i64)
    }
}

pub(crate) fn invalid_time(command: &str) -> Error {
    Error::new(format!("ERR invalid expire time in '{command}' command"))
}

/// `NX`, `XX`, `GT` or `LT`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Condition {
    Unset,
    Set,
    Later,
    Earlier,
    /// Valkey's `XX LT`.
    SetAndEarlier,
}

impl Condition {
    pub const CONFLICT: Error = Error::fixed("ERR Multiple condition flags specified");

    #[inline]
    pub fn from_keyword(argument: &[u8]) -> Option<Self> {
        let conditions = [
            ("NX", Self::Unset),
            ("XX", Self::Set),
            ("GT", Self::Later),
            ("LT", Self::Earlier),
        ];
        parse::keyword(argument, &conditions)
    }

    /// The condition that holds when both do, or `None` if they may not be given together.
    pub fn and(self, other: Self, dialect: Dialect) -> Option<Self> {
        match (self.min(other), self.max(other), dialect) {
            (first, second, _) if first == second => Some(self),
            // No time is later than no deadline, so `GT` already asks for one.
            (Self::Set, Self::Later, Dialect::Valkey) => Some(Self::Later),
            (Self::Set | Self::Earlier, Self::Earlier | Self::SetAndEarlier, Dialect::Valkey) => {
                Some(Self::SetAndEarlier)
            }
            _ => None,
        }
    }

    pub fn allows(self, old: Deadline, new: Deadline) -> bool {
        match self {
            Self::Unset => old == Deadline::NEVER,
            Self::Set => old != Deadline::NEVER,
            Self::Later => new > old,
            Self::Earlier => new < old,
            Self::SetAndEarlier => old != Deadline::NEVER && new < old,
        }
    }
}
