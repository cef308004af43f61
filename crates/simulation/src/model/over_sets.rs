//! What each command over several sets should do.

use super::{Field, Lifetime, Model, ModelKey, NEVER, Outcome, in_order_of};
use crate::key::Key;
use crate::request::{Bytes, Operation, OverSets};
use std::collections::{BTreeMap, BTreeSet};
use xhash_commands::Family;
use xhash_commands::Value::{self, Integer};

/// All the keys during one command.
pub struct SetsModel<'a> {
    pub all: &'a mut BTreeMap<Key, ModelKey>,
    pub now: u64,
    /// The expiry stream of the command's last key is out of reach.
    pub cannot_log: bool,
    pub reply: &'a [Value],
}

impl SetsModel<'_> {
    pub fn apply(&mut self, verb: OverSets, keys: &[Key]) -> Outcome {
        let count = match verb {
            OverSets::Move(member) => self.move_member(&keys[0], &keys[1], member)?.into(),
            OverSets::List(operation) => {
                return Ok(in_order_of(self.reply, self.combine(operation, keys)?));
            }
            OverSets::Store(operation) => {
                let members = self.combine(operation, &keys[1..])?;
                let lasting = Field {
                    value: Default::default(),
                    deadline: NEVER,
                };
                let stored = ModelKey {
                    fields: members
                        .iter()
                        .map(|&name| (name, lasting.clone()))
                        .collect(),
                    ttl: None,
                    family: Some(Family::Set),
                };
                self.all.insert(keys[0].clone(), stored);
                members.len()
            }
            OverSets::Count(0) => self.combine(Operation::Inter, keys)?.len(),
            OverSets::Count(limit) => self.combine(Operation::Inter, keys)?.len().min(limit),
        };
        Ok(vec![Integer(count as i64)])
    }

    fn open(&mut self, key: &Key) -> Result<Model<'_>, &'static str> {
        let known = self.all.get_mut(key).expect("a key that the run uses");
        Ok(Model {
            fields: known.open(Family::Set)?,
            now: self.now,
            cannot_log: self.cannot_log,
            default_ttl: None,
            reply: self.reply,
        })
    }

    fn combine(&mut self, operation: Operation, keys: &[Key]) -> Result<Vec<Bytes>, &'static str> {
        let mut members = |key| Ok(BTreeSet::from_iter(self.open(key)?.matching(None)));
        let mut result = members(&keys[0])?;
        for key in &keys[1..] {
            let other = members(key)?;
            result = match operation {
                Operation::Inter => &result & &other,
                Operation::Union => &result | &other,
                Operation::Diff => &result - &other,
            };
        }
        Ok(Vec::from_iter(result))
    }

    fn move_member(&mut self, from: &Key, to: &Key, member: Bytes) -> Result<bool, &'static str> {
        let source = self.open(from)?;
        // As in Redis, a missing source hides the destination's type.
        if source.fields.is_empty() {
            return Ok(false);
        }
        let (found, mut destination) = (source.live(member).cloned(), self.open(to)?);
        let Some(Field { value, deadline }) = found else {
            return Ok(false);
        };
        if destination.live(member).is_none() {
            destination.put(member, value, Lifetime::Taken(deadline))?;
        }
        Ok(from == to || self.open(from)?.delete(member))
    }
}
