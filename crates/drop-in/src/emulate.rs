//! Serves a native hash or set where the server cannot: xhash's handler runs on a copy of the fields
//! concerned, and what it changes there is then done to the native value.

use crate::convert;
use crate::copy::{self, Values::*};
use crate::forward::room;
use crate::native::{Failure, Holding, Manner, Native, ask, strings, touch};
use crate::route::Terms;
use crate::running::Running;
use std::ffi::CStr;
use xhash_commands::{
    Change, Clock, Conditions, Discard, Error, Family, FoundOn, LongDouble, Reads, Reclaim, Reply,
    Step, is_empty_container, only_leaf, parse,
};
use xhash_engine::{EventClass, Replicator};
use xhash_store::{Deadline, Field, Hash};

/// The native commands that take a step.
fn commands_for(family: Family, step: Step) -> &'static [&'static CStr] {
    match (family, step) {
        (Family::Set, Step::Remove) => &[c"SREM"],
        (Family::Set, _) => &[c"SADD"],
        (_, Step::Remove) => &[c"HDEL"],
        (_, Step::Put(Deadline::NEVER)) => &[c"HSET"],
        (_, Step::Put(_)) => &[c"HSET", c"HPEXPIREAT"],
        (_, Step::Retime(Deadline::NEVER)) => &[c"HPERSIST"],
        (_, Step::Retime(_)) => &[c"HPEXPIREAT"],
    }
}

