//! One run: picks each step, and holds both nodes to the model.

use crate::generate::Mix;
use crate::link::Message;
use crate::model::{Fields, Model};
use crate::node::{DATABASES, KeyCommand, Node, Output, Place};
use crate::request::{Verb, Words};
use crate::{Fault, Totals};
use fastrand::Rng;
use std::collections::VecDeque;
use std::mem;

const START: u64 = 1_700_000_000_000;

#[derive(Clone, Default)]
struct ModelKey {
    fields: Fields,
    ttl: Option<u64>,
}

pub struct World<'t> {
    seed: u64,
    step: u64,
    rng: Rng,
    mix: Mix,
    now: u64,
    replica_now: u64,
    primary: Node,
    replica: Node,
    link: VecDeque<Message>,
    model: Vec<ModelKey>,
    /// The last command from a client.
    words: Words,
    totals: &'t mut Totals,
}

impl<'t> World<'t> {
    pub fn new(seed: u64, fault: Option<Fault>, totals: &'t mut Totals) -> Self {
        let mut rng = Rng::with_seed(seed).fork();
        let mix = Mix::new(&mut rng);
        let places = mix.keys * DATABASES;
        Self {
            seed,
            step: 0,
            rng,
            mix,
            now: START,
            replica_now: START,
            primary: Node::new(places, fault),
            replica: Node::new(places, fault),
            link: VecDeque::new(),
            model: vec![ModelKey::default(); places],
            words: Words::with_room(),
            totals,
        }
    }

    pub fn step(&mut self) {
        self.step += 1;
        self.totals.steps += 1;
        match self.rng.u32(..10_000) {
            0..7400 => self.command(),
            7400..8800 => self.now += self.rng.u64(1..4),
            8800..9500 => _ = self.timer_visit(),
            9500..9850 => {
                let count = self.rng.usize(..80);
                self.deliver(count);
            }
            9850..9910 => self.key_command(),
            9910..9930 => self.now += self.mix.jump(&mut self.rng),
            9930..9950 => {
                self.now -= self.mix.jump(&mut self.rng);
                self.totals.steps_back_in_time += 1;
            }
            9950..9975 => {
                self.replica_now =
                    self.now + self.mix.jump(&mut self.rng) - self.mix.jump(&mut self.rng)
            }
            9975..9992 => self.reclaim_all(),
            9992..9998 => self.reload(),
            _ => self.fail_over(),
        }
    }

    /// In the end every field with a deadline has been announced, on a promoted replica.
    pub fn finish(&mut self) {
        self.fail_over();
        self.now += 1 << 40;
        self.reclaim_all();
        self.fail_over();
    }

    fn place(&mut self) -> Place {
        self.rng.usize(..self.model.len())
    }

    fn command(&mut self) {
        let (place, held) = (self.place(), self.rng.u8(..16) == 0);
        let request = self.mix.request(&mut self.rng, self.now);
        self.words.clear();
        request.spell(&mut self.words);
        let pages = self.primary.keys[place]
            .as_ref()
            .map(|entry| entry.hash.page_count());
        self.totals.commands += 1;
        self.totals.commands_on_many_pages += u64::from(pages > Some(1));

        let (reply, output) = self.primary.run(place, &self.words, self.now, held);
        assert!(
            !held || output.expired.is_empty(),
            "a held field was reclaimed"
        );
        self.totals.expired_by_access += self.announce(place, &output);
        let fields = &mut self.model[place].fields;
        let mut model = Model {
            fields,
            now: self.now,
            held,
            reply: reply.as_deref().unwrap_or_default(),
        };
        match (model.apply(&request), &reply) {
            (Err(words), Err(error)) => {
                let text = String::from_utf8_lossy(error.text());
                assert!(text.contains(words), "wrong error: {text}");
            }
            (Ok(expected), Ok(reply)) if expected == *reply => {
                if let Verb::SetEx(..) = request.verb {
                    self.totals.evicted += reply.len().saturating_sub(3) as u64;
                }
            }
            (expected, reply) => panic!("wrong reply: {reply:?}, expected {expected:?}"),
        }
        for (name, _) in &request.fields {
            assert!(
                self.primary.agrees_on(place, name, fields.get(name)),
                "the primary has other fields"
            );
        }

        let saw_dead = output.saw_dead;
        self.settle(place, output);
        // The module visits such a key on a later turn, so other commands may come first.
        if saw_dead && self.rng.u8(..4) == 0 {
            self.totals.expired_by_access += self.visit(place);
        }
    }

    /// Takes announced fields out of the model, and counts them.
    fn announce(&mut self, place: Place, output: &Output) -> u64 {
        for (name, field) in &output.expired {
            assert!(field.deadline < self.now, "a live field was announced");
            let known = self.model[place].fields.remove(&name[..]);
            assert_eq!(known.as_ref(), Some(field), "announced twice, or altered");
        }
        output.expired.len() as u64
    }

