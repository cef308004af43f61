//! The server's log.

use crate::OK;
use std::ffi::{CString, c_int};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static MODULE_NAME: OnceLock<String> = OnceLock::new();
static FAILURES: AtomicU64 = AtomicU64::new(0);

/// Counts a request that the server should not have refused. The log gets ever fewer of them, so
/// that a failure in every command cannot fill the disk.
#[cold]
pub fn failure(request: &str) {
    let count = FAILURES.fetch_add(1, Relaxed) + 1;
    if count < 16 || count.is_power_of_two() {
        warning(&format!(
            "the server refused {request} (failure {count}); please report this"
        ));
    }
}

pub fn failure_count() -> u64 {
    FAILURES.load(Relaxed)
}

/// Takes the status of an API function that is expected to succeed.
#[inline]
pub(crate) fn check(status: c_int, function: &str) {
    if status != OK {
        failure(function);
    }
}

/// Escape any bytes from clients with `escape_ascii` first. Safe on any thread.
pub fn warning(message: &str) {
    let name = MODULE_NAME.get().map_or("module", String::as_str);
    let line = CString::new(format!("{name}: {message}")).unwrap_or_default();
    // SAFETY: the format takes one C string, and logging needs no context.
    unsafe {
        api!(RedisModule_Log)(
            ptr::null_mut(),
            c"warning".as_ptr(),
            c"%s".as_ptr(),
            line.as_ptr(),
        )
    }
}

pub(crate) fn start(module_name: &str) {
    MODULE_NAME.get_or_init(|| module_name.into());
    // A panic ends the server, whose own crash report would not say why.
    std::panic::set_hook(Box::new(|panic| {
        warning(&format!("{panic}; this is a bug, please report it"))
    }));
}
