//! The commands that the filter looks for, by name.

use super::original_names::was_built_with;
use crate::state::state;
use server_api::{Literal, Server};
use std::ffi::{CStr, CString};
use std::sync::OnceLock;
use xhash_commands::{COMMANDS, Dialect};
use xhash_drop_in::{Presence, Twin};

/// A hash or set command of the newest servers.
pub struct NativeName {
    pub twin: Twin,
    /// Its position in the table.
    pub row: usize,
    /// Such as `xhash.hset`.
    pub registered_name: String,
    /// The native name, in the form that the API takes.
    pub word: &'static Literal,
    /// The same for the registered name.
    pub new_word: &'static Literal,
}

/// One of the three commands that `SORT` and `SORT_RO` are rewritten to.
#[derive(Clone, Copy, PartialEq)]
pub struct Sort {
    pub name: &'static str,
    pub command: &'static CStr,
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

/// The commands that `key-ttl-follows` rewrites, each with its new name.
pub const EXPIRE_NAMES: [(&CStr, &str); 4] = [
    (c"expire", "xhash.expire"),
    (c"pexpire", "xhash.pexpire"),
    (c"expireat", "xhash.expireat"),
    (c"pexpireat", "xhash.pexpireat"),
];

/// What a command is to the filter.
#[derive(Clone, Copy)]
pub enum Role {
    Twin(&'static NativeName),
    Type,
    Scan,
    ClusterScan,
    Sort(&'static Sort),
    Multi,
    Exec,
    Discard,
    /// `RENAME` or `MOVE`, with the position of the name that the key gets.
    Rename(usize),
    Acl,
}

const OTHER_ROLES: [(&str, Role); 13] = [
    ("type", Role::Type),
    ("scan", Role::Scan),
    ("clusterscan", Role::ClusterScan),
    ("sort", Role::Sort(&SORT)),
    ("sort_ro", Role::Sort(&SORT_RO)),
    ("multi", Role::Multi),
    ("exec", Role::Exec),
    ("discard", Role::Discard),
    ("reset", Role::Discard),
    ("rename", Role::Rename(2)),
    ("renamenx", Role::Rename(2)),
    ("move", Role::Rename(1)),
    ("acl", Role::Acl),
];

type Packed = ([u64; 2], usize);

struct Names {
    twins: &'static [NativeName],
    /// For each first letter, a bit for each length that a name has.
    lengths: [u16; 32],
    /// A hash table by [`packed`] name, in which a name that finds its place taken has the next.
    roles: [Option<(Packed, Role)>; 256],
}

/// What is known of the server cannot change, so this is filled once and needs no lock.
static NAMES: OnceLock<Names> = OnceLock::new();

/// A name in lower case, as its length and two ends that cover it. A loop over its bytes would take four
/// times as long.
#[inline]
fn packed(name: &[u8]) -> Packed {
    fn ends<const N: usize>(name: &[u8]) -> Option<[u64; 2]> {
        let widen = |bytes: &[u8; N]| {
            let mut word = [0; 8];
            word[..N].copy_from_slice(bytes);
            let word = u64::from_le_bytes(word);
            // Of the bytes that lack this bit, only a capital becomes a small letter by getting it.
            word | 0x2020_2020_2020_2020
        };
        Some([widen(name.first_chunk()?), widen(name.last_chunk()?)])
    }
    let ends = (ends::<8>(name).or_else(|| ends::<4>(name))).or_else(|| ends::<2>(name));
    (ends.unwrap_or_default(), name.len())
}

#[inline]
fn place_of(([start, end], _): Packed) -> u8 {
    ((start ^ end.rotate_left(20)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8
}

/// The load calls this before any placeholder takes a native name.
pub fn find_names(server: &mut Server) {
    let (lock, mut lacking) = (server.lock(), Vec::new());
    let mut has = |server: &mut Server, name: &'static str| {
        let is_present = CString::new(name).is_ok_and(|name| server.has_command(&name));
        lacking.extend((!is_present).then_some(name));
        is_present
    };
    let mut roles = Vec::from(OTHER_ROLES);
    roles.retain(|&(name, _)| has(server, name));
    let dialect = match lock.capabilities().is_valkey {
        true => Dialect::Valkey,
        false => Dialect::Redis,
    };
    let twins = COMMANDS.iter().enumerate().filter_map(|(row, command)| {
        let mut twin = Twin::of(command, dialect)?;
        let name = twin.command.name;
        if !has(server, name) {
            let is_renamed = twin.is_on_all_servers || was_built_with(server, command.family, name);
            twin.presence = match is_renamed {
                true => Presence::Renamed,
                false => Presence::Lacking,
            };
        }
        let registered_name = format!("xhash.{name}");
        Some(NativeName {
            twin,
            row,
            word: Literal::new(lock, name.as_bytes()),
            new_word: Literal::new(lock, registered_name.as_bytes()),
            registered_name,
        })
    });
    let twins = &*Vec::from_iter(twins).leak();
    let (drop_in, lacks) = (&state(lock).drop_in, |name| lacking.contains(&name));
    drop_in.is_multi_renamed.set(lacks("multi"));
    (drop_in.is_rename_hidden)
        .set(!lock.capabilities().has_safe_key_events && (lacks("rename") || lacks("renamenx")));
    state(lock).server.lacking.replace(lacking);

    for name in twins {
        roles.push((name.twin.command.name, Role::Twin(name)));
    }
    let (mut lengths, mut table) = ([0; 32], [None; 256]);
    for (name, role) in roles {
        lengths[usize::from(name.as_bytes()[0]) % 32] |= 1 << name.len();
        let name = packed(name.as_bytes());
        let mut place = place_of(name);
        while table[usize::from(place)].is_some() {
            place = place.wrapping_add(1);
        }
        table[usize::from(place)] = Some((name, role));
    }
    NAMES.get_or_init(|| Names {
        twins,
        lengths,
        roles: table,
    });
}

pub fn twins() -> &'static [NativeName] {
    NAMES.get().map_or(&[], |names| names.twins)
}

/// Every command of the server pays for this, so most must leave at the first test.
#[inline]
pub fn role_of(name: &[u8]) -> Option<Role> {
    let (names, first) = (NAMES.get()?, name.first()?);
    if name.len() >= 16 || names.lengths[usize::from(*first) % 32] >> name.len() & 1 == 0 {
        return None;
    }
    let name = packed(name);
    let mut place = place_of(name);
    loop {
        match names.roles[usize::from(place)]? {
            (known, role) if known == name => return Some(role),
            _ => place = place.wrapping_add(1),
        }
    }
}
