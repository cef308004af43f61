//! What a node of a cluster may touch.

use super::extensions::EXTENSIONS;
use super::{Context, Global, Str, events, has_command};
use redis_module::raw::{self, RedisModuleCtx, RedisModuleEvent};
use std::ffi::{c_char, c_int, c_void};
use std::slice;

static ENABLED: Global<bool> = Global::new(false);

pub(super) fn install(context: Context) {
    ENABLED.with(|enabled| *enabled = context.has_flag(raw::REDISMODULE_CTX_FLAGS_CLUSTER));
}

#[inline]
pub fn is_enabled() -> bool {
    ENABLED.with(|enabled| *enabled)
}

/// Valkey migrates slots atomically only if every module has this option. To Redis the bit means
/// something else.
pub(super) fn options() -> u32 {
    const HANDLE_ATOMIC_SLOT_MIGRATION: u32 = 1 << 5;
    if EXTENSIONS.is_valkey {
        HANDLE_ATOMIC_SLOT_MIGRATION
    } else {
        0
    }
}

/// The slots that Valkey is importing. Redis can be asked instead.
static IMPORTING: Global<[bool; SLOTS]> = Global::new([false; SLOTS]);

/// Valkey's event. Redis has another under this number.
const MIGRATION_EVENT: u64 = 19;
const IMPORT_STARTED: u64 = 0;
const IMPORT_ABORTED: u64 = 2;
const IMPORT_COMPLETED: u64 = 4;

/// The data of that event.
#[repr(C)]
struct Migration {
    version: u64,
    name: [c_char; 41],
    /// First and last slot.
    ranges: *const [c_int; 2],
    range_count: u32,
}

pub(super) fn follow_imports(context: Context) {
    if EXTENSIONS.is_valkey {
        // Before 9.0 there is neither the event nor such a migration.
        _ = events::subscribe_to(context, MIGRATION_EVENT, on_migration);
    }
}

extern "C" fn on_migration(
    _: *mut RedisModuleCtx,
    _: RedisModuleEvent,
    step: u64,
    data: *mut c_void,
) {
    if let IMPORT_STARTED | IMPORT_ABORTED | IMPORT_COMPLETED = step {
        // SAFETY: this is the data of the event that was subscribed to. It has at least one range.
        let ranges = unsafe {
            let migration = &*data.cast::<Migration>();
            slice::from_raw_parts(migration.ranges, migration.range_count as usize)
        };
        IMPORTING.with(|importing| {
            for &[first, last] in ranges {
                if let Some(slots) = importing.get_mut(first as usize..=last as usize) {
                    slots.fill(step == IMPORT_STARTED);
                }
            }
        });
    }
}

/// False for a key that an atomic slot migration is still importing, or has left behind: the slot's
/// owner reclaims.
pub fn may_reclaim(key: Str) -> bool {
    if !is_enabled() {
        return true;
    }
    let slot = slot_of(key.bytes());
    // SAFETY: the function takes any slot number.
    let accessible = unsafe {
        optional_api!(RedisModule_ClusterCanAccessKeysInSlot)
            .is_none_or(|can_access| can_access(slot as _) != 0)
    };
    accessible && !IMPORTING.with(|importing| importing[slot])
}

/// Whether a client's write to `key` would be served here, not redirected. While a slot migrates
/// key by key, that keeps both nodes from creating the same key.
pub fn serves(db: u32, key: &[u8]) -> bool {
    // With no client behind it, this context has no `ASKING`.
    let context = Context::detached();
    !is_enabled() || (context.select(db) && runs_idle_write(context, key))
}

/// The API cannot be asked about a key, so this sends a write that changes nothing. A read would not
/// do: `cluster-allow-reads-when-down` lets it through, and it counts as a keyspace hit or miss.
fn runs_idle_write(context: Context, key: &[u8]) -> bool {
    let reply = match has_command(c"XTRIM") {
        true => context.call(c"XTRIM", &[key, b"MAXLEN", b"9223372036854775807"]),
        // No entry can have this id. It is the second choice because it counts as a failed call.
        false => context.call(c"XADD", &[key, b"0-0", b"", b""]),
    };
    reply.is_some()
}

pub const SLOTS: usize = 16384;

/// Only 7.4 and later would tell. A non-empty `{tag}` stands for the whole key.
pub fn slot_of(key: &[u8]) -> usize {
    let tag = key.iter().position(|&byte| byte == b'{').and_then(|open| {
        let rest = &key[open + 1..];
        Some(&rest[..rest.iter().position(|&byte| byte == b'}')?])
    });
    let hashed = tag.filter(|tag| !tag.is_empty()).unwrap_or(key);
    usize::from(crc16::State::<crc16::XMODEM>::calculate(hashed)) % SLOTS
}
