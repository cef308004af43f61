//! The `xhash-ttl` data type.

use crate::state::{FREED, state};
use server_api::{
    DataType, Digest, Load, Lock, Pointer, Relocate, Rewrite, Save, TypeHandle, log, time,
};
use std::ffi::CStr;
use std::ptr::NonNull;
use xhash_engine::follow;
use xhash_store::{Hash, saved};

/// The fewest pages that `MEMORY USAGE` measures.
const LEAST_SAMPLE: usize = 64;

pub struct Xhash;

// SAFETY: each function is the store's own of the same name and terms. A hash has no interior
// mutability, and its pages and spills are aligned to less than a word, so the allocator hands them
// over as the server gave them.
#[allow(unsafe_code)]
unsafe impl Pointer for Xhash {
    type Value = Hash;

    #[inline]
    fn into_raw(hash: Hash) -> NonNull<u8> {
        hash.into_raw()
    }

    #[inline]
    unsafe fn from_raw(raw: NonNull<u8>) -> Hash {
        // SAFETY: the caller vouches for the pointer.
        unsafe { Hash::from_raw(raw) }
    }

    unsafe fn defragment(hash: &mut Hash, cursor: u64, relocate: Relocate) -> u64 {
        // SAFETY: the caller vouches for `relocate`.
        unsafe { hash.defragment(cursor, relocate) }
    }
}

fn read(input: &Load, version: i32) -> Result<Hash, String> {
    match version {
        saved::VERSION => {
            saved::load(|| input.string()).map_err(|damage| format!("it is damaged: {damage}"))
        }
        newer if newer > saved::VERSION => Err(format!(
            "its format version {newer} is newer than this module's {}; upgrade xhash",
            saved::VERSION
        )),
        unknown => Err(format!("its format version {unknown} is unknown")),
    }
}

impl DataType for Xhash {
    const NAME: &CStr = c"xhash-ttl";
    const VERSION: i32 = saved::VERSION;

    #[inline]
    fn handle() -> &'static TypeHandle<Self> {
        static HANDLE: TypeHandle<Xhash> = TypeHandle::unregistered();
        &HANDLE
    }

    #[inline]
    fn is_empty(hash: &Hash) -> bool {
        hash.is_empty()
    }

    fn load(lock: Lock, input: &mut Load, version: i32) -> Option<Hash> {
        let complain = |reason: &String| {
            let key = input.key().unwrap_or_default().escape_ascii();
            log::warning(&format!("cannot load key \"{key}\": {reason}"));
        };
        let (mut hash, state) = (
            read(input, version).inspect_err(complain).ok()?,
            state(lock),
        );
        // On 6.x the hash is filed under database 0 until an event tells the right one.
        state.server.awaits_database.set(input.db().is_none());
        follow::created(
            &state.engine,
            &mut hash,
            input.key().map(|key| (input.db().unwrap_or(0), key)),
        );
        // Where the `restore` event cannot be heard, this is the only sign of that command.
        if !lock.capabilities().has_safe_key_events
            && let (Some(db), Some(key)) = (input.db(), input.key())
            && lock.detached_context().is_primary()
            && !lock.detached_context().is_loading()
        {
            follow::restored(&state.engine, db, key);
        }
        Some(hash)
    }

    fn save(hash: &Hash, output: &mut Save) {
        saved::save(hash, |chunk| output.string(chunk));
    }

    fn rewrite(hash: &Hash, output: &mut Rewrite) {
        xhash_commands::encode_hash(hash, &mut |command, words| output.command(command, words));
    }

    /// Each field is a sequence of its own, so their order does not matter.
    fn digest(hash: &Hash, digest: &mut Digest) {
        for field in hash.fields() {
            digest.bytes(field.name);
            field.value.read(|value| digest.bytes(value));
            digest.integer(field.deadline.millis().map_or(-1, |millis| millis as i64));
            digest.end_sequence();
        }
    }

    fn memory(hash: &Hash, samples: Option<usize>) -> usize {
        hash.memory(samples.unwrap_or(0).max(LEAST_SAMPLE))
    }

    fn effort(hash: &Hash) -> usize {
        hash.len().max(1)
    }

    /// On 6.2 the `copy_to` event files the copy.
    fn copy(lock: Lock, hash: &Hash, to: Option<(u32, &[u8])>) -> Hash {
        let mut copy = hash.clone();
        follow::copying(&state(lock).engine, hash, to);
        follow::created(&state(lock).engine, &mut copy, to);
        copy
    }

    fn free(lock: Option<Lock>, hash: Hash) {
        follow::freeing(
            lock.map(|lock| &state(lock).engine),
            &FREED,
            &hash,
            time::now,
        );
    }
}
