//! What the server says of its own state, through `INFO` and `CONFIG`.

use super::{Context, Global, OwnedStr, extensions::EXTENSIONS};
use redis_module::raw;
use std::ffi::CStr;
use std::ptr::{self, NonNull};
use std::time::{Duration, Instant};
use xhash_commands::parse;

/// A field of `INFO`, which the API gives even where that command is renamed.
fn info(section: &CStr, field: &CStr) -> Option<OwnedStr> {
    let none = ptr::null_mut();
    // SAFETY: with no context, the caller owns the data and the string. The data is freed once.
    unsafe {
        let data = api!(RedisModule_GetServerInfo)(none, section.as_ptr());
        let value = api!(RedisModule_ServerInfoGetField)(none, data, field.as_ptr());
        api!(RedisModule_FreeServerInfo)(none, data);
        NonNull::new(value).map(|value| OwnedStr::from_raw(value))
    }
}

/// `None` if the server has no such setting, or `CONFIG` is renamed.
fn config(context: Context, name: &[u8]) -> Option<Vec<u8>> {
    let reply = context.call(c"CONFIG", &[b"GET", name])?;
    reply.element(1, |value| value.bytes().map(<[u8]>::to_vec))
}

/// Whether native hashes have field expiry, whatever has become of the commands for it.
pub fn has_field_expiry() -> bool {
    static KNOWN: Global<Option<bool>> = Global::new(None);
    let counters = [c"expired_subkeys", c"expired_fields"];
    let ask = || counters.iter().any(|name| info(c"stats", name).is_some());
    KNOWN.with(|known| *known.get_or_insert_with(ask))
}

/// An answer that is asked for again once it is a tenth of a second old.
fn recent<T: Copy>(last: &Global<Option<(T, Instant)>>, ask: impl FnOnce() -> T) -> T {
    let is_fresh = |(_, asked): &(T, Instant)| asked.elapsed() < Duration::from_millis(100);
    let known = last.with(|last| last.filter(is_fresh));
    let answer = known.unwrap_or_else(|| (ask(), Instant::now()));
    last.with(|last| *last = Some(answer));
    answer.0
}

/// Whether what is replicated goes anywhere: to an AOF, or towards replicas.
pub fn keeps_copies(context: Context) -> bool {
    static LAST: Global<Option<(bool, Instant)>> = Global::new(None);
    let has_backlog = || {
        info(c"replication", c"repl_backlog_active").is_some_and(|on| on.as_str().bytes() == b"1")
    };
    context.has_flag(raw::REDISMODULE_CTX_FLAGS_AOF) || recent(&LAST, has_backlog)
}

/// The server's `latency-monitor-threshold`; zero while the monitor is off.
pub fn latency_threshold(context: Context) -> u64 {
    static LAST: Global<Option<(u64, Instant)>> = Global::new(None);
    recent(&LAST, || {
        let text = config(context, b"latency-monitor-threshold");
        text.and_then(|text| parse::integer(&text))
            .map_or(0, i64::unsigned_abs)
    })
}

static IMPORT_MODE: Global<Option<bool>> = Global::new(None);

pub fn has_import_mode() -> bool {
    EXTENSIONS.is_valkey
}

/// Whether Valkey's `import-mode` is on, in which nothing may expire.
pub fn is_in_import_mode(context: Context) -> bool {
    let ask =
        || has_import_mode() && config(context, b"import-mode").is_some_and(|on| on == b"yes");
    let is_on = IMPORT_MODE.with(|known| *known).unwrap_or_else(ask);
    IMPORT_MODE.with(|known| *known = Some(is_on));
    is_on
}

pub(super) fn forget_config() {
    IMPORT_MODE.with(|known| *known = None);
}