    /// Ends a command or a visit: sends its effects, and what the replica must hold after them.
    fn settle(&mut self, place: Place, output: Output) {
        let key = &mut self.model[place];
        key.ttl.take_if(|_| key.fields.is_empty());
        let outline = (key.fields.len(), key.ttl);
        assert_eq!(
            self.primary.outline(place),
            outline,
            "the primary has other fields"
        );
        if output.effects.is_empty() {
            return;
        }
        self.totals.replicated += output.effects.len() as u64;
        let effects = output.effects.into_iter();
        self.link
            .extend(effects.map(|words| Message::Effect(place, words)));
        self.link.push_back(Message::ExpectOutline(place, outline));
        // A whole comparison costs as much as the hash is long, so it is that much rarer.
        if self.rng.usize(..4 + 2 * key.fields.len()) == 0 {
            assert!(
                self.primary.holds(place, &key.fields),
                "the primary has other fields"
            );
            self.link
                .push_back(Message::ExpectFields(place, key.fields.clone()));
        }
        if key.ttl.is_none() && !key.fields.is_empty() {
            self.apply(KeyCommand::SetTtl(place, self.step));
        }
    }

    fn visit(&mut self, place: Place) -> u64 {
        let output = self.primary.visit(place, self.now);
        let count = self.announce(place, &output);
        self.settle(place, output);
        count
    }

    fn timer_visit(&mut self) -> bool {
        let Some(place) = self.primary.next_due(self.now) else {
            return false;
        };
        self.totals.expired_by_timer += self.visit(place);
        true
    }

    fn reclaim_all(&mut self) {
        // Each visit takes a field or files a key again.
        let enough: usize = self.model.iter().map(|key| key.fields.len() + 1).sum();
        assert!(
            (0..=enough).any(|_| !self.timer_visit()),
            "the index is stuck"
        );
        let mut fields = self.model.iter().flat_map(|key| key.fields.values());
        assert!(
            fields.all(|field| field.deadline >= self.now),
            "the index is late"
        );
    }

    fn key_command(&mut self) {
        let (from, to) = (self.place(), self.place());
        let can_move = from != to && !self.model[from].fields.is_empty();
        match self.rng.u8(..8) {
            0..3 if can_move => self.apply(KeyCommand::Rename(from, to)),
            3..6 if can_move => self.apply(KeyCommand::Copy(from, to)),
            6 => self.apply(KeyCommand::Delete(from)),
            _ => self.apply(KeyCommand::SwapDatabases),
        }
    }

    fn apply(&mut self, command: KeyCommand) {
        match command {
            KeyCommand::Rename(from, to) => self.model[to] = mem::take(&mut self.model[from]),
            KeyCommand::Copy(from, to) => self.model[to] = self.model[from].clone(),
            KeyCommand::Delete(place) => self.model[place] = ModelKey::default(),
            KeyCommand::SetTtl(place, ttl) => self.model[place].ttl = Some(ttl),
            KeyCommand::SwapDatabases => self.model.chunks_mut(DATABASES).for_each(<[_]>::reverse),
        }
        self.primary.apply(command);
        self.link.push_back(Message::Key(command));
    }

    fn deliver(&mut self, count: usize) {
        for message in self.link.drain(..count.min(self.link.len())) {
            message.deliver(&mut self.replica, self.replica_now);
        }
    }

    fn reload(&mut self) {
        self.totals.loads += 1;
        let from_aof = self.rng.bool();
        match self.rng.u8(..3) {
            0 => {
                self.primary.validate();
                self.primary = self.primary.reloaded(from_aof, self.now);
                self.check_all(&self.primary, "the load gave other fields");
            }
            1 => {
                self.replica.validate();
                self.replica = self.replica.reloaded(from_aof, self.replica_now);
            }
            _ => {
                self.link.clear();
                self.replica = self.primary.reloaded(false, self.replica_now);
                self.check_all(&self.replica, "the load gave other fields");
            }
        }
    }

    /// The new primary goes on with its own clock and its own index.
    fn fail_over(&mut self) {
        self.totals.failovers += 1;
        self.deliver(usize::MAX);
        self.check_all(&self.primary, "the primary has other fields");
        self.check_all(&self.replica, "the replica has other fields");
        mem::swap(&mut self.primary, &mut self.replica);
        mem::swap(&mut self.now, &mut self.replica_now);
    }

    fn check_all(&self, node: &Node, complaint: &str) {
        for (place, key) in self.model.iter().enumerate() {
            assert!(
                node.holds(place, &key.fields) && node.outline(place).1 == key.ttl,
                "{complaint}"
            );
        }
        node.validate();
    }
}

impl Drop for World<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let (seed, step, now) = (self.seed, self.step, self.now);
            let words = self.words.list().join(&b' ');
            eprintln!(
                "seed {seed}, step {step}, time {now}, last command: {}",
                words.escape_ascii()
            );
        }
    }
}
