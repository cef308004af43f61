//! Has the server's own command answer, in bounded memory.
//!
//! The server buffers the reply of a called command whole, and applies the client's output limit only
//! afterwards. So a reply that may be large is asked for in pieces, or is not asked for at all.

use crate::copy;
use crate::keyspace::last_option;
use crate::native::{Failure, Holding, Manner, Native, ask, strings, touch};
use crate::running::Running;
use std::ffi::CStr;
use xhash_commands::{Clock, Command, Error, Family, Reads, Reclaim, Value, is_own_cursor, parse};
use xhash_store::Hash;

/// About the most that one call is asked to return.
pub(crate) const REPLY_BYTES: usize = 2 << 20;
/// What an element of a reply takes beside its bytes.
pub(crate) const ELEMENT_BYTES: usize = 128;

/// How many elements of a native value to ask for at once: at least one, and no more than are `wanted`.
/// It goes by the largest of that many, so the check costs no more than the call.
pub(crate) fn room<H: Native>(host: &mut H, key: &H::Name, wanted: usize) -> usize {
    let (mut room, mut measured) = (wanted.min(REPLY_BYTES / ELEMENT_BYTES), 0);
    host.walk(key, &mut |name, value| {
        room = room.min(REPLY_BYTES / (name.len() + value.len() + ELEMENT_BYTES));
        measured += 1;
        measured < room
    });
    room.max(1)
}

/// Whether one reply can hold all the elements of these native values.
pub(crate) fn fit_one_reply<H: Native>(host: &mut H, keys: &[&H::Name]) -> bool {
    let mut bytes = 0;
    keys.iter().all(|key| {
        bytes += host.len(key) * ELEMENT_BYTES;
        host.walk(key, &mut |name, value| {
            bytes += name.len() + value.len();
            bytes <= REPLY_BYTES
        });
        bytes <= REPLY_BYTES
    })
}

impl<'r, H: Native> Running<'r, H> {
    /// After [`Failure::Refused`] nothing has happened, and the call can be emulated.
    pub fn forward(&mut self) -> Result<(), Failure> {
        let reads = self.call.command.reads;
        match reads {
            Reads::Listing { names, values } => self.list(names, values),
            Reads::RandomFields if self.names.len() > 1 => self.draw(),
            Reads::ScanPage if self.is_native() => self.scan(),
            Reads::ReturnedValues if self.names.len() > 2 && !self.values_fit_one_reply() => {
                Err(Failure::Refused)
            }
            _ => self.pass_on(),
        }
    }

    fn twin(&self) -> Result<(Manner, &'r CStr), Failure> {
        let manner = match self.call.command.writes() {
            true => Manner::Replicated,
            false => Manner::Quiet,
        };
        Ok((manner, &self.call.twin.ok_or(Failure::Refused)?.c_name))
    }

    /// The server's command gets the call as it is, and the client its reply.
    pub fn pass_on(&mut self) -> Result<(), Failure> {
        let (manner, command) = self.twin()?;
        self.host.call(manner, command, self.names, self.reply)
    }

    pub fn ask_twin(&mut self, words: &[&[u8]]) -> Result<Vec<Value>, Failure> {
        let (manner, command) = self.twin()?;
        ask(self.host, manner, command, words)
    }

    fn values_fit_one_reply(&mut self) -> bool {
        let mut bytes = 0;
        self.call.words[1..].iter().all(|name| {
            let value = self.host.field(self.key(), name);
            bytes += value.map_or(0, |value| (*value).as_ref().len());
            bytes <= REPLY_BYTES
        })
    }

    /// Sends every field straight from the value.
    fn list(&mut self, names: bool, values: bool) -> Result<(), Failure> {
        let (key, is_served) = (
            self.key(),
            self.is_native() || self.holding() == Holding::Nothing,
        );
        touch(self.host, key, false);
        if !is_served {
            return Err(Error::WRONG_TYPE.into());
        }
        let mut left = self.host.len(key);
        if self.host.may_have_deadlines(key) {
            left = 0;
            self.host.walk(key, &mut |_, _| {
                left += 1;
                true
            });
        }
        match self.call.command.family {
            Family::Set => self.reply.set(left),
            Family::Hash if names && values => self.reply.map(left),
            Family::Hash => self.reply.array(left),
        }
        let mut send = |name: &[u8], value: &[u8]| {
            let parts = [names.then_some(name), values.then_some(value)];
            for part in parts.into_iter().flatten() {
                self.reply.bulk(part);
            }
        };
        if left > 0 {
            self.host.walk(key, &mut |name, value| {
                send(name, value);
                left -= 1;
                left > 0
            });
        }
        // Should the two walks ever differ, the reply must still have the length that it was given.
        (0..left).for_each(|_| send(b"", b""));
        Ok(())
    }

