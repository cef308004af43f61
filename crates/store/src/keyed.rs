//! The keyed hash of field names. Clients cannot learn the key, so they cannot make names collide.

use siphasher::sip::SipHasher13;
use std::sync::OnceLock;

static HASHER: OnceLock<SipHasher13> = OnceLock::new();

/// Sets the process's key. Only a call made before any hash is used has an effect; without one the
/// key is zero, which lets a seeded test replay.
pub fn seed(key: &[u8; 16]) {
    HASHER.get_or_init(|| SipHasher13::new_with_key(key));
}

/// A name's position: its low bits choose a page in a directory.
#[inline]
pub(crate) fn position(name: &[u8]) -> u64 {
    HASHER.get_or_init(SipHasher13::new).hash(name)
}
