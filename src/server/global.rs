//! State that lives as long as the module.

use std::cell::RefCell;
use std::sync::OnceLock;

/// State guarded by the server's own lock. Only `free` runs without that lock, and it checks
/// [`on_main_thread`] first.
pub struct Global<T>(RefCell<T>);

// SAFETY: the server runs one callback at a time under its lock, as the type's contract says.
unsafe impl<T> Sync for Global<T> {}

impl<T> Global<T> {
    pub const fn new(value: T) -> Self {
        Self(RefCell::new(value))
    }

    /// `action` must not open keys, call commands or notify: those can re-enter the module.
    #[inline]
    pub fn with<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        action(&mut self.0.borrow_mut())
    }
}

static MAIN_THREAD: OnceLock<usize> = OnceLock::new();

fn this_thread() -> usize {
    // SAFETY: `pthread_self` has no preconditions.
    unsafe { libc::pthread_self() as usize }
}

pub(super) fn remember_main_thread() {
    MAIN_THREAD.get_or_init(this_thread);
}

pub fn on_main_thread() -> bool {
    MAIN_THREAD.get() == Some(&this_thread())
}
