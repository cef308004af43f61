//! What each command should do, written from the manual over a plain ordered map.
//!
//! When an expired field is reclaimed is the node's choice, so the model keeps one until it is
//! announced. That makes a second announcement, or a removal with none, a disagreement.

use crate::request::{Bytes, Cap, Guard, IncrEx, Request, Time, Unit, Verb, When};
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use xhash_commands::Value::{self, Array, Bulk, Integer, Null};

pub const NEVER: u64 = u64::MAX;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub value: Cow<'static, [u8]>,
    pub deadline: u64,
}

pub type Fields = BTreeMap<Bytes, Field>;

/// A reply, or some words of the error.
type Outcome = Result<Vec<Value>, &'static str>;

const CANNOT_LOG: &str = "an expired field cannot be logged";

/// One hash during one command.
pub struct Model<'a> {
    pub fields: &'a mut Fields,
    pub now: u64,
    /// The expiry stream is out of reach, so expired fields must stay.
    pub cannot_log: bool,
    /// The node's reply, from which the model takes, and checks, choices that are left open.
    pub reply: &'a [Value],
}

impl Model<'_> {
    pub fn apply(&mut self, request: &Request) -> Outcome {
        let first = request.fields.first().map_or(&[][..], |&(name, _)| name);
        let names = request.fields.iter().map(|&(name, _)| name);
        let one = |number: usize| vec![Integer(number as i64)];
        Ok(match request.verb {
            Verb::SetNx if self.live(first).is_some() => one(0),
            Verb::Set | Verb::SetNx => one(self.write(&request.fields, Some(NEVER))?),
            Verb::SetEx(guard, cap, time) => self.setex(&request.fields, guard, cap, time)?,
            Verb::GetEx(time, when) => self.each(request, |model, name| {
                let value = model.value(name);
                match time {
                    Time::Omitted => 0,
                    Time::Keyword => model.retime(name, NEVER, when),
                    Time::Given(unit, time) => model.retime(name, model.at(unit, time), when),
                };
                value
            }),
            Verb::GetDel => self.each(request, |model, name| {
                let value = model.value(name);
                model.delete(name);
                value
            }),
            Verb::Del => one(names.filter(|name| self.delete(name)).count()),
            Verb::DelEx(guard) => one((self.passes(guard, first) && self.delete(first)).into()),
            Verb::Expire(unit, time, when) => self.each(request, |model, name| {
                Integer(model.retime(name, model.at(unit, time), when))
            }),
            Verb::Persist => self.each(request, |model, name| {
                let code = model.retime(name, NEVER, When::Xx);
                Integer(if code == 0 { -1 } else { code })
            }),
            Verb::IncrBy(by) => {
                let sum = self.number::<i64>(first).ok_or("not an integer")? + by;
                self.put(first, sum.to_string().into_bytes().into(), None)?;
                vec![Integer(sum)]
            }
            Verb::IncrByFloat(quarters) => {
                let sum = self.number::<f64>(first).ok_or("not a float")? + quarters as f64 / 4.0;
                self.put(first, sum.to_string().into_bytes().into(), None)?;
                vec![self.value(first)]
            }
            Verb::IncrEx(ref options) => self.increx(first, options)?,
            Verb::MGet => self.each(request, |model, name| model.value(name)),
            Verb::Ttl(unit) => self.each(request, |model, name| {
                Integer(model.live(name).map_or(-2, |field| model.show(field, unit)))
            }),
            Verb::Len => one(self.all_live().count()),
            Verb::GetAll => self.get_all(),
            Verb::RandField(count) => self.random(count),
        })
    }

    fn live(&self, name: &[u8]) -> Option<&Field> {
        self.fields
            .get(name)
            .filter(|field| field.deadline >= self.now)
    }

    fn all_live(&self) -> impl Iterator<Item = (&Bytes, &Field)> {
        (self.fields.iter()).filter(|(_, field)| field.deadline >= self.now)
    }

    fn value(&self, name: Bytes) -> Value {
        self.live(name)
            .map_or(Null, |field| Bulk(field.value.to_vec()))
    }

    fn number<N: std::str::FromStr>(&self, name: Bytes) -> Option<N> {
        let text = self.live(name).map_or(&b"0"[..], |field| &field.value);
        str::from_utf8(text).ok()?.parse().ok()
    }

    fn at(&self, unit: Unit, time: u64) -> u64 {
        time * if unit.seconds { 1000 } else { 1 } + if unit.absolute { 0 } else { self.now }
    }

    fn show(&self, field: &Field, unit: Unit) -> i64 {
        if field.deadline == NEVER {
            return -1;
        }
        let millis = field.deadline - if unit.absolute { 0 } else { self.now };
        millis.div_ceil(if unit.seconds { 1000 } else { 1 }) as i64
    }

    fn each(&mut self, request: &Request, act: impl Fn(&mut Self, Bytes) -> Value) -> Vec<Value> {
        let items = request.fields.iter().map(|&(name, _)| act(self, name));
        [Array(request.fields.len())]
            .into_iter()
            .chain(items)
            .collect()
    }

    fn passes(&self, guard: Guard, name: Bytes) -> bool {
        let value = || self.live(name).map(|field| &*field.value);
        match guard {
            Guard::None => true,
            Guard::Fnx => value().is_none(),
            Guard::Fxx => value().is_some(),
            Guard::IfEq(expected) => value() == Some(expected),
            Guard::IfNe(expected) => value() != Some(expected),
        }
    }

    fn delete(&mut self, name: &[u8]) -> bool {
        self.live(name).is_some() && self.fields.remove(name).is_some()
    }

    /// Gives the code that `XHEXPIRE` would.
    fn retime(&mut self, name: Bytes, new: u64, when: When) -> i64 {
        let field = self.fields.get_mut(name);
        let Some(field) = field.filter(|field| field.deadline >= self.now) else {
            return -2;
        };
        let allowed = match when {
            When::Always => true,
            When::Nx => field.deadline == NEVER,
            When::Xx => field.deadline != NEVER,
            When::Gt => new > field.deadline,
            When::Lt => new < field.deadline,
        };
        if !allowed {
            0
        } else if new <= self.now {
            self.fields.remove(name);
            2
        } else {
            field.deadline = new;
            1
        }
    }

    fn check_not_expired(&self, name: Bytes) -> Result<(), &'static str> {
        let is_expired = self
            .fields
            .get(name)
            .is_some_and(|field| field.deadline < self.now);
        assert!(
            !is_expired || self.cannot_log,
            "an expired field was overwritten unannounced"
        );
        if is_expired { Err(CANNOT_LOG) } else { Ok(()) }
    }

    /// With no `deadline` the field keeps its own. Says whether the field is new.
    fn put(
        &mut self,
        name: Bytes,
        value: Cow<'static, [u8]>,
        deadline: Option<u64>,
    ) -> Result<bool, &'static str> {
        self.check_not_expired(name)?;
        if deadline.is_some_and(|deadline| deadline <= self.now) {
            return Ok(!self.delete(name));
        }
        let deadline =
            deadline.unwrap_or_else(|| self.live(name).map_or(NEVER, |old| old.deadline));
        Ok(self
            .fields
            .insert(name, Field { value, deadline })
            .is_none())
    }

    fn write(
        &mut self,
        pairs: &[(Bytes, Bytes)],
        deadline: Option<u64>,
    ) -> Result<usize, &'static str> {
        if self.cannot_log {
            pairs
                .iter()
                .try_for_each(|(name, _)| self.check_not_expired(name))?;
        }
        let put = |&(name, value): &(Bytes, Bytes)| {
            self.put(name, value.into(), deadline).map(usize::from)
        };
        pairs.iter().map(put).sum()
    }

    fn setex(
        &mut self,
        pairs: &[(Bytes, Bytes)],
        guard: Guard,
        cap: Option<Cap>,
        time: Time,
    ) -> Outcome {
        let deadline = match time {
            Time::Omitted => Some(NEVER),
            Time::Keyword => None,
            Time::Given(unit, time) => Some(self.at(unit, time)),
        };
        let mut allowed = pairs.iter().all(|(name, _)| self.passes(guard, name));
        let (mut names, mut excess) = (BTreeSet::new(), 0);
        if let Some(Cap { limit, evict }) = cap {
            names.extend(pairs.iter().map(|&(name, _)| name));
            let new = names
                .iter()
                .filter(|name| self.live(name).is_none())
                .count();
            if new > 0 && deadline.is_none_or(|deadline| deadline > self.now) {
                excess = (self.all_live().count() + new).saturating_sub(limit);
            }
            allowed &= names.len() <= limit && (excess == 0 || evict);
        }
        if allowed {
            self.write(pairs, deadline)?;
        }
        if !cap.is_some_and(|cap| cap.evict) {
            return Ok(vec![Integer(allowed.into())]);
        }
        let count = if allowed { excess } else { 0 };
        let mut reply = vec![Array(2), Integer(allowed.into()), Array(count)];
        reply.extend(self.evict(count, &names));
        Ok(reply)
    }

    /// Among equal deadlines the node may take any.
    fn evict(&mut self, count: usize, spared: &BTreeSet<Bytes>) -> Vec<Value> {
        if count == 0 {
            return Vec::new();
        }
        let (chosen, mut latest) = (self.reply.get(3..).unwrap_or_default(), 0);
        for name in bulks(chosen) {
            assert!(!spared.contains(name), "a written field was evicted");
            latest = latest.max(
                self.live(name)
                    .expect("only live fields are evicted")
                    .deadline,
            );
            self.delete(name);
        }
        let mut left = self.all_live();
        let fair = left.all(|(name, field)| field.deadline >= latest || spared.contains(name));
        assert!(fair, "a field that expires sooner was not evicted");
        chosen.to_vec()
    }

    fn increx(&mut self, name: Bytes, options: &IncrEx) -> Outcome {
        let old: i64 = self.number(name).ok_or("not an integer")?;
        let new = (old + options.by).clamp(options.low, options.high);
        if new != old + options.by && !options.saturate {
            return Ok(vec![Array(2), Integer(old), Integer(0)]);
        }
        let is_timed = self.live(name).is_some_and(|field| field.deadline != NEVER);
        let deadline = match options.time {
            Time::Given(unit, time) if !(options.enx && is_timed) => Some(self.at(unit, time)),
            Time::Keyword => Some(NEVER),
            _ => None,
        };
        self.put(name, new.to_string().into_bytes().into(), deadline)?;
        Ok(vec![Array(2), Integer(new), Integer(new - old)])
    }

    /// In the node's order, which is unspecified.
    fn get_all(&self) -> Vec<Value> {
        let pttl = Unit {
            seconds: false,
            absolute: false,
        };
        let names: Vec<_> = bulks(self.reply).step_by(2).collect();
        let mut sorted = names.clone();
        sorted.sort_unstable();
        assert!(
            sorted.iter().eq(self.all_live().map(|(name, _)| name)),
            "wrong names"
        );
        let mut reply = vec![Array(names.len())];
        for name in names {
            let field = &self.fields[name];
            reply.extend([Array(3), Bulk(name.into()), Bulk(field.value.to_vec())]);
            reply.push(Integer(self.show(field, pttl)));
        }
        reply
    }

    fn random(&self, count: i64) -> Vec<Value> {
        let wanted = count.unsigned_abs() as usize;
        let live = self.all_live().take(wanted).count();
        let length = if count < 0 && live > 0 { wanted } else { live };
        let mut seen = BTreeSet::new();
        let valid = bulks(self.reply)
            .filter(|&name| self.live(name).is_some() && (count < 0 || seen.insert(name)));
        [Array(length)]
            .into_iter()
            .chain(valid.map(|name| Bulk(name.into())))
            .collect()
    }
}

fn bulks(reply: &[Value]) -> impl Iterator<Item = &[u8]> {
    reply.iter().filter_map(|value| match value {
        Bulk(bytes) => Some(&bytes[..]),
        _ => None,
    })
}
