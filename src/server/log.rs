//! The server's log.

use std::ffi::CString;
use std::ptr;

/// Escape any bytes from clients with `escape_ascii` first. Safe on any thread.
pub fn warning(message: &str) {
    let line = CString::new(format!("xhash: {message}")).unwrap_or_default();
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

/// A panic ends the server, whose own crash report would not say why.
pub(super) fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        warning(&format!("{panic}; this is a bug, please report it"))
    }));
}
