//! What a node of a cluster may touch.

use super::{Context, Global, Str};
use redis_module::raw;

/// A context with no client of its own behind it, and so no `ASKING`. Set only in a cluster.
static DETACHED: Global<Option<Context<'static>>> = Global::new(None);

pub(super) fn install(context: Context) {
    if context.has_flag(raw::REDISMODULE_CTX_FLAGS_CLUSTER) {
        // SAFETY: a detached context lives until it is freed, which this one never is.
        let detached = unsafe {
            Context::from_raw(api!(RedisModule_GetDetachedThreadSafeContext)(
                context.raw(),
            ))
        };
        DETACHED.with(|slot| *slot = Some(detached));
    }
}

#[inline]
pub fn is_enabled() -> bool {
    DETACHED.with(|detached| detached.is_some())
}

/// False for a key that an atomic slot migration is still importing: its old owner reclaims.
pub fn may_reclaim(key: Str) -> bool {
    // SAFETY: the key is valid, and a server with the first function has the second.
    !is_enabled()
        || unsafe {
            optional_api!(RedisModule_ClusterCanAccessKeysInSlot).is_none_or(|can_access| {
                can_access(api!(RedisModule_ClusterKeySlot)(key.raw()) as _) != 0
            })
        }
}

/// Whether a client's write to `key` would be served here, not redirected. While a slot migrates
/// key by key, that keeps both nodes from creating the same key.
pub fn serves(db: u32, key: &[u8]) -> bool {
    let detached = DETACHED.with(|detached| *detached);
    detached.is_none_or(|context| context.select(db) && context.call(c"EXISTS", &[key]).is_some())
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
