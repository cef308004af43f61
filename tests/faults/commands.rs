//! Calls of every command. Each acts on the field `n`, which holds 10 if it is there.

use std::collections::BTreeSet;
use xhash_commands::COMMANDS;
use xhash_testkit::{Client, HASH_SIZES};

pub const READS: &[&str] = &[
    "XHGET <key> n",
    "XHMGET <key> n",
    "XHEXISTS <key> n",
    "XHSTRLEN <key> n",
    "XHLEN <key>",
    "XHKEYS <key>",
    "XHVALS <key>",
    "XHGETALL <key>",
    "XHRANDFIELD <key> 1000",
    "XHSCAN <key> 0 COUNT 100000",
    "XHTTL <key> FIELDS 1 n",
    "XHPTTL <key> FIELDS 1 n",
    "XHEXPIRETIME <key> FIELDS 1 n",
    "XHPEXPIRETIME <key> FIELDS 1 n",
    "XHOBJGET <key> n",
];

/// Writes that change the value and keep the deadline.
pub const KEEPING: &[&str] = &[
    "XHINCRBY <key> n 1",
    "XHINCRBYFLOAT <key> n 0.1",
    "XHINCREX <key> n",
    "XHINCREX <key> n BYFLOAT 0.1",
    "XHSETEX <key> KEEPTTL FIELDS 1 n 7",
    "XHSETEX <key> IFNE 7 KEEPTTL FIELDS 1 n 7",
    "XHOBJSET <key> n 7 KEEPTTL",
];

/// The other writes that can make a field.
const SETTING: &[&str] = &[
    "XHSET <key> n 7",
    "XHMSET <key> n 7",
    "XHSETNX <key> n 7",
    "XHSETEX <key> EX 9000 FIELDS 1 n 7",
    "XHSETEX <key> FNX PX 9000000 FIELDS 1 n 7",
    "XHSETEX <key> FXX FIELDS 1 n 7",
    "XHSETEX <key> IFEQ 10 EX 9000 FIELDS 1 n 7",
    "XHSETEX <key> MAXFIELDS 2 EVICT EX 9000 FIELDS 2 n 7 newcomer 7",
    "XHINCREX <key> n EX 9000 ENX",
    "XHOBJSET <key> n '{\"a\":[1,2]}' EX 9000",
];

pub const RETIMING: &[&str] = &[
    "XHEXPIRE <key> 9000 FIELDS 1 n",
    "XHPEXPIRE <key> 9000000 XX FIELDS 1 n",
    "XHEXPIREAT <key> 9000000000 GT FIELDS 1 n",
    "XHPEXPIREAT <key> 9000000000001 FIELDS 1 n",
    "XHPERSIST <key> FIELDS 1 n",
    "XHGETEX <key> EX 9000 FIELDS 1 n",
    "XHGETEX <key> PERSIST FIELDS 1 n",
    "XHOBJEXPIRE <key> n EX 9000",
    "XHOBJEXPIRE <key> n PERSIST",
];

pub const DELETING: &[&str] = &[
    "XHDEL <key> n",
    "XHGETDEL <key> FIELDS 1 n",
    "XHDELEX <key> n IFEQ 10",
    "XHEXPIRE <key> 0 FIELDS 1 n",
    "XHOBJDEL <key> n",
];

pub fn growing() -> Vec<&'static str> {
    [KEEPING, SETTING].concat()
}

pub fn writes() -> Vec<&'static str> {
    [KEEPING, SETTING, RETIMING, DELETING].concat()
}

pub fn all() -> Vec<&'static str> {
    [READS, &writes()].concat()
}

pub fn name_of(call: &str) -> String {
    call.split(' ').next().expect("a name").to_lowercase()
}

/// One call on a key of its own.
pub struct Case {
    pub key: String,
    pub command: String,
    /// How many lasting fields stand beside `n`.
    pub others: usize,
}

/// Each call on a hash with only `n`, a one-page hash and a many-page hash.
pub fn cases(calls: &[&str]) -> Vec<Case> {
    let sizes = [0, HASH_SIZES[0], HASH_SIZES[1]];
    let of_call = |(number, call): (usize, &&str)| {
        sizes.map(|others| {
            let key = format!("{}:{number}:{others}", name_of(call));
            let command = call.replace("<key>", &key);
            Case {
                key,
                command,
                others,
            }
        })
    };
    calls.iter().enumerate().flat_map(of_call).collect()
}

impl Case {
    /// The command that sets `n` to 10 with a time such as `PX 1`.
    pub fn set_n(&self, time: &str) -> String {
        format!("XHSETEX {} {time} FIELDS 1 n 10", self.key)
    }

    /// Another call, on this case's key.
    pub fn call(&self, call: &str) -> String {
        call.replace("<key>", &self.key)
    }
}

/// Makes the hash of each case.
pub fn plant(client: &mut Client, cases: &[Case], time_of_n: &str) {
    let others = cases.iter().filter(|case| case.others > 0).map(|case| {
        let pairs = (0..case.others).map(|number| format!(" f{number} v"));
        format!("XHSET {}{}", case.key, pairs.collect::<String>())
    });
    client.load(others);
    client.load(cases.iter().map(|case| case.set_n(time_of_n)));
}

pub fn commands(cases: &[Case]) -> impl Iterator<Item = &String> {
    cases.iter().map(|case| &case.command)
}

#[test]
fn the_calls_cover_every_command() {
    for (calls, is_write) in [(READS.to_vec(), false), (writes(), true)] {
        let called: BTreeSet<_> = calls.into_iter().map(name_of).collect();
        let table = COMMANDS.iter().filter(|row| row.writes() == is_write);
        assert_eq!(called, table.map(|row| row.name.to_owned()).collect());
    }
}
