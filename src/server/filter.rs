//! The command filter behind `native-names`. It is registered only while the setting is on.

use super::{Context, Global, OwnedStr, Str};
use crate::{native, settings};
use redis_module::raw::{self, RedisModuleCommandFilter, RedisModuleCommandFilterCtx};

static IS_LOADED: Global<bool> = Global::new(false);
static FILTER: Global<Option<*mut RedisModuleCommandFilter>> = Global::new(None);

/// The last step of the load: an old server would keep the filter of a module that failed to load.
pub(super) fn install() {
    IS_LOADED.with(|loaded| *loaded = true);
    if settings::read(|settings| !settings.native_names.is_empty()) {
        enable(true);
        native::warn_of_gap();
    }
}

/// Does nothing until the load has succeeded.
pub fn enable(on: bool) {
    if !IS_LOADED.with(|loaded| *loaded) {
        return;
    }
    let context = Context::detached();
    // SAFETY: the context is the module's, the callback has the filter signature, and a filter is
    // unregistered once. With NOSELF, the module's own calls keep their names.
    FILTER.with(|filter| unsafe {
        if on {
            filter.get_or_insert_with(|| {
                let flags = raw::REDISMODULE_CMDFILTER_NOSELF as _;
                api!(RedisModule_RegisterCommandFilter)(context.raw(), Some(rewrite), flags)
            });
        } else if let Some(filter) = filter.take() {
            checked!(RedisModule_UnregisterCommandFilter(context.raw(), filter));
        }
    });
}

extern "C" fn rewrite(call: *mut RedisModuleCommandFilterCtx) {
    // SAFETY: every call has a first word, and `native::rewrite` asks for the second only if there
    // is one. The server takes the new name, which must be fresh: scripts reuse their strings.
    unsafe {
        let word = |at| Str::from_raw(api!(RedisModule_CommandFilterArgGet)(call, at)).bytes();
        let words = api!(RedisModule_CommandFilterArgsCount)(call) as usize;
        if let Some(name) = native::rewrite(word(0), words, || word(1)) {
            let name = OwnedStr::new(name.as_bytes()).into_raw();
            checked!(RedisModule_CommandFilterArgReplace(call, 0, name));
        }
    }
}
