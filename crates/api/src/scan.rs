//! A walk over the keys of one database, a few at a time, or over a native hash or set.

use crate::context::Server;
use crate::data_type::DataType;
use crate::key::{self, ReadKey};
use crate::native_key::KeyType;
use crate::string::Str;
use redis_module::raw::{RedisModuleCtx, RedisModuleKey, RedisModuleScanCursor, RedisModuleString};
use std::cell::Cell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;

/// Where a walk has got to.
pub struct Scan(*mut RedisModuleScanCursor);

// SAFETY: a cursor is plain data in a block that only this value points at.
unsafe impl Send for Scan {}

/// A key that a walk has met.
pub struct ScannedKey {
    name: *mut RedisModuleString,
    /// The server may pass null.
    raw: *mut RedisModuleKey,
}

impl ScannedKey {
    pub fn name(&self) -> &[u8] {
        // SAFETY: the name lives as long as the visit.
        unsafe { Str::from_raw(self.name) }.bytes()
    }

    /// Shows `read` the key's value, if it is of the type `T`.
    ///
    /// ```
    /// # use server_api::{DataType, ScannedKey};
    /// fn in_turn<T: DataType>(key: &mut ScannedKey) {
    ///     key.read::<T, _>(|_| ());
    ///     key.read::<T, _>(|_| ());
    /// }
    /// ```
    ///
    /// Each read makes an owner of the value, so reads cannot nest:
    ///
    /// ```compile_fail,E0501
    /// # use server_api::{DataType, ScannedKey};
    /// fn nested<T: DataType>(key: &mut ScannedKey) {
    ///     key.read::<T, _>(|_| key.read::<T, _>(|_| ()));
    /// }
    /// ```
    pub fn read<T: DataType, R>(&mut self, read: impl FnOnce(&T::Value) -> R) -> Option<R> {
        // SAFETY: the handle lives as long as the visit. The walk borrows the server, and this key is
        // borrowed, so nothing else reaches the value. It is only read, and then forgotten.
        let value = ManuallyDrop::new(unsafe { T::from_raw(key::value_of::<T>(self.raw)?) });
        Some(read(&value))
    }
}

type Visit<'v> = &'v mut dyn FnMut(&mut ScannedKey);

unsafe extern "C" fn visit_key(
    _: *mut RedisModuleCtx,
    name: *mut RedisModuleString,
    raw: *mut RedisModuleKey,
    visit: *mut c_void,
) {
    // SAFETY: this is what `step` passed.
    unsafe { (*visit.cast::<Visit>())(&mut ScannedKey { name, raw }) }
}

impl Default for Scan {
    fn default() -> Self {
        // SAFETY: the function has no preconditions.
        Self(unsafe { api!(RedisModule_ScanCursorCreate)() })
    }
}

impl Scan {
    /// Visits a few keys of the selected database, and says whether more remain.
    pub fn step(&mut self, server: &mut Server, mut visit: Visit) -> bool {
        // SAFETY: the context and the cursor are valid, and `visit` outlives the call.
        unsafe {
            api!(RedisModule_Scan)(
                server.raw(),
                self.0,
                Some(visit_key),
                (&raw mut visit).cast(),
            ) != 0
        }
    }
}

impl Drop for Scan {
    fn drop(&mut self) {
        // SAFETY: this is the cursor's only owner.
        unsafe { api!(RedisModule_ScanCursorDestroy)(self.0) }
    }
}

type VisitField<'v> = &'v mut dyn FnMut(&[u8], &[u8]);

unsafe extern "C" fn visit_field(
    _: *mut RedisModuleKey,
    name: *mut RedisModuleString,
    value: *mut RedisModuleString,
    visit: *mut c_void,
) {
    // SAFETY: this is what `walk` passed, and the strings live as long as the visit. A member has no value.
    unsafe {
        let value = value
            .as_ref()
            .map_or(&[][..], |value| Str::from_raw(value).bytes());
        (*visit.cast::<VisitField>())(Str::from_raw(name).bytes(), value)
    }
}

impl ReadKey<'_> {
    /// Shows `visit` each live field of a native hash, or member of a set or sorted set, for as long
    /// as it returns true. Any other key has none.
    pub fn walk(&self, visit: &mut dyn FnMut(&[u8], &[u8]) -> bool) {
        let goes_on =
            Cell::new([KeyType::Hash, KeyType::Set, KeyType::SortedSet].contains(&self.key_type()));
        let mut visit: VisitField =
            &mut |name, value| goes_on.update(|on| on && visit(name, value));
        let (scan, visit) = (Scan::default(), (&raw mut visit).cast());
        // SAFETY: the handle is open and the cursor valid, and `visit` outlives the calls. The key
        // borrows the server, so the value does not change meanwhile.
        let step =
            || unsafe { api!(RedisModule_ScanKey)(self.raw(), scan.0, Some(visit_field), visit) };
        while goes_on.get() && step() != 0 {}
    }
}
