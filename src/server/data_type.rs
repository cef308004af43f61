//! The `xhash-ttl` data type: every callback that the server makes on a value.
//!
//! Saving and rewriting run in a forked child, so they take no lock.

use super::{Context, OK, OwnedStr, Str, has_key_events, log, on_main_thread};
use crate::expiry::{follow, timer};
use redis_module::raw::{
    self, RedisModuleIO, RedisModuleKeyOptCtx, RedisModuleString, RedisModuleType,
};
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use xhash_store::{Hash, saved};

static TYPE: AtomicPtr<RedisModuleType> = AtomicPtr::new(ptr::null_mut());

/// On 6.x a load does not tell its database, so the value is filed under database 0 and waits here
/// for the event that does.
static JUST_LOADED: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

/// Pages that `MEMORY USAGE` measures where the server passes no sample size.
const DEFAULT_SAMPLE: usize = 64;

#[inline]
pub(super) fn get() -> *mut RedisModuleType {
    TYPE.load(Relaxed)
}

pub(super) fn register(context: Context) -> Result<(), String> {
    let mut methods = raw::RedisModuleTypeMethods {
        version: raw::REDISMODULE_TYPE_METHOD_VERSION.into(),
        rdb_load: Some(load),
        rdb_save: Some(save),
        aof_rewrite: Some(rewrite),
        mem_usage: Some(memory),
        mem_usage2: Some(sampled_memory),
        digest: Some(digest),
        free: Some(free),
        free_effort: Some(effort),
        copy: Some(copy),
        copy2: Some(copy_and_file),
        defrag: Some(defragment),
        // SAFETY: the rest are optional callbacks and flags. With no aux data, an RDB that holds no
        // xhash loads without the module.
        ..unsafe { std::mem::zeroed() }
    };
    // SAFETY: the context is that of the load, and the server copies the methods.
    let created = unsafe {
        api!(RedisModule_CreateDataType)(
            context.raw(),
            c"xhash-ttl".as_ptr(),
            saved::VERSION,
            &mut methods,
        )
    };
    TYPE.store(created, Relaxed);
    if created.is_null() {
        Err("the data type xhash-ttl is taken".into())
    } else {
        Ok(())
    }
}

/// # Safety
/// `value` is a live value of this type. If the borrower moves the hash, it tells the server.
pub(super) unsafe fn borrow(value: *const c_void) -> ManuallyDrop<Hash> {
    // SAFETY: the value came from `into_raw`, so it is not null, and the server keeps owning it.
    ManuallyDrop::new(unsafe { Hash::from_raw(NonNull::new_unchecked(value.cast_mut().cast())) })
}

fn give(hash: Hash) -> *mut c_void {
    hash.into_raw().as_ptr().cast()
}

/// Reads one chunk; `None` after a short or malformed read.
fn read_chunk(io: *mut RedisModuleIO) -> Option<Box<[u8]>> {
    let mut length = 0;
    // SAFETY: `io` is that of the running load. The buffer comes from the server's allocator, which
    // is the global one and frees without regard to size, and holds `length` bytes.
    unsafe {
        let start = NonNull::new(api!(RedisModule_LoadStringBuffer)(io, &mut length))?;
        if length == 0 {
            // An empty box frees nothing.
            api!(RedisModule_Free)(start.as_ptr().cast());
            return Some(Box::default());
        }
        Some(Box::from_raw(ptr::slice_from_raw_parts_mut(
            start.as_ptr().cast(),
            length,
        )))
    }
}

extern "C" fn load(io: *mut RedisModuleIO, version: c_int) -> *mut c_void {
    // SAFETY: the name, where there is one, lives as long as the load.
    let key = unsafe {
        api!(RedisModule_GetKeyNameFromIO)(io)
            .as_ref()
            .map(|name| Str::from_raw(name).bytes())
    };
    let loaded = match version {
        saved::VERSION => {
            saved::load(|| read_chunk(io)).map_err(|damage| format!("it is damaged: {damage}"))
        }
        newer if newer > saved::VERSION => Err(format!(
            "its format version {newer} is newer than this module's {}; upgrade xhash",
            saved::VERSION
        )),
        unknown => Err(format!("its format version {unknown} is unknown")),
    };
    let mut hash = match loaded {
        Ok(hash) => hash,
        Err(reason) => {
            log::warning(&format!(
                "cannot load key \"{}\": {reason}",
                key.unwrap_or_default().escape_ascii()
            ));
            return ptr::null_mut();
        }
    };
    // SAFETY: `io` is that of the running load.
    let db = unsafe { optional_api!(RedisModule_GetDbIdFromIO).map(|db_of| db_of(io)) };
    if let (Some(key), Ok(db)) = (key, u32::try_from(db.unwrap_or(0))) {
        follow::file(&mut hash, db, key);
    }
    // Where there are key events, `restore` counts it.
    if !has_key_events() {
        timer::note_written(|| (hash.len(), hash.memory(1)));
    }
    let value = give(hash);
    if db.is_none() {
        JUST_LOADED.store(value, Relaxed);
    }
    value
}

/// Shows the value that was just loaded with no database, if there is one.
pub(super) fn claim_just_loaded(file: impl FnOnce(&mut Hash)) {
    let value = JUST_LOADED.swap(ptr::null_mut(), Relaxed);
    if !value.is_null() {
        // SAFETY: `free` clears the pointer, so the value is alive. Filing does not move it.
        file(&mut *unsafe { borrow(value) });
    }
}

