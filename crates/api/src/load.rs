//! What happens when the server loads the library.

use crate::context::{Loader, Server};
use crate::string::{OwnedStr, Str};
use crate::{FAILED, OK, capabilities, command, lock, log};
use redis_module::raw::{self, RedisModuleString};
use std::ffi::{CStr, c_int, c_void};

pub trait Module {
    const NAME: &CStr;
    /// What `MODULE LIST` shows.
    const VERSION: i32;

    /// An error is logged, and fails the load.
    fn start(loader: &mut Loader, arguments: &[&[u8]]) -> Result<(), String>;
}

/// The body of `RedisModule_OnLoad`.
///
/// # Safety
/// The arguments are those that the server passed to that function, and nothing has allocated yet.
pub unsafe fn load<M: Module>(
    context: *mut c_void,
    arguments: *mut *mut c_void,
    count: c_int,
) -> c_int {
    let (context, arguments) = (context.cast(), arguments.cast());
    // SAFETY: the caller vouches for the context and the arguments.
    let (server, words) = unsafe {
        if raw::Export_RedisModule_Init(
            context,
            M::NAME.as_ptr(),
            M::VERSION,
            raw::REDISMODULE_APIVER_1 as _,
        ) != OK
        {
            return FAILED;
        }
        (Server::from_raw(context), Str::slice(arguments, count))
    };
    if let Err(reason) = start::<M>(server, words) {
        log::warning(&format!("cannot load: {reason}"));
        return FAILED;
    }
    // SAFETY: these are the load's arguments, and `words` is not used again.
    unsafe { keep_whole(arguments, count) };
    OK
}

fn start<M: Module>(server: Server, words: &[&Str]) -> Result<(), String> {
    log::start(&M::NAME.to_string_lossy());
    if !capabilities::has_function(c"RedisModule_GetDetachedThreadSafeContext") {
        return Err("it needs Redis 6.0.10 or later".into());
    }
    lock::remember_main_thread();
    server.create_detached();
    capabilities::detect(server.lock());
    command::forget_all(server.lock());
    let words: Vec<_> = words.iter().map(|word| word.bytes()).collect();
    M::start(&mut Loader(server), &words)
}

/// Replaces each argument that needs quotes with its quoted form.
///
/// From 7.0, `CONFIG REWRITE` writes the `loadmodule` line anew from the arguments as they stand after
/// the load, and adds no quotes. An empty one, or one with a space, would stop the next start.
///
/// # Safety
/// These are the arguments of the load, and nothing borrows them. The server owns one reference to
/// each, and releases whatever the array holds afterwards.
unsafe fn keep_whole(arguments: *mut *mut RedisModuleString, count: c_int) {
    for at in 0..count as usize {
        // SAFETY: the caller vouches for the array. The reference to the old string changes hands.
        unsafe {
            let argument = arguments.add(at);
            if let Some(quoted) = quoted(Str::from_raw(*argument).bytes()) {
                let old = argument.replace(OwnedStr::new(quoted.as_bytes()).into_raw());
                drop(OwnedStr::from_raw(old));
            }
        }
    }
}

/// A configuration file reads every escape that `escape_ascii` writes.
fn quoted(word: &[u8]) -> Option<String> {
    let is_special = |byte: &u8| byte.is_ascii_control() || b" \"'".contains(byte);
    (word.is_empty() || word.iter().any(is_special)).then(|| format!("\"{}\"", word.escape_ascii()))
}
