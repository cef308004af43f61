//! Runs a client's command on the primary and on the model, and compares them.

use super::World;
use crate::generate;
use crate::key::Key;
use crate::model::{self, Model, Outcome, SetsModel, WRONG_TYPE};
use crate::node::{Call, Output};
use crate::request::{Bytes, OverSets, Request, Verb, Words};
use std::rc::Rc;
use xhash_commands::{Command, Error, Family, Value};
use xhash_engine::Host;

type Reply = Result<Vec<Value>, Error>;

impl World<'_> {
    pub(super) fn command(&mut self) {
        let (key, now) = (self.any_key(), self.primary.wall_clock());
        let family = self.mix.family(&mut self.rng, self.model[&key].family());
        if family == Family::Set
            && let Some((verb, count)) = self.mix.over_sets(&mut self.rng)
        {
            let others = Vec::from_iter((1..count).map(|_| self.likely_set(key.db)));
            return self.on_several_keys(verb, &[vec![key], others].concat(), now);
        }
        let request = self.mix.request(&mut self.rng, family, now);
        self.on_one_key(&request, &key, now);
    }

    fn likely_set(&mut self, db: u32) -> Key {
        loop {
            let key = Key {
                db,
                ..self.any_key()
            };
            if self.model[&key].family() != Some(Family::Hash) || self.rng.u8(..4) == 0 {
                return key;
            }
        }
    }

    fn on_one_key(&mut self, request: &Request, key: &Key, now: u64) {
        let mut words = Words::with_room();
        request.spell(&mut words);
        let Some((reply, output)) = self.run(key, words, now) else {
            return;
        };
        let cannot_log = self.cannot_log(key);
        let default_ttl = generate::default_ttl(&self.config, &key.name)
            .filter(|_| request.family == Family::Hash);
        let expected = model::check_arguments(request).and_then(|()| {
            let fields = self.model_of(key).open(request.family)?;
            let reply = reply.as_deref().unwrap_or_default();
            Model {
                fields,
                now,
                cannot_log,
                default_ttl,
                reply,
            }
            .apply(request)
        });
        let reply = self.check_reply(reply, expected);
        let listed = reply.iter().filter(|value| matches!(value, Value::Bulk(_)));
        match request.verb {
            Verb::SetEx(it) if !it.get => self.totals.evicted += listed.count() as u64,
            Verb::Pop(_) => self.totals.members_popped += listed.count() as u64,
            _ => {}
        }
        self.check_names(key, request.fields.iter().map(|&(name, _)| name));
        self.send(output);
    }

    fn on_several_keys(&mut self, verb: OverSets, keys: &[Key], now: u64) {
        let mut words = Words::with_room();
        let others = Vec::from_iter(keys[1..].iter().map(|key| &key.name[..]));
        verb.spell(&others, &mut words);
        let Some((reply, output)) = self.run(&keys[0], words, now) else {
            return;
        };
        let mut model = SetsModel {
            cannot_log: self.cannot_log(&keys[keys.len() - 1]),
            all: &mut self.model,
            now,
            reply: reply.as_deref().unwrap_or_default(),
        };
        let expected = model.apply(verb, keys);
        let count = match self.check_reply(reply, expected)[..] {
            [Value::Integer(count)] => count as u64,
            _ => 0,
        };
        let changed = match verb {
            OverSets::Move(member) => {
                self.totals.members_moved += count;
                vec![member]
            }
            OverSets::Store(_) => {
                self.totals.members_stored += count;
                self.model[&keys[0]].fields.keys().copied().collect()
            }
            _ => Vec::new(),
        };
        for key in keys {
            self.check_names(key, changed.iter().copied());
        }
        self.send(output);
    }

    /// Gives `None` for a write during a pause, which a server would hold back.
    fn run(&mut self, key: &Key, words: Words, now: u64) -> Option<(Reply, Output)> {
        if self.primary.writes_are_paused() && Command::named(words.first())?.writes() {
            return None;
        }
        let call = Rc::new(Call {
            key: key.clone(),
            words,
        });
        self.last_call = Some(call.clone());
        self.totals.commands += 1;
        if self
            .primary
            .hash(key)
            .is_some_and(|hash| hash.page_count() > 1)
        {
            match self.model[key].family() {
                Some(Family::Set) => self.totals.commands_on_sets_of_many_pages += 1,
                _ => self.totals.commands_on_many_pages += 1,
            }
        }
        let (reply, output) = (self.primary.run(&call), self.primary.take_output());
        self.totals.expired_by_writes += output.expired.len() as u64;
        self.check_expired(&output, now);
        Some((reply, output))
    }

    /// Returns the reply, which is empty for an error.
    fn check_reply(&mut self, reply: Reply, expected: Outcome) -> Vec<Value> {
        match (expected, reply) {
            (Err(words), Err(error)) => {
                let text = String::from_utf8_lossy(error.text());
                assert!(text.contains(words), "wrong error: {text}");
                self.totals.wrong_types += u64::from(words == WRONG_TYPE);
                Vec::new()
            }
            (Ok(expected), Ok(reply)) if expected == reply => reply,
            (expected, reply) => panic!("wrong reply: {reply:?}, expected {expected:?}"),
        }
    }

    fn check_names(&mut self, key: &Key, names: impl Iterator<Item = Bytes>) {
        let fields = &self.model[key].fields;
        for name in names {
            let agrees = self.primary.agrees_on(key, name, fields.get(name));
            assert!(agrees, "the primary has other fields");
        }
        self.check_outline(key);
    }
}
