//! The server's events that the index and the timer follow.

use super::extensions::EXTENSIONS;
use super::{Context, Mode, OK, OpenKey, Str, data_type, status};
use crate::expiry::{follow, search, timer};
use crate::stats;
use redis_module::raw::{self, RedisModuleCtx, RedisModuleEvent, RedisModuleString};
use std::ffi::{CStr, c_char, c_int, c_void};

/// On Valkey 9, any subscriber to generic keyspace events makes `MOVE` and `COPY ... DB` leave the
/// client in the wrong database, whatever the key's type. So there xhash subscribes to none.
#[inline]
pub fn has_key_events() -> bool {
    !EXTENSIONS.is_valkey
}

type Callback = unsafe extern "C" fn(*mut RedisModuleCtx, RedisModuleEvent, u64, *mut c_void);

pub(super) fn subscribe_to(context: Context, id: u64, callback: Callback) -> Result<(), String> {
    let event = RedisModuleEvent { id, dataver: 1 };
    // SAFETY: the context is that of the load, and the callback has the event signature.
    match unsafe { api!(RedisModule_SubscribeToServerEvent)(context.raw(), event, Some(callback)) }
    {
        OK => Ok(()),
        _ => Err(format!("this server lacks event {id}")),
    }
}

pub(super) fn subscribe(context: Context) -> Result<(), String> {
    subscribe_to(context, raw::REDISMODULE_EVENT_CRON_LOOP, on_cron)?;
    subscribe_to(context, raw::REDISMODULE_EVENT_SWAPDB, on_swap)?;
    subscribe_to(context, raw::REDISMODULE_EVENT_LOADING, on_load)?;
    if status::has_import_mode() {
        subscribe_to(context, raw::REDISMODULE_EVENT_CONFIG, on_config)?;
    }
    if has_key_events() {
        let loaded = if has_api!(RedisModule_GetDbIdFromIO) {
            0
        } else {
            raw::REDISMODULE_NOTIFY_LOADED
        };
        // SAFETY: the context is that of the load, and the callback has the notification signature.
        unsafe {
            checked!(RedisModule_SubscribeToKeyspaceEvents(
                context.raw(),
                raw::REDISMODULE_NOTIFY_GENERIC | loaded,
                Some(on_key_event),
            ))
        };
    }
    Ok(())
}

extern "C" fn on_cron(context: *mut RedisModuleCtx, _: RedisModuleEvent, _: u64, _: *mut c_void) {
    // SAFETY: the context lives until this callback returns.
    timer::review(unsafe { Context::from_raw(context) });
}

extern "C" fn on_swap(_: *mut RedisModuleCtx, _: RedisModuleEvent, _: u64, data: *mut c_void) {
    // SAFETY: this is the data of the event that was subscribed to.
    let swap = unsafe { &*data.cast::<raw::RedisModuleSwapDbInfo>() };
    follow::swap_databases(swap.dbnum_first as u32, swap.dbnum_second as u32);
}

extern "C" fn on_config(_: *mut RedisModuleCtx, _: RedisModuleEvent, _: u64, _: *mut c_void) {
    status::forget_config();
}

extern "C" fn on_load(
    context: *mut RedisModuleCtx,
    _: RedisModuleEvent,
    stage: u64,
    _: *mut c_void,
) {
    match stage {
        raw::REDISMODULE_SUBEVENT_LOADING_REPL_START => search::start_after_resync(),
        // A primary drops keys past their TTL as it loads, and their dead fields must be counted.
        raw::REDISMODULE_SUBEVENT_LOADING_RDB_START
        | raw::REDISMODULE_SUBEVENT_LOADING_AOF_START => {
            // SAFETY: the context lives until this callback returns.
            stats::note_role(unsafe { Context::from_raw(context) })
        }
        _ => {}
    }
}

extern "C" fn on_key_event(
    context: *mut RedisModuleCtx,
    _: c_int,
    event: *const c_char,
    key: *mut RedisModuleString,
) -> c_int {
    // SAFETY: all three live until this callback returns.
    let (context, event, key) = unsafe {
        (
            Context::from_raw(context),
            CStr::from_ptr(event),
            Str::from_raw(key),
        )
    };
    let file = |hash: &mut _| follow::file(hash, context.db(), key.bytes());
    match event.to_bytes() {
        // This key cannot be opened: its name lives on the loader's stack.
        b"loaded" => data_type::claim_just_loaded(file),
        b"rename_to" | b"move_to" | b"copy_to" | b"restore" => {
            data_type::claim_just_loaded(|_| {});
            let size = OpenKey::new(context, key, Mode::Quiet).with_hash(|hash| {
                file(hash);
                (hash.len(), hash.memory(1))
            });
            if let Some(size) = size {
                timer::note_written(|| size);
                timer::schedule(context);
            }
        }
        _ => {}
    }
    OK
}
