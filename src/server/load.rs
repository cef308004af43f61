//! The entry point that the server calls when it loads the library.

use super::{
    Context, FAILED, OK, Str, clock, cluster, config, data_type, events, filter, global, info, log,
    register, twins,
};
use crate::settings;
use redis_module::raw::{self, RedisModuleCtx, RedisModuleString};
use std::ffi::c_int;

/// What `MODULE LIST` shows: 1.2.3 is 10203.
const VERSION: c_int = {
    const fn part(text: &str) -> c_int {
        match c_int::from_str_radix(text, 10) {
            Ok(number) => number,
            Err(_) => panic!("a version part is a number"),
        }
    }
    part(env!("CARGO_PKG_VERSION_MAJOR")) * 10_000
        + part(env!("CARGO_PKG_VERSION_MINOR")) * 100
        + part(env!("CARGO_PKG_VERSION_PATCH"))
};

/// # Safety
/// Only a server may call this, with its load context and the load arguments.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn RedisModule_OnLoad(
    context: *mut RedisModuleCtx,
    arguments: *mut *mut RedisModuleString,
    count: c_int,
) -> c_int {
    // SAFETY: the caller vouches for the context and the arguments. Nothing has allocated yet.
    let (context, words) = unsafe {
        if raw::Export_RedisModule_Init(
            context,
            c"xhash".as_ptr(),
            VERSION,
            raw::REDISMODULE_APIVER_1 as _,
        ) != OK
        {
            return FAILED;
        }
        (Context::from_raw(context), Str::slice(arguments, count))
    };
    match start(context, words) {
        Ok(()) => {
            // SAFETY: these are the load's arguments, and `words` is not used again.
            unsafe { super::arguments::quote(arguments, count) };
            OK
        }
        Err(reason) => {
            log::warning(&format!("cannot load: {reason}"));
            FAILED
        }
    }
}

/// What a user can get wrong is checked first: old servers do not undo all of a failed load.
fn start(context: Context, arguments: &[Str]) -> Result<(), String> {
    log::report_panics();
    if !has_api!(RedisModule_GetDetachedThreadSafeContext) {
        return Err("it needs Redis 6.0.10 or later".into());
    }
    global::remember_main_thread();
    context.detach();
    cluster::install(context);
    settings::load(
        &arguments
            .iter()
            .map(|argument| argument.bytes())
            .collect::<Vec<_>>(),
    )?;
    config::register(context)?;

    let mut seed = [0; 16];
    // SAFETY: the seed has room for the bytes.
    unsafe { api!(RedisModule_GetRandomBytes)(seed.as_mut_ptr(), seed.len()) };
    xhash_store::seed(&seed);
    context.signal_on_close(false);
    data_type::register(context)?;
    register::commands(context)?;
    twins::register(context)?;
    events::subscribe(context)?;
    cluster::follow_imports(context);
    info::register(context);
    clock::install(context);
    filter::install();
    crate::renamed::warn();
    Ok(())
}
