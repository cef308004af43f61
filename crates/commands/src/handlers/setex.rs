//! `XHSETEX`.

use super::Outcome;
use super::options::{Comparison, Timed};
use crate::parse::{self, Rest};
use crate::syntax::{
    Argument, IFEQ, IFNE, PAIRS, TIME_OR_KEEPTTL, UNTIL, block, flag, integer, one_of,
};
use crate::{Clock, Dialect, Error, Expiry, Key, Reply, Request, Writing};
use std::collections::BTreeSet;

pub const ARGUMENTS: &[Argument] = &[
    one_of("key-condition", &[flag("NX"), flag("XX")]).optional(),
    one_of("condition", &[flag("FNX"), flag("FXX"), IFEQ, IFNE]).optional(),
    flag("GET").optional(),
    block(
        "cap",
        &[
            integer("maxfields").after("MAXFIELDS"),
            flag("EVICT").optional(),
        ],
    )
    .optional(),
    TIME_OR_KEEPTTL.optional(),
    UNTIL,
    block("fields", &[integer("numfields"), PAIRS]).after("FIELDS"),
];

struct SetEx<'a> {
    pairs: &'a [[&'a [u8]; 2]],
    expiry: Expiry,
    /// True for `FXX`, false for `FNX`.
    must_exist: Option<bool>,
    /// True for `XX`, false for `NX`.
    key_must_exist: Option<bool>,
    comparison: Option<Comparison<'a>>,
    max_fields: Option<usize>,
    evict: bool,
    get: bool,
    until: Option<&'a [u8]>,
}

impl<'a> SetEx<'a> {
    #[inline(always)]
    fn parse(request: Request<'a>, now: u64) -> Result<Self, Error> {
        let mut set = Self {
            pairs: &[],
            expiry: Expiry::Default,
            must_exist: None,
            key_must_exist: None,
            comparison: None,
            max_fields: None,
            evict: false,
            get: false,
            until: None,
        };
        let (mut timed, mut rest) = (Timed::new("KEEPTTL", 2), Rest(request.args));
        while let Some(argument) = rest.next() {
            if !timed.read(argument, &mut rest, request, now)? {
                set.read_option(argument, &mut rest, request.dialect)?;
            }
        }
        set.pairs = timed.fields(request.dialect)?.as_chunks().0;
        set.until = timed.until()?;
        set.expiry = timed.expiry();
        if set.comparison.is_some() && set.must_exist.is_some() {
            return Err(Error::fixed(
                "ERR IFEQ and IFNE cannot be used with FNX or FXX",
            ));
        }
        if set.comparison.is_some() && set.pairs.len() > 1 {
            return Err(Error::fixed("ERR IFEQ and IFNE take exactly one field"));
        }
        if set.evict && set.max_fields.is_none() {
            return Err(Error::fixed("ERR EVICT requires MAXFIELDS"));
        }
        if set.evict && set.get {
            return Err(Error::fixed("ERR GET and EVICT cannot be used together"));
        }
        Ok(set)
    }

    #[inline(always)]
    fn read_option(&mut self, argument: &[u8], rest: &mut Rest<'a>, dialect: Dialect) -> Outcome {
        let is_valkey = dialect == Dialect::Valkey;
        if let Some(must_exist) = parse::keyword(argument, &[("FXX", true), ("FNX", false)]) {
            if self
                .must_exist
                .replace(must_exist)
                .is_some_and(|earlier| earlier != must_exist || !is_valkey)
            {
                return Err(Error::fixed(
                    "ERR Only one of FXX or FNX arguments can be specified",
                ));
            }
        } else if let Some(must_exist) = parse::keyword(argument, &[("XX", true), ("NX", false)]) {
            if self.key_must_exist.replace(must_exist) == Some(!must_exist) {
                return Err(Error::SYNTAX);
            }
        } else if let Some(equal) = Comparison::keyword(argument) {
            let value = rest.next().ok_or(Error::SYNTAX)?;
            let earlier = self.comparison.replace(Comparison { equal, value });
            if earlier.is_some_and(|earlier| earlier.equal != equal) {
                return Err(Error::SYNTAX);
            }
        } else if parse::is(argument, "MAXFIELDS") {
            let limit = rest
                .next()
                .and_then(parse::integer)
                .filter(|&limit| limit > 0);
            let limit = limit.ok_or(Error::fixed("ERR MAXFIELDS must be a positive integer"))?;
            if self.max_fields.replace(limit as usize).is_some() {
                return Err(Error::fixed(
                    "ERR MAXFIELDS keyword specified multiple times",
                ));
            }
        } else if parse::is(argument, "EVICT") {
            self.evict = true;
        } else if parse::is(argument, "GET") {
            self.get = true;
        } else {
            return Err(Error::unknown_argument(argument));
        }
        Ok(())
    }