impl<H: Native> Running<'_, H> {
    pub fn emulate(&mut self) -> Result<(), Error> {
        let (command, args, clock) = (self.call.command, &self.call.words[1..], self.clock());
        let mut copy = self.copy(clock)?;
        // The values go out before the change is made.
        let reply = &mut WithNativeValues(self);
        let (outcome, change) = command.run_on(&mut copy, args, clock, Reclaim::Names, reply);
        if change.is_empty() {
            touch(self.host, self.key(), command.writes());
        }
        let mut apply = |step, words: &[&[u8]]| self.apply(&change, step, words);
        change.steps(command.family, &copy.unwrap_or_default(), &mut apply);
        outcome
    }

    /// Tries a write on a copy, and says whether the native value could not take the result.
    pub fn must_convert(&mut self, terms: Terms) -> bool {
        let (command, args, clock) = (self.call.command, &self.call.words[1..], self.clock());
        let Ok(mut copy) = self.copy(clock) else {
            return false;
        };
        let (family, key, host) = (command.family, self.key(), &mut *self.host);
        // A conversion can fail, so if any guess at a code needs one, every guess must meet it.
        let some_guess_converts = command.reads == Reads::SecretValue
            && copy.as_ref().is_some_and(|copy| {
                let has_counter = args.len() > 2;
                let is_timed = copy.earliest() != Deadline::NEVER;
                !host.has_command(c"HDEL")
                    || (has_counter && (is_timed || !host.has_command(c"HSET")))
            });
        let (outcome, change) =
            command.run_on(&mut copy, args, clock, Reclaim::Names, &mut Discard);
        if some_guess_converts {
            return outcome.is_ok();
        }
        if change.gives_deadline() && !(terms.server_keeps_deadlines && family == Family::Hash) {
            return true;
        }
        let mut is_out_of_reach = false;
        change.steps(family, &copy.unwrap_or_default(), &mut |step, _| {
            let mut commands = commands_for(family, step).iter();
            // The server deletes a field that is given a deadline in the present millisecond.
            is_out_of_reach |= matches!(step, Step::Put(it) if it.millis() == Some(clock.now))
                || !commands.all(|it| host.has_command(it));
        });
        // The API cannot change a native set, so there is no way round a refusal.
        is_out_of_reach
            || (family == Family::Set
                && !change.is_empty()
                && convert::check_set_creatable(host, key).is_err())
    }

    fn clock(&self) -> Clock {
        let (mut clock, engine) = (self.host.command_clock(), self.host.engine());
        if !clock.replaying {
            let (family, key) = (self.call.command.family, self.call.words[0]);
            clock.default_seconds = engine.settings().defaults(family).seconds_for(key);
        }
        clock
    }

    /// Every argument is taken for a name, since a word too many only costs a little time.
    fn copy(&mut self, clock: Clock) -> Result<Option<Hash>, Error> {
        let (command, key, args) = (self.call.command, self.key(), &self.call.words[1..]);
        if self.holding() == Holding::Nothing {
            return Ok(None);
        }
        let host = &mut *self.host;
        copy::check_readable(host, command.family)?;
        let usage = host.usage(key);
        let mut copy = match command.reads {
            Reads::NamedFields | Reads::ReturnedValues => copy::named(host, key, args, Dropped),
            Reads::NamedValues | Reads::SecretValue => copy::named(host, key, args, Copied),
            Reads::FieldsInConditions => {
                self.copy_for(Conditions::of(command.request(args, clock)?)?)
            }
            Reads::RandomFields => self.copy_sample()?,
            Reads::Subtree => self.copy_subtree(),
            Reads::TimedNames if command.family == Family::Set || !host.may_have_deadlines(key) => {
                Hash::default()
            }
            Reads::AllNames | Reads::TimedNames | Reads::ScanPage | Reads::Listing { .. } => {
                copy::whole(host, key, Dropped)
            }
            Reads::AllFields => copy::whole(host, key, Copied),
        };
        // The commands that are older than deadlines mostly do not need them.
        let is_old = matches!(command.twin, Some(twin) if twin.found_on == FoundOn::AllServers);
        let needs_deadlines = match command.reads {
            Reads::RandomFields => false,
            Reads::NamedFields | Reads::ReturnedValues | Reads::AllNames => !is_old,
            Reads::NamedValues => command.writes(),
            _ => true,
        };
        if needs_deadlines {
            copy::add_deadlines(self.host, key, &mut copy)?;
        }
        // The questions that the copy took are no uses of the key.
        self.host.set_usage(key, usage);
        Ok(Some(copy).filter(|copy| !copy.is_empty()))
    }

    fn copy_for(&mut self, conditions: Conditions) -> Hash {
        let (key, host) = (self.key(), &mut *self.host);
        let values = match conditions.compare_values {
            true => Copied,
            false => Dropped,
        };
        if conditions.room.is_some_and(|room| host.len(key) > room) {
            return copy::whole(host, key, values);
        }
        let named = copy::named(host, key, &self.call.words[1..], values);
        match conditions.ask_for_any_field && named.is_empty() {
            true => copy::first(host, key, 1, values),
            false => named,
        }
    }

    fn copy_subtree(&mut self) -> Hash {
        let (key, host) = (self.key(), &mut *self.host);
        if let Some(leaf) = only_leaf(&self.call.words[1..]) {
            let copy = copy::named(host, key, &[&leaf.0], Copied);
            let mut is_enough = copy.fields().any(|leaf| !is_empty_container(leaf.value));
            // A new value also replaces any fields under the leaf, and only a walk can find those.
            if is_enough && self.call.command.grows {
                host.walk(key, &mut |name, _| {
                    is_enough &= !leaf.is_above(name);
                    is_enough
                });
            }
            if is_enough {
                return copy;
            }
        }
        copy::whole(host, key, Copied)
    }

    /// Enough names to draw from. For a small share of a large value, the server draws them.
    fn copy_sample(&mut self) -> Result<Hash, Error> {
        let (call, key, host) = (self.call, self.key(), &mut *self.host);
        call.check_syntax()?;
        let count = call.words.get(1).and_then(|count| parse::integer(count));
        let count = count.and_then(|count| usize::try_from(count).ok());
        if let Some(count) = count.filter(|&count| count < host.len(key) / 3) {
            let (mut sample, room) = (Hash::default(), room(host, key, 2 * count + 1));
            let command = match call.command.family {
                Family::Hash => c"HRANDFIELD",
                Family::Set => c"SRANDMEMBER",
            };
            let draws = format!("-{room}");
            // Twice the count in draws nearly always gives that many names.
            for _ in 0..=2 * count / room {
                let page = ask(
                    host,
                    Manner::Quiet,
                    command,
                    &[key.as_ref(), draws.as_bytes()],
                );
                for name in strings(&page.unwrap_or_default()) {
                    copy::put(&mut sample, name, b"");
                }
                if sample.len() >= count {
                    return Ok(sample);
                }
            }
        }
        Ok(copy::whole(host, key, Dropped))
    }

    /// The server's own commands take the step, so they also replicate and announce it.
    fn apply(&mut self, change: &Change, step: Step, words: &[&[u8]]) {
        let family = self.call.command.family;
        let width = 1 + usize::from(family == Family::Hash && matches!(step, Step::Put(_)));
        let names = Vec::from_iter(words.iter().copied().step_by(width));
        let time = match step {
            Step::Put(deadline) | Step::Retime(deadline) => deadline.millis(),
            Step::Remove => None,
        };
        let (time, count) = (time.map(|time| time.to_string()), names.len().to_string());
        for &command in commands_for(family, step) {
            let mut all = vec![self.call.words[0]];
            if command == c"HPEXPIREAT" || command == c"HPERSIST" {
                all.extend(time.iter().map(String::as_bytes));
                all.extend([b"FIELDS", count.as_bytes()]);
                all.extend(&names);
            } else {
                all.extend(words);
            }
            match ask(self.host, Manner::Replicated, command, &all) {
                Ok(_) => {}
                // No other command does anything to a missing key.
                Err(Failure::Refused)
                    if command != c"HSET" && self.holding() == Holding::Nothing => {}
                Err(Failure::Refused) if command == c"HSET" || command == c"HDEL" => {
                    self.write_unaided(change, command, words, &names)
                }
                Err(_) => self.host.report_failure(command),
            }
        }
    }

    /// Does the work of an `HSET` or `HDEL` that the server has refused to route.
    fn write_unaided(
        &mut self,
        change: &Change,
        command: &'static CStr,
        words: &[&[u8]],
        names: &[&[u8]],
    ) {
        let (is_put, key, host) = (command == c"HSET", self.key(), &mut *self.host);
        for (at, name) in names.iter().enumerate() {
            host.write_field(key, name, is_put.then(|| words[2 * at + 1]));
        }
        host.replicator().replicate(command, key.as_ref(), words);
        let event = change.events().next().filter(|_| is_put);
        let event = event.map_or(c"hdel", |event| event.name(Family::Hash));
        host.notify(EventClass::Hash, event, key, names);
        if host.holding(key) == Holding::Nothing {
            host.notify(EventClass::Generic, c"del", key, &[]);
        }
    }
}

/// Takes each value that a handler returns from the native hash, so that the copy needs none.
struct WithNativeValues<'s, 'r, H: Native>(&'s mut Running<'r, H>);

macro_rules! pass_on {
    ($($method:ident($($argument:ident: $type:ty)?)),*) => {
        $(fn $method(&mut self $(, $argument: $type)?) {
            self.0.reply.$method($($argument)?)
        })*
    };
}

impl<H: Native> Reply for WithNativeValues<'_, '_, H> {
    pass_on!(ok(), null(), integer(number: i64), float(number: LongDouble), bulk(bytes: &[u8]));
    pass_on!(array(length: usize), map(pairs: usize), set(length: usize));

    fn is_resp3(&self) -> bool {
        self.0.reply.is_resp3()
    }

    fn value(&mut self, field: Field) {
        let key = self.0.key();
        match field.name.read(|name| self.0.host.field(key, name)) {
            Some(value) => self.bulk((*value).as_ref()),
            None => self.null(),
        }
    }
}
