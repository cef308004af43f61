//! API functions that the `redis-module` bindings lack, fetched by name.

use redis_module::raw::{RedisModuleCtx, RedisModuleString, RedisModuleUser};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::NonNull;
use std::sync::LazyLock;

type Ctx = *mut RedisModuleCtx;
type Text = *mut RedisModuleString;
type NotifyWithSubkeys =
    unsafe extern "C" fn(Ctx, c_int, *const c_char, Text, *const Text, c_int) -> c_int;
/// User, words, their count, database, and where to put the reason for a denial.
type CheckPermissions =
    unsafe extern "C" fn(*mut RedisModuleUser, *mut Text, c_int, c_int, *mut c_int) -> c_int;

pub(super) struct Extensions {
    /// Redis 8.8.
    pub notify_with_subkeys: Option<NotifyWithSubkeys>,
    /// Valkey. Also true for the connection that imports a slot.
    pub must_obey_client: Option<unsafe extern "C" fn(Ctx) -> c_int>,
    /// Valkey 9.1, whose ACL rules can name databases.
    pub check_permissions: Option<CheckPermissions>,
    /// Takes a C `long double`, so only C can call it.
    pub reply_with_long_double: Option<NonNull<c_void>>,
    pub is_valkey: bool,
}

// SAFETY: the pointers are to functions, and never change.
unsafe impl Send for Extensions {}
// SAFETY: as above.
unsafe impl Sync for Extensions {}

/// # Safety
/// `F` is a pointer type that fits the function called `name`.
unsafe fn fetch<F>(name: &CStr) -> Option<F> {
    let mut function = None;
    // SAFETY: the server writes one pointer if it has the function, and an optional pointer has
    // that layout.
    unsafe { api!(RedisModule_GetApi)(name.as_ptr(), (&raw mut function).cast()) };
    function
}

// SAFETY: each type above is the function's signature in its server's module header.
pub(super) static EXTENSIONS: LazyLock<Extensions> = LazyLock::new(|| unsafe {
    Extensions {
        notify_with_subkeys: fetch(c"RedisModule_NotifyKeyspaceEventWithSubkeys"),
        must_obey_client: fetch(c"ValkeyModule_MustObeyClient"),
        check_permissions: fetch(c"ValkeyModule_ACLCheckPermissions"),
        reply_with_long_double: fetch(c"RedisModule_ReplyWithLongDouble"),
        is_valkey: fetch::<NonNull<c_void>>(c"ValkeyModule_Alloc").is_some(),
    }
});
