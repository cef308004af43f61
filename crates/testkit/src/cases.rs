//! Running example calls, each on hashes of its own.

use crate::{Client, HASH_SIZES, calls::name_of};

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

/// The command of each case.
pub fn commands(cases: &[Case]) -> impl Iterator<Item = &String> {
    cases.iter().map(|case| &case.command)
}
