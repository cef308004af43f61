//! `SORT` and `SORT_RO`, whose `BY` and `GET` see the live fields of an xhash under `drop-in`, and which
//! sort the live members of an xset.
//!
//! The server's own command checks each call and lists the elements, and sorts them too unless a weight
//! may be in an xhash. Only the rest is done here.

mod lookup;
mod native;
mod number;
mod order;
mod pattern;
mod request;
mod rewrite;
mod store;

pub use rewrite::rewrite;

use super::{Holding, acl, holding};
use crate::data_type::Xhash;
use crate::host::ServerHost;
use lookup::Lookup;
use native::Native;
use pattern::Pattern;
use request::Request;
use server_api::{DataType, Lock, OwnedStr, Rights};
use std::ffi::CStr;
use store::Destination;
use xhash_commands::{Error, Family, Sets};
use xhash_engine::Xsets;

/// One of the three commands that calls are rewritten to.
#[derive(Clone, Copy, PartialEq)]
pub struct Sort {
    /// Of the native command.
    pub name: &'static str,
    command: &'static CStr,
    pub registered_name: &'static str,
}

/// `XHASH.SORT key [option ...]`.
pub const SORT: Sort = Sort {
    name: "sort",
    command: c"SORT",
    registered_name: "xhash.sort",
};

/// `XHASH.SORT_STORE key destination [option ...]`, for a `SORT` that has `STORE`. The server must know
/// a command's keys, and can be told only of fixed positions.
pub const SORT_STORE: Sort = Sort {
    registered_name: "xhash.sort_store",
    ..SORT
};

/// `XHASH.SORT_RO key [option ...]`.
pub const SORT_RO: Sort = Sort {
    name: "sort_ro",
    command: c"SORT_RO",
    registered_name: "xhash.sort_ro",
};

/// False on the first releases of 7.0. They have ACL rules for patterns, but give a module no way to
/// apply them.
pub fn is_possible(lock: Lock) -> bool {
    let can = lock.capabilities();
    can.calls_as_user || !can.checks_acl
}

impl Sort {
    pub fn run(self, host: &mut ServerHost) -> Result<(), Error> {
        let keyword = OwnedStr::new(b"STORE");
        let strings = match (self == SORT_STORE, host.arguments.strings) {
            (true, [key, rest @ ..]) if !rest.is_empty() => [&[*key, &keyword], rest].concat(),
            (false, all @ [_, ..]) => all.to_vec(),
            _ => return Err(Error::arity(self.registered_name)),
        };
        let words: Vec<_> = strings.iter().map(|word| word.bytes()).collect();
        let mut native = Native {
            command: self.command,
            words: &words,
            rights: Rights::All,
            has_xset: false,
        };
        // A primary replicates `SORT` itself only when that has seen no xhash.
        if host.server.is_replaying() {
            return native.forward(host);
        }
        self.check_setup(host)?;
        acl::check_call(host, self.name, &strings)?;
        native.rights = host.server.rights_of_caller();

        // A `STORE` among the options names a key that the server has not checked.
        if request::store_count(&words) > usize::from(self == SORT_STORE) {
            // `SORT_RO` refuses it too, unless it finds an earlier mistake.
            return match self == SORT_RO {
                true => native.forward(host),
                false => Err(Error::SYNTAX),
            };
        }
        let source = host.peek(strings[0]);
        let (is_sortable, is_set) = (source.is_sortable(), source.is_set());
        drop(source);
        let Some(request) = Request::parse(&words) else {
            // Errors are the server's to give.
            return native.forward(host);
        };
        let is_covered = host.state().drop_in.covers(words[0]);
        if is_covered && holding(host, strings[0], Family::Set) == Holding::Ours {
            native.has_xset = true;
            return serve(host, native, request, true);
        }
        if !is_sortable || can_be_forwarded(host, &request) {
            let destination = request.store.map(OwnedStr::new);
            match native.forward(host) {
                Err(error) if native.is_unroutable(host, &error, destination.as_deref()) => {}
                outcome => return outcome,
            }
        }
        match is_sortable {
            true => serve(host, native, request, is_set),
            false => serve_nothing(host, native, &request),
        }
    }

