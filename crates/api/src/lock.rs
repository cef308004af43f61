//! State that lives as long as the module, guarded by the server's own lock.

use std::marker::PhantomData;
use std::sync::OnceLock;

/// Proof that this thread holds the server's lock during `'a`. That is the main thread, or the thread
/// of another module that calls a command. It cannot be sent to another thread.
#[derive(Clone, Copy)]
pub struct Lock<'a>(PhantomData<(&'a (), *mut ())>);

static MAIN_THREAD: OnceLock<usize> = OnceLock::new();

fn this_thread() -> usize {
    // SAFETY: `pthread_self` has no preconditions.
    unsafe { libc::pthread_self() as usize }
}

impl Lock<'_> {
    /// # Safety
    /// This thread holds the server's lock for the lifetime.
    #[inline]
    pub(crate) unsafe fn assume() -> Self {
        Self(PhantomData)
    }

    /// For a callback that the server also makes on its background threads.
    ///
    /// # Safety
    /// The lifetime ends with the callback.
    pub(crate) unsafe fn if_main_thread() -> Option<Self> {
        (MAIN_THREAD.get() == Some(&this_thread())).then_some(Self(PhantomData))
    }
}

/// The server loads modules on its main thread.
pub(crate) fn remember_main_thread() {
    MAIN_THREAD.get_or_init(this_thread);
}

/// A value for a `static`, which only the holder of the server's lock can reach.
pub struct Locked<T>(T);

// SAFETY: as for a mutex. One thread at a time has a `Lock`, and a reference cannot outlive it.
unsafe impl<T: Send> Sync for Locked<T> {}

impl<T> Locked<T> {
    pub const fn new(value: T) -> Self {
        Self(value)
    }

    #[inline]
    pub fn get<'a>(&'a self, _: Lock<'a>) -> &'a T {
        &self.0
    }
}
