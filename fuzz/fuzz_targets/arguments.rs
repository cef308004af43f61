//! Any arguments get one whole reply or one error that changes nothing, and the effects of a write
//! give a replica the same hash.
//!
//! The input is a script: one command a line, without its key, and with spaces between the words.

#![no_main]

use xhash_commands::{Clock, Command, Reclaim, Value, parse};
use xhash_store::Hash;

/// The words of each effect.
type Effects = Vec<Vec<Vec<u8>>>;

fn run(hash: &mut Hash, command: &Command, args: &[&[u8]], clock: Clock) -> Effects {
    let (mut stored, mut reply) = (Some(std::mem::take(hash)).filter(|hash| !hash.is_empty()), Vec::new());
    let (outcome, change) = command.run_on(&mut stored, args, clock, Reclaim::NamesAndValues, &mut reply);
    match outcome {
        Ok(()) => {
            assert!(is_one_reply(&reply), "{reply:?}");
            assert!(command.writes() || change.is_empty());
        }
        Err(error) => {
            assert!(!clock.replaying && reply.is_empty() && change.is_empty());
            assert!(!error.text().iter().any(|byte| b"\0\r\n".contains(byte)));
        }
    }
    *hash = stored.unwrap_or_default();
    let mut effects = Effects::new();
    change.encode(xhash_commands::Family::Hash, hash, &mut |name, args| {
        let words = [&[name.to_bytes()], args].concat();
        effects.push(words.into_iter().map(<[u8]>::to_vec).collect());
    });
    effects
}

fn is_one_reply(reply: &[Value]) -> bool {
    let missing = reply.iter().try_fold(1usize, |missing, value| match value {
        Value::Array(length) => Some(missing.checked_sub(1)? + length),
        _ => missing.checked_sub(1),
    });
    missing == Some(0)
}

/// A valid count of repeats can ask for millions of fields, which only slows the search.
fn asks_for_many(command: &Command, args: &[&[u8]]) -> bool {
    let count = args.first().and_then(|count| parse::integer(count));
    command.name == "xhrandfield" && matches!(count, Some(-10_000_000..-100))
}

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    let (mut primary, mut replica) = (Hash::default(), Hash::default());
    for (line, now) in script.split(|&byte| byte == b'\n').zip(1000..) {
        let words: Vec<_> = line.split(|&byte| byte == b' ').collect();
        let Some(command) = Command::named(words[0]).filter(|it| !asks_for_many(it, &words[1..]))
        else {
            continue;
        };
        // Every other line runs under `default-ttl`.
        let clock = |replaying| Clock {
            now,
            replaying,
            default_seconds: u32::from(!replaying && now % 2 == 0),
        };
        for effect in run(&mut primary, command, &words[1..], clock(false)) {
            let words: Vec<_> = effect.iter().map(Vec::as_slice).collect();
            let command = Command::named(words[0]).expect("a known command");
            run(&mut replica, command, &words[1..], clock(true));
        }
        assert_eq!(primary.len(), replica.len());
        assert!(
            primary
                .fields()
                .all(|field| replica.get(field.name) == Some(field))
        );
    }
    primary.validate();
});
