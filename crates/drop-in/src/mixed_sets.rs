//! Commands over several sets, any of which may be native.

use crate::convert::{self, check_set_creatable, in_batches, need_for_set};
use crate::copy::{self, Values};
use crate::forward::fit_one_reply;
use crate::native::{Failure, Holding, Native, strings, touch};
use crate::route::Call;
use crate::running::Running;
use crate::twin::Presence;
use std::ffi::CStr;
use xhash_commands::{Error, Family, Find, Handler, Keys, Member, Sets};
use xhash_engine::{EventClass, Holds, Replicator, Touch, Xsets, clear_destination};
use xhash_store::{Deadline, Set};

impl<H: Native> Running<'_, H> {
    pub fn serve_over_sets(&mut self) -> Result<(), Error> {
        match self.forward_over_sets() {
            Ok(()) => return Ok(()),
            Err(Failure::Error(error)) => return Err(error),
            Err(Failure::Refused) => {}
        }
        let (call, names) = (self.call, self.names);
        let Handler::OverSets(handler) = call.command.handler else {
            unreachable!("only a command over sets has several keys");
        };
        let xsets = Xsets::new(self.host, names);
        handler(
            call.words,
            &mut MixedSets { xsets, names, call },
            self.reply,
        )
    }

    /// Has the server answer a native name, unless a key is an xset or the reply may be large.
    fn forward_over_sets(&mut self) -> Result<(), Failure> {
        let (call, host) = (self.call, &mut *self.host);
        let keys = &self.names[call.command.key_positions(call.words)];
        let is_present = call.twin.is_some_and(|it| it.presence == Presence::Present);
        let is_xset = |key: &&H::Name| host.holding(key) == Holding::Ours(Family::Set);
        // A server may still find keys after a bad count, and one cross-slot call breaks all later ones on Valkey 9.1.
        if !call.has_native_name() || !is_present || keys.is_empty() || keys.iter().any(is_xset) {
            return Err(Failure::Refused);
        } else if !call.command.replies_with_set {
            return self.pass_on();
        }
        let smallest = keys.iter().copied().min_by_key(|key| host.len(key));
        let sources = match call.command.name {
            "sinter" => smallest.as_slice(),
            "sdiff" => &keys[..1],
            _ => keys,
        };
        if !fit_one_reply(host, sources) {
            return Err(Failure::Refused);
        }
        let found = self.ask_twin(call.words)?;
        self.reply.set(found.len() - 1);
        strings(&found).iter().for_each(|it| self.reply.bulk(it));
        Ok(())
    }
}

struct MixedSets<'x, H: Native> {
    xsets: Xsets<'x, H>,
    names: &'x [&'x H::Name],
    /// Under its native name, it makes a new set native if it can, and serves a native one on any key.
    call: Call<'x>,
}

impl<'x, H: Native> MixedSets<'x, H> {
    fn is_covered(&self, key: usize) -> bool {
        let engine = self.xsets.host.engine();
        engine.settings().covers(Family::Set, self.call.words[key])
    }

    /// The key's name, if it holds a native set that this call may use.
    fn native(&mut self, key: usize) -> Option<&'x H::Name> {
        let may_be = self.call.has_native_name() || self.is_covered(key);
        (may_be && self.xsets.host.holding(self.names[key]) == Holding::Native(Family::Set))
            .then_some(self.names[key])
    }

    /// Whether the key is a native set, or would become one by getting a member with no deadline.
    fn adds_natively(&mut self, key: usize) -> bool {
        self.native(key).is_some()
            || (self.call.has_native_name()
                && self.xsets.host.holding(self.names[key]) == Holding::Nothing)
    }

    /// On 6.x a call that the server replicates overtakes the command's other effects, so this does it.
    fn write(&mut self, command: &'static CStr, key: usize, members: &[&[u8]]) {
        let (host, name) = (&mut *self.xsets.host, self.names[key]);
        convert::write(host, command, name, members);
        host.replicator().replicate(command, name.as_ref(), members);
    }
}

