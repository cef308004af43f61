//! Any bytes are refused, or load as a sound hash that saves and loads to the same fields.

#![no_main]

use xhash_store::{Hash, saved};

/// The input is cut into chunks at this byte, which no short number contains.
const BETWEEN_CHUNKS: u8 = 0xfe;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut chunks = input.split(|&byte| byte == BETWEEN_CHUNKS);
    let Ok(hash) = saved::load(|| chunks.next()) else {
        return;
    };
    hash.validate();
    assert!(!hash.is_empty());
    assert!(hash.memory(usize::MAX) < 4096 + 64 * input.len());

    let mut written = Vec::new();
    saved::save(&hash, |chunk| written.push(chunk.to_vec()));
    let mut chunks = written.iter();
    let mut again: Hash = saved::load(|| chunks.next()).expect("what was saved loads");
    assert_eq!(again.len(), hash.len());
    assert!(
        hash.fields()
            .all(|field| again.get(field.name) == Some(field))
    );

    while again.reclaim_page(u64::MAX, |_| true) > 0 {}
    again.validate();
    assert!(
        again
            .fields()
            .all(|field| field.deadline.millis().is_none())
    );
});