    /// `HRANDFIELD`, `SRANDMEMBER` or `SPOP`, with a count.
    fn draw(&mut self) -> Result<(), Failure> {
        let (call, key) = (self.call, self.key());
        let count = parse::integer(call.words[1]).unwrap_or(0);
        let (len, width) = (self.host.len(key), call.words.len() - 1);
        let total = usize::try_from(count).map_or(count.unsigned_abs() as usize, |it| it.min(len));
        let room = room(self.host, key, total);
        let is_split = total > room && len > 0;
        if is_split {
            call.check_syntax()?;
            if count > 0 && !call.command.writes() {
                // The pieces would not be distinct.
                return Err(Failure::Refused);
            }
        }
        let piece = |this: &mut Self, left: usize| {
            let size = (count.signum() * left.min(room) as i64).to_string();
            let mut words = call.words.to_vec();
            if is_split {
                words[1] = size.as_bytes();
            }
            this.ask_twin(&words)
        };
        let mut page = piece(self, total)?;
        let mut left = match strings(&page).len() / width {
            1.. if is_split => total,
            all => all,
        };
        let are_pairs = width == 2 && self.reply.is_resp3();
        match call.command.replies_with_set {
            true => self.reply.set(left),
            false if are_pairs => self.reply.array(left),
            false => self.reply.array(left * width),
        }
        while left > 0 {
            let mut words = strings(&page);
            // A later piece can hardly fail, but the reply must have the length that it was given.
            words.resize(words.len().max(width), b"");
            for element in words.chunks_exact(width).take(left) {
                if are_pairs {
                    self.reply.array(2);
                }
                element.iter().for_each(|word| self.reply.bulk(word));
                left -= 1;
            }
            if left > 0 {
                page = piece(self, left).unwrap_or_default();
            }
        }
        Ok(())
    }

    /// One step of `HSCAN` or `SSCAN` on a native value, with the options that the server may lack.
    fn scan(&mut self) -> Result<(), Failure> {
        let (call, key) = (self.call, self.key());
        let mut words = vec![call.words[0], call.words[1], b"COUNT", b"10"];
        // The key has become native in the middle of a scan, whose cursor would make the server skip fields.
        if is_own_cursor(words[1]) {
            words[1] = b"0";
        }
        let is_hash = call.command.family == Family::Hash;
        let (mut options, mut no_values, mut with_pttl) = (call.words[2..].iter(), false, false);
        while let Some(option) = options.next() {
            if is_hash && parse::is(option, "NOVALUES") {
                no_values = true;
            } else if is_hash && parse::is(option, "WITHPTTL") {
                with_pttl = true;
            } else {
                words.push(option);
                words.extend(options.next());
            }
        }
        if no_values && with_pttl {
            call.check_syntax()?;
        }
        let count;
        if let Some(at) = last_option(&words[1..], "COUNT")
            && let Some(wanted @ 1..) = parse::integer(words[1 + at])
        {
            count = room(self.host, key, wanted as usize).to_string();
            words[1 + at] = count.as_bytes();
        }
        let page = self.ask_twin(&words)?;
        let [_, Value::Bulk(cursor), found @ ..] = &page[..] else {
            return Err(Failure::Refused);
        };
        let (found, mut timed) = (strings(found), Hash::default());
        if with_pttl {
            for pair in found.chunks_exact(2) {
                copy::put(&mut timed, pair[0], pair[1]);
            }
            copy::add_deadlines(self.host, key, &mut timed)?;
        }
        self.reply.array(2);
        self.reply.bulk(cursor);
        if with_pttl {
            let list = Command::named(b"xhgetall").expect("it is in the table");
            let (timed, clock) = (&mut Some(timed), Clock::at(self.host.command_time()));
            (list.run_on(timed, &[b"WITHPTTL"], clock, Reclaim::Names, self.reply)).0?;
        } else {
            let words = found.iter().step_by(1 + usize::from(no_values));
            self.reply.array(words.len());
            words.for_each(|word| self.reply.bulk(word));
        }
        Ok(())
    }
}
