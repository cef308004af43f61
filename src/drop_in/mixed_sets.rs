//! Commands over several sets, any of which may be native.

use super::{Holding, Twin, holding};
use crate::convert::{self, native_set, write::in_batches};
use crate::host::ServerHost;
use crate::reply::ToClient;
use server_api::{Str, Touch};
use std::ffi::CStr;
use xhash_commands::{Command, Error, Family, Find, Handler, Keys, Member, Sets};
use xhash_engine::{EventClass, Host, Replicator, Xsets, clear_destination};
use xhash_slots::slot_of;
use xhash_store::Deadline;

/// `twin` is there for a call by the native name.
pub fn run(host: &mut ServerHost, command: &Command, twin: Option<&Twin>) -> Result<(), Error> {
    let (names, words) = (host.arguments.strings, host.arguments.bytes);
    let (Handler::OverSets(handler), true) = (command.handler, command.accepts(1 + words.len()))
    else {
        return Err(Error::arity(command.name));
    };
    let keys = &names[command.key_positions(words)];
    if command.keys == Keys::Counted {
        check_routing(host, keys)?;
    }
    let mut client = host.server.client();
    if let Some(twin) = twin {
        client = client.as_the_server_would();
        let meets_xset = keys
            .iter()
            .any(|key| holding(host, key, Family::Set) == Holding::Ours);
        // A server may still find keys after a bad count, and one cross-slot call breaks all later ones on Valkey 9.1.
        if !meets_xset && !keys.is_empty() && twin.forward(host, client) {
            return Ok(());
        }
    }
    let mut sets = MixedSets {
        xsets: Xsets::new(host, names),
        has_native_name: twin.is_some(),
    };
    handler(words, &mut sets, &mut ToClient(client))
}

/// Some servers route counted keys by the first, and track only that one for clients' caches. A read of
/// them all makes up for both.
fn check_routing(host: &mut ServerHost, keys: &[&Str]) -> Result<(), Error> {
    if keys.len() < 2 || host.server.lock().capabilities().asks_for_keys_safely {
        return Ok(());
    }
    let is_apart = |pair: &[&Str]| slot_of(pair[0].bytes()) != slot_of(pair[1].bytes());
    if host.server.is_cluster() && keys.windows(2).any(is_apart) {
        return Err(Error::fixed(
            "CROSSSLOT Keys in request don't hash to the same slot",
        ));
    }
    match host.server.call_strings(c"EXISTS", keys).is_none() && host.has_command(c"EXISTS") {
        true => Err(Error::fixed(
            "TRYAGAIN Multiple keys request during rehashing of slot",
        )),
        false => Ok(()),
    }
}

struct MixedSets<'x, 's, 'a> {
    xsets: Xsets<'x, ServerHost<'s, 'a>>,
    /// A new set is then native if it can be, and a native one is served on any key.
    has_native_name: bool,
}

impl<'s> MixedSets<'_, 's, '_> {
    fn name(&self, key: usize) -> &'s Str {
        self.xsets.host.arguments.strings[key]
    }

    fn is_covered(&self, key: usize) -> bool {
        let drop_in = &self.xsets.host.state().drop_in;
        drop_in.covers(self.name(key).bytes())
    }

    fn holding(&mut self, key: usize) -> Holding {
        let name = self.name(key);
        holding(self.xsets.host, name, Family::Set)
    }

    /// The key's name, if it holds a native set that this call may use.
    fn native(&mut self, key: usize) -> Option<&'s Str> {
        let may_be = self.has_native_name || self.is_covered(key);
        (may_be && self.holding(key) == Holding::Native).then(|| self.name(key))
    }

    /// Whether the key is a native set, or would become one by getting a member with no deadline.
    fn adds_natively(&mut self, key: usize) -> bool {
        self.native(key).is_some()
            || (self.has_native_name && self.holding(key) == Holding::Nothing)
    }

    /// On 6.x a call that the server replicates overtakes the command's other effects, so this does it.
    fn write(&mut self, command: &'static CStr, key: usize, members: &[&[u8]]) {
        let (name, host) = (self.name(key), &mut *self.xsets.host);
        native_set::write(host, command, name, members);
        host.replicator().replicate(command, name.bytes(), members);
    }
}

impl Sets for MixedSets<'_, '_, '_> {
    fn size(&mut self, key: usize) -> Result<usize, Error> {
        match self.native(key) {
            Some(name) => Ok(self
                .xsets
                .host
                .server
                .open_to_read(name, Touch::Yes)
                .native_len()),
            None => self.xsets.size(key),
        }
    }

    fn list(
        &mut self,
        key: usize,
        enough: usize,
        visit: &mut dyn FnMut(&[u8]),
    ) -> Result<(), Error> {
        match self.native(key) {
            Some(name) => native_set::each_member(self.xsets.host, name, enough, visit),
            None => self.xsets.list(key, enough, visit),
        }
    }

    fn search(&mut self, key: usize, ask: &mut dyn FnMut(Find)) -> Result<(), Error> {
        let Some(name) = self.native(key) else {
            return self.xsets.search(key, ask);
        };
        let mut outcome = Ok(());
        ask(&mut |member| {
            let found = native_set::contains(self.xsets.host, name, member);
            let found = found.map_err(|error| outcome = Err(error)).ok()?;
            found.then_some(Deadline::NEVER)
        });
        outcome
    }

    fn prepare_to_add(
        &mut self,
        key: usize,
        member: &[u8],
        deadline: Deadline,
    ) -> Result<(), Error> {
        let name = self.name(key);
        match (self.adds_natively(key), deadline) {
            (false, _) => self.xsets.prepare_to_add(key, member, deadline),
            (true, Deadline::NEVER) if self.native(key).is_some() => {
                native_set::need(self.xsets.host, c"SADD")
            }
            (true, Deadline::NEVER) => native_set::check_creatable(self.xsets.host, name),
            (true, _) if self.is_covered(key) => {
                convert::from_native(self.xsets.host, name, Family::Set).map(drop)
            }
            (true, _) => Err(Error::fixed(
                "ERR the member has a deadline, and the destination has no prefix of drop-in",
            )),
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
        native_set::need(self.xsets.host, c"SREM")?;
        self.write(c"SREM", key, &[member]);
        Ok(())
    }

    fn store(&mut self, key: usize, members: &[Member], event: &'static CStr) -> Result<(), Error> {
        if !self.has_native_name || members.is_empty() {
            return self.xsets.store(key, members, event);
        }
        let name = self.name(key);
        native_set::check_creatable(self.xsets.host, name)?;
        clear_destination(self.xsets.host, name, members)?;
        let members = members.iter().map(|member| [&member[..]]);
        in_batches(members, |members| self.write(c"SADD", key, members));
        self.xsets.host.notify(EventClass::Set, event, name, &[]);
        Ok(())
    }
}
