//! Any bytes come back exactly, and a token takes about as much room as the bits that it spells.

mod common;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use xhash_store::{Deadline, Edit, Hash, saved, stored_length};

fn holding(value: &[u8]) -> Hash {
    let mut hash = Hash::default();
    hash.edit(b"f", |_| Edit::Put(value, Deadline::NEVER));
    hash
}

fn chunks(hash: &Hash) -> Vec<Vec<u8>> {
    let mut chunks = Vec::new();
    saved::save(hash, |chunk| chunks.push(chunk.to_vec()));
    chunks
}

fn assert_comes_back(text: &[u8]) {
    let hash = holding(text);
    let mut saved_chunks = chunks(&hash).into_iter();
    let loaded = saved::load(|| saved_chunks.next()).unwrap();
    for hash in [&hash, &hash.clone(), &loaded] {
        let value = hash.get(b"f").unwrap().value;
        assert_eq!((&*value.bytes(), value.len()), (text, text.len()));
        assert!(value == text && value != &[text, b"0"].concat()[..]);
    }
    // The saved form has the text itself, before the byte that says "no deadline".
    assert!(chunks(&hash)[0].ends_with(&[text, &[0]].concat()));
}

fn token() -> impl Strategy<Value = String> {
    prop_oneof![
        "0{0,4}[0-9]{0,24}",
        "[0-9a-f]{0,270}",
        "[0-9A-F]{0,40}",
        "[0-9a-fA-F]{0,40}",
        "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
        "[0-9A-F]{8}(-[0-9A-F]{4}){3}-[0-9A-F]{12}",
        "[A-Za-z0-9_-]{0,180}={0,3}",
        "[A-Za-z0-9+/]{0,50}={0,3}",
        "[0-9a-f]{0,20}={0,2}",
        "([A-Za-z0-9_-]{0,70}\\.){1,4}[A-Za-z0-9_-]{0,50}={0,1}",
    ]
}

/// A token with up to two bytes replaced, added or taken out.
fn near_miss() -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![select(&b"0aAfFgG-_+/=. \0"[..]), any::<u8>()];
    let slip = (any::<Index>(), 0..2usize, prop::option::of(byte));
    (token(), prop::collection::vec(slip, 0..3)).prop_map(|(token, slips)| {
        let mut bytes = token.into_bytes();
        for (at, removed, added) in slips {
            let at = at.index(bytes.len() + 1);
            bytes.splice(at..(at + removed).min(bytes.len()), added);
        }
        bytes
    })
}

proptest! {
    #![proptest_config(common::seeded(5000))]

    #[test]
    fn tokens_and_near_misses_come_back(text in near_miss()) {
        assert_comes_back(&text);
    }

    #[test]
    fn one_form_overwrites_another(first in near_miss(), second in near_miss()) {
        let mut hash = holding(&first);
        hash.edit(b"g", |_| Edit::Put(&first, Deadline::NEVER));
        hash.edit(b"f", |_| Edit::Put(&second, Deadline::at(1).unwrap()));
        hash.edit(b"f", |_| Edit::Retime(Deadline::NEVER));
        let values = [b"f", b"g"].map(|name| hash.get(name).unwrap().value.to_vec());
        prop_assert_eq!(values, [second, first]);
    }
}

#[test]
#[cfg_attr(miri, ignore)]
fn every_first_byte_comes_back_at_every_limit() {
    let lengths = (0..14).chain(124..131).chain(165..170).chain(249..254);
    for length in lengths.chain([8191, 8192]) {
        for first in 0..=u8::MAX {
            for rest in *b"0z!" {
                assert_comes_back(&[&[first], &vec![rest; length][..]].concat());
            }
        }
    }
}

#[test]
fn tokens_take_the_room_of_their_bits() {
    let signed = format!("{}.{}.{}", "h".repeat(36), "p".repeat(119), "s".repeat(43));
    for (token, stored) in [
        ("004217", 4),
        ("0123456789abcdef", 9),
        (&"C0FFEE".repeat(16), 49),
        ("123e4567-e89b-12d3-a456-426614174000", 17),
        (&"x-_".repeat(15)[..43], 34),
        (&("x+/".repeat(14) + "x="), 34),
        (&signed, 155),
        ("not a token, at all", 19),
    ] {
        assert_eq!(stored_length(token.as_bytes()), stored, "{token}");
        let plain = holding(&vec![b'!'; stored]);
        assert_eq!(holding(token.as_bytes()).memory(1), plain.memory(1));
    }
}