extern "C" fn save(io: *mut RedisModuleIO, value: *mut c_void) {
    // SAFETY: the server passes a live value and the `io` of the running save.
    unsafe {
        saved::save(&borrow(value), |chunk| {
            api!(RedisModule_SaveStringBuffer)(io, chunk.as_ptr().cast(), chunk.len())
        });
    }
}

extern "C" fn rewrite(io: *mut RedisModuleIO, key: *mut RedisModuleString, value: *mut c_void) {
    // SAFETY: the server passes a live value, key and `io`. `s` takes a string, and `v` an array of
    // strings and its length.
    unsafe {
        xhash_commands::encode_hash(&borrow(value), &mut |command, words| {
            let words = OwnedStr::all(words);
            api!(RedisModule_EmitAOF)(
                io,
                command.as_ptr(),
                c"sv".as_ptr(),
                key,
                words.as_ptr(),
                words.len(),
            );
        });
    }
}

extern "C" fn memory(value: *const c_void) -> usize {
    // SAFETY: the server passes a live value.
    unsafe { borrow(value) }.memory(DEFAULT_SAMPLE)
}

/// `SAMPLES 0` arrives as the largest size.
extern "C" fn sampled_memory(
    _: *mut RedisModuleKeyOptCtx,
    value: *const c_void,
    sample: usize,
) -> usize {
    // SAFETY: the server passes a live value.
    unsafe { borrow(value) }.memory(sample.max(DEFAULT_SAMPLE))
}

/// Each field is a sequence of its own, so their order does not matter.
extern "C" fn digest(digest: *mut raw::RedisModuleDigest, value: *mut c_void) {
    // SAFETY: the server passes a live value and digest, and only reads the bytes.
    unsafe {
        for field in borrow(value).fields() {
            for bytes in [field.name, field.value] {
                api!(RedisModule_DigestAddStringBuffer)(digest, bytes.as_ptr().cast(), bytes.len());
            }
            api!(RedisModule_DigestAddLongLong)(
                digest,
                field.deadline.millis().map_or(-1, |millis| millis as i64),
            );
            api!(RedisModule_DigestEndSequence)(digest);
        }
    }
}

/// May run on a background thread, late, and on 6.0 with null.
extern "C" fn free(value: *mut c_void) {
    if let Some(address) = NonNull::new(value) {
        if JUST_LOADED.load(Relaxed) == value {
            _ = JUST_LOADED.compare_exchange(value, ptr::null_mut(), Relaxed, Relaxed);
        }
        // SAFETY: the server is done with the value.
        let hash = unsafe { Hash::from_raw(address.cast()) };
        follow::forget(&hash, on_main_thread());
    }
}

/// Decides whether the server frees on another thread and defragments in steps.
extern "C" fn effort(_: *mut RedisModuleString, value: *const c_void) -> usize {
    // SAFETY: the server passes a live value.
    unsafe { borrow(value) }.len().max(1)
}

/// On 6.2 the `copy_to` event files the copy.
extern "C" fn copy(
    _: *mut RedisModuleString,
    _: *mut RedisModuleString,
    value: *const c_void,
) -> *mut c_void {
    // SAFETY: the server passes a live value.
    give(Hash::clone(&*unsafe { borrow(value) }))
}

extern "C" fn copy_and_file(
    operation: *mut RedisModuleKeyOptCtx,
    value: *const c_void,
) -> *mut c_void {
    // SAFETY: the server passes a live value, and an operation that has a destination.
    unsafe {
        let mut copy = Hash::clone(&borrow(value));
        let key = Str::from_raw(api!(RedisModule_GetToKeyNameFromOptCtx)(operation));
        follow::file(
            &mut copy,
            api!(RedisModule_GetToDbIdFromOptCtx)(operation) as u32,
            key.bytes(),
        );
        if !has_key_events() {
            timer::note_written(|| (copy.len(), copy.memory(1)));
        }
        give(copy)
    }
}

/// Returns 1 while pages remain. The server gives a cursor only to values with a large `effort`.
extern "C" fn defragment(
    context: *mut raw::RedisModuleDefragCtx,
    _: *mut RedisModuleString,
    value: *mut *mut c_void,
) -> c_int {
    // SAFETY: the server passes a live context and value, and takes the value's new address.
    // `DefragAlloc` moves a block of its own allocator whole, or returns null.
    unsafe {
        let mut relocate = |block: NonNull<u8>| {
            NonNull::new(api!(RedisModule_DefragAlloc)(context, block.as_ptr().cast()).cast())
        };
        let (mut hash, mut cursor) = (borrow(*value), 0);
        let resumable = api!(RedisModule_DefragCursorGet)(context, &mut cursor) == OK;
        loop {
            cursor = hash.defragment(cursor, &mut relocate);
            if cursor == 0 || (resumable && api!(RedisModule_DefragShouldStop)(context) != 0) {
                break;
            }
        }
        *value = give(ManuallyDrop::into_inner(hash));
        if resumable {
            checked!(RedisModule_DefragCursorSet(context, cursor));
        }
        (cursor != 0).into()
    }
}