    /// A pattern can read any key, so the new name must be no way round what bars the native one.
    fn check_setup(self, host: &ServerHost) -> Result<(), Error> {
        let drop_in = &host.state().drop_in;
        let condition = if drop_in.coverage.borrow().drop_in.is_empty() {
            "while drop-in is set".into()
        } else if drop_in.lacks(self.name.as_bytes()) {
            format!("where the server has {}", self.name.to_uppercase())
        } else if !is_possible(host.server.lock()) {
            "on later releases of Redis 7.0".into()
        } else {
            return Ok(());
        };
        let name = self.registered_name.to_uppercase();
        Err(Error::new(format!("ERR {name} works only {condition}")))
    }
}

fn may_meet_xhash(host: &ServerHost, pattern: Pattern) -> bool {
    Xhash::handle().has_had_values()
        && pattern.may_name_field(&host.state().drop_in.coverage.borrow().drop_in)
}

fn can_be_forwarded(host: &ServerHost, request: &Request) -> bool {
    // The server buffers a forwarded reply whole, and `GET` can make it far larger than the data. Nor
    // does a forwarded call know that it is in a script, which matters if it is unsorted.
    let is_plain = matches!(request.gets[..], [Pattern::Element]) && !request.is_unsorted;
    let mut patterns = (request.gets.iter().copied()).chain(request.by.map(Pattern::parse));
    (is_plain || request.store.is_some()) && !patterns.any(|pattern| may_meet_xhash(host, pattern))
}

/// For a key that has no elements.
fn serve_nothing(host: &mut ServerHost, native: Native, request: &Request) -> Result<(), Error> {
    if !super::is_missing(host) {
        return Err(Error::WRONG_TYPE);
    }
    match request.store {
        Some(name) => {
            Destination::new(host, name)?.store(host, native, &[])?;
            host.server.client().integer(0);
        }
        None => host.server.client().array(0),
    }
    Ok(())
}

fn serve(
    host: &mut ServerHost,
    native: Native,
    mut request: Request,
    is_set: bool,
) -> Result<(), Error> {
    native.check(host)?;
    let destination = request.store.map(|name| Destination::new(host, name));
    let destination = destination.transpose()?;
    // A set has no order of its own, so the server gives it one where the result has to be repeatable.
    if request.is_unsorted && is_set && (destination.is_some() || host.server.is_in_script()) {
        (request.is_unsorted, request.is_alpha, request.by) = (false, true, None);
    }
    // Only for `STORE` does the server compare texts as bytes, whatever its locale.
    let is_sorted_here = !request.is_unsorted
        && (native.has_xset
            || (request.is_alpha && destination.is_some())
            || (request.by).is_some_and(|by| may_meet_xhash(host, Pattern::parse(by))));
    let (listed, mut members);
    let mut elements: Vec<_> = if native.has_xset {
        members = Vec::new();
        let key = host.arguments.strings;
        Xsets::new(host, key).list(0, usize::MAX, &mut |member| members.push(member.to_vec()))?;
        let members = members.iter().map(Vec::as_slice);
        match request.is_unsorted {
            true => request.select(members).collect(),
            false => members.collect(),
        }
    } else {
        listed = match is_sorted_here {
            true => native.elements(host)?,
            false => native.sorted(host, &request)?,
        };
        (0..).map_while(|at| listed.element(at)?.bytes()).collect()
    };
    let lookup = Lookup::new(host);
    if is_sorted_here {
        elements = order::sorted(host, &lookup, &request, &elements)?;
    }

    let (client, count) = (host.server.client(), elements.len() * request.gets.len());
    let values = (elements.iter())
        .flat_map(|element| request.gets.iter().map(move |&get| (get, element)))
        .map(|(get, element)| lookup.value(host, get, element));
    if let Some(destination) = destination {
        let or_empty = |value: Option<_>| value.unwrap_or_else(|| OwnedStr::new(b""));
        let values: Vec<_> = values.map(or_empty).collect();
        destination.store(host, native, &values)?;
        client.integer(count as i64);
    } else {
        client.array(count);
        values.for_each(|value| match value {
            Some(value) => client.bulk(value.bytes()),
            None => client.null(),
        });
    }
    Ok(())
}
