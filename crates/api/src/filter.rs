//! Command filters, which see every command before the server looks it up.

use crate::lock::{Lock, Locked};
use crate::string::{OwnedStr, Str};
use redis_module::raw::{self, RedisModuleCommandFilter, RedisModuleCommandFilterCtx};
use std::cell::Cell;
use std::ffi::c_int;

pub trait Filter {
    /// It does not see the module's own calls.
    fn filter(lock: Lock, call: &mut Call);
}

/// The words of a command that is about to run, its name first.
pub struct Call(*mut RedisModuleCommandFilterCtx);

impl Call {
    #[inline]
    pub fn word_count(&self) -> usize {
        // SAFETY: the filter is running.
        unsafe { api!(RedisModule_CommandFilterArgsCount)(self.0) as usize }
    }

    #[inline]
    pub fn word(&self, at: usize) -> Option<&[u8]> {
        let at = at.try_into().ok()?;
        // SAFETY: the filter is running, and a word lives until it is replaced. A bad index gives null.
        unsafe {
            api!(RedisModule_CommandFilterArgGet)(self.0, at)
                .as_ref()
                .map(|word| Str::from_raw(word).bytes())
        }
    }

    /// The words after the command's name.
    pub fn arguments(&self) -> Vec<&[u8]> {
        (1..).map_while(|at| self.word(at)).collect()
    }

    pub fn rename(&mut self, name: &[u8]) {
        self.replace(0, name);
    }

    /// Replaces the words after the command's name.
    ///
    /// # Panics
    /// If there are more new words than old ones.
    pub fn shorten_arguments_to(&mut self, words: &[Vec<u8>]) {
        assert!(words.len() < self.word_count());
        for at in (words.len() + 1..self.word_count()).rev() {
            // SAFETY: the filter is running, and nothing borrows the word.
            unsafe { checked!(RedisModule_CommandFilterArgDelete(self.0, at as c_int)) };
        }
        (1..)
            .zip(words)
            .for_each(|(at, word)| self.replace(at, word));
    }

    fn replace(&mut self, at: c_int, word: &[u8]) {
        // SAFETY: the filter is running. The server takes the string, which must be fresh because
        // scripts reuse theirs.
        unsafe {
            checked!(RedisModule_CommandFilterArgReplace(
                self.0,
                at,
                OwnedStr::new(word).into_raw()
            ))
        };
    }
}

/// A filter that is registered. Dropping the handle leaves it so.
pub struct FilterHandle(*mut RedisModuleCommandFilter);

// SAFETY: the pointer is used only under the server's lock.
unsafe impl Send for FilterHandle {}

static IS_FILTERING: Locked<Cell<bool>> = Locked::new(Cell::new(false));

unsafe extern "C" fn run<F: Filter>(call: *mut RedisModuleCommandFilterCtx) {
    // SAFETY: the server runs filters under its lock.
    let lock = unsafe { Lock::assume() };
    IS_FILTERING.get(lock).set(true);
    F::filter(lock, &mut Call(call));
    IS_FILTERING.get(lock).set(false);
}

impl Lock<'_> {
    /// An old server keeps the filters of a module that failed to load, so a load adds them last.
    pub fn add_filter<F: Filter>(self) -> FilterHandle {
        let (context, flags) = (
            self.detached_context().raw(),
            raw::REDISMODULE_CMDFILTER_NOSELF as _,
        );
        // SAFETY: the context is the module's, and the callback has the filter signature.
        FilterHandle(unsafe {
            api!(RedisModule_RegisterCommandFilter)(context, Some(run::<F>), flags)
        })
    }

    /// # Panics
    /// Inside a filter, while the server is walking its list of them.
    pub fn remove_filter(self, filter: FilterHandle) {
        assert!(!IS_FILTERING.get(self).get());
        // SAFETY: the context is the module's, and the handle is given up, so this happens once.
        unsafe {
            checked!(RedisModule_UnregisterCommandFilter(
                self.detached_context().raw(),
                filter.0
            ))
        };
    }
}