impl<H: Native> Sets for MixedSets<'_, H> {
    fn size(&mut self, key: usize) -> Result<usize, Error> {
        let (name, is_native) = (self.names[key], self.native(key).is_some());
        let is_moved = self.call.command.keys == Keys::FirstTwo;
        if !is_native && !is_moved {
            return self.xsets.size(key);
        }
        let host = &mut *self.xsets.host;
        touch(host, name, is_moved);
        match is_native {
            true => copy::check_readable(host, Family::Set).map(|()| host.len(name)),
            false => Holds::<Set>::read(host, name, Touch::No, |found| {
                Ok(found?.map_or(0, |set| set.0.len()))
            }),
        }
    }

    fn list(
        &mut self,
        key: usize,
        mut enough: usize,
        visit: &mut dyn FnMut(&[u8], Deadline),
    ) -> Result<(), Error> {
        let Some(name) = self.native(key) else {
            return self.xsets.list(key, enough, visit);
        };
        self.xsets.host.walk(name, &mut |member, _| {
            visit(member, Deadline::NEVER);
            enough = enough.saturating_sub(1);
            enough > 0
        });
        Ok(())
    }

    fn search(&mut self, key: usize, ask: &mut dyn FnMut(Find)) -> Result<(), Error> {
        let Some(name) = self.native(key) else {
            return self.xsets.search(key, ask);
        };
        let (host, mut whole) = (&mut *self.xsets.host, None);
        let usage = host.usage(name);
        ask(&mut |member| {
            let found = copy::has_member(host, name, member).unwrap_or_else(|_| {
                let whole = whole.get_or_insert_with(|| copy::whole(host, name, Values::Dropped));
                whole.get(member).is_some()
            });
            found.then_some(Deadline::NEVER)
        });
        host.set_usage(name, usage);
        Ok(())
    }

    fn prepare_to_add(
        &mut self,
        key: usize,
        member: &[u8],
        deadline: Deadline,
    ) -> Result<(), Error> {
        let (name, is_native) = (self.names[key], self.native(key).is_some());
        match (self.adds_natively(key), deadline) {
            (false, _) => self.xsets.prepare_to_add(key, member, deadline),
            (true, Deadline::NEVER) if is_native => need_for_set(self.xsets.host, c"SADD"),
            (true, Deadline::NEVER) => check_set_creatable(self.xsets.host, name),
            (true, _) if !self.is_covered(key) => Err(Error::fixed(
                "ERR the member has a deadline, and the destination has no prefix of drop-in",
            )),
            (true, _) if is_native => convert::for_write(self.xsets.host, name, Family::Set),
            (true, _) => Ok(()),
        }
    }

    fn add(&mut self, key: usize, member: &[u8], deadline: Deadline) -> Result<(), Error> {
        if deadline != Deadline::NEVER || !self.adds_natively(key) {
            return self.xsets.add(key, member, deadline);
        }
        self.write(c"SADD", key, &[member]);
        Ok(())
    }

    fn remove(&mut self, key: usize, member: &[u8]) -> Result<(), Error> {
        if self.native(key).is_none() {
            return self.xsets.remove(key, member);
        }
        need_for_set(self.xsets.host, c"SREM")?;
        self.write(c"SREM", key, &[member]);
        Ok(())
    }

    fn store(
        &mut self,
        key: usize,
        members: &[(Member, Deadline)],
        event: &'static CStr,
    ) -> Result<(), Error> {
        let has_deadlines = members.iter().any(|member| member.1 != Deadline::NEVER);
        if self.call.has_native_name() && has_deadlines && !self.is_covered(key) {
            // No native name could read an xset there.
            return Err(Error::fixed(
                "ERR the result has deadlines, and the destination has no prefix of drop-in",
            ));
        } else if !self.call.has_native_name() || has_deadlines || members.is_empty() {
            return self.xsets.store(key, members, event);
        }
        let name = self.names[key];
        check_set_creatable(self.xsets.host, name)?;
        clear_destination(self.xsets.host, name, members)?;
        let members = members.iter().map(|(member, _)| [&member[..]]);
        in_batches(members, |members| self.write(c"SADD", key, members));
        self.xsets.host.notify(EventClass::Set, event, name, &[]);
        Ok(())
    }
}