    fn names(&self) -> impl Iterator<Item = &'a [u8]> {
        self.pairs.iter().map(|&[name, _]| name)
    }

    #[inline]
    fn conditions_pass(&self, key: &Key) -> bool {
        let all_exist = |exist| self.names().all(|name| key.get(name).is_some() == exist);
        let all_compare =
            |comparison: Comparison| self.names().all(|name| comparison.passes(key.get(name)));
        let key_exists = |exists| key.view().fields().next().is_some() == exists;
        self.key_must_exist.is_none_or(key_exists)
            && self.must_exist.is_none_or(all_exist)
            && self.comparison.is_none_or(all_compare)
    }

    /// The deadline to write, or `None` if the field of `UNTIL` is missing.
    #[inline]
    fn limited_expiry(&self, key: &Key, clock: Clock) -> Option<Expiry> {
        let (Some(name), Expiry::Set(asked)) = (self.until, self.expiry) else {
            return Some(self.expiry);
        };
        let latest = key.get(name)?.deadline;
        Some(match clock.has_reached(asked) {
            true => self.expiry,
            false => Expiry::Like(asked.min(latest)),
        })
    }

    /// The fields that `EVICT` must leave.
    fn spared(&self) -> BTreeSet<&'a [u8]> {
        self.names().chain(self.until).collect()
    }

    /// How many fields must be evicted, or `None` if the cap refuses the write.
    fn excess(&self, key: &Key, limit: usize, clock: Clock) -> Option<usize> {
        let names: BTreeSet<_> = self.names().collect();
        if names.len() > limit {
            return None;
        }
        let deletes = matches!(self.expiry, Expiry::Set(deadline) if clock.has_reached(deadline));
        let is_new = |name: &&&[u8]| !deletes && key.get(name).is_none();
        let excess = match names.iter().filter(is_new).count() {
            0 => 0,
            new => key.view().excess(limit - new),
        };
        (excess == 0 || (self.evict && self.spared().len() <= limit)).then_some(excess)
    }

    /// The deadline to write and the number of fields to evict, or `None` if the write is refused.
    #[inline]
    fn decide(&self, key: &Key, clock: Clock) -> Option<(Expiry, usize)> {
        let expiry = self.limited_expiry(key, clock)?;
        match self.max_fields {
            _ if !self.conditions_pass(key) => None,
            Some(limit) => Some((expiry, self.excess(key, limit, clock)?)),
            None => Some((expiry, 0)),
        }
    }
}

/// What the options of one call must know of the hash, beyond which of the named fields it has.
pub struct Conditions {
    pub compare_values: bool,
    /// `GET`, for which the caller needs the right to read.
    pub return_values: bool,
    pub ask_for_any_field: bool,
    /// Under `MAXFIELDS`: the other fields matter only in a hash that has more than this many.
    pub room: Option<usize>,
}

impl Conditions {
    pub fn of(request: Request) -> Result<Self, Error> {
        let set = SetEx::parse(request, request.clock.now)?;
        Ok(Self {
            compare_values: set.comparison.is_some(),
            return_values: set.get,
            ask_for_any_field: set.key_must_exist.is_some(),
            room: (set.max_fields).map(|limit| limit.saturating_sub(set.pairs.len())),
        })
    }
}

pub fn run<'a>(request: Request<'a>, key: Writing<'_, 'a>, reply: &mut dyn Reply) -> Outcome {
    let set = SetEx::parse(request, request.clock.now)?;
    let key = &mut key?;
    let write = set.decide(key, request.clock);
    if set.get {
        // The old values go out before the write, so that none has to be copied.
        key.check_writable(set.names().filter(|_| write.is_some()))?;
        reply.array(2);
        reply.integer(write.is_some().into());
        reply.array(set.pairs.len());
        set.names()
            .for_each(|name| reply.value_or_null(key.get(name)));
    }
    if let Some((expiry, _)) = write {
        key.put_all(set.pairs, expiry)?;
    }
    if set.evict {
        let evicted = match write {
            Some((_, excess @ 1..)) => {
                let spared = set.spared();
                key.evict(excess, |name| spared.contains(name))
            }
            _ => Vec::new(),
        };
        reply.array(2);
        reply.integer(write.is_some().into());
        reply.array(evicted.len());
        evicted.iter().for_each(|name| reply.bulk(name));
    } else if !set.get {
        reply.integer(write.is_some().into());
    }
    Ok(())
}
