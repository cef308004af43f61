//! Clients that wait for their reply.
//!
//! The server's own timeout is not used: in some versions, a client that is woken in the turn of the event
//! loop in which it times out gets no reply at all.

use crate::OK;
use crate::context::Server;
use crate::lock::{Lock, Locked};
use crate::string::{Arguments, Str};
use redis_module::raw::{self, RedisModuleBlockedClient, RedisModuleCtx, RedisModuleString};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::ptr;

/// Names one wait. It may outlive the wait, and then does nothing.
#[derive(Clone, Copy)]
pub struct Waiter {
    /// The address of the server's handle, which a later wait can have too.
    handle: usize,
    serial: u64,
}

pub trait Resume {
    /// Replies to a client that has been woken, by the module or by `CLIENT UNBLOCK`.
    fn resume(server: &mut Server, arguments: Arguments);
}

/// The serial number of each handle that has not been given back.
static WAITING: Locked<RefCell<BTreeMap<usize, u64>>> = Locked::new(RefCell::new(BTreeMap::new()));
static SERIAL: Locked<Cell<u64>> = Locked::new(Cell::new(0));

impl Server<'_> {
    /// Leaves the running command without a reply until [`Waiter::wake`]. `None` where a client cannot
    /// wait, as in a transaction or a script.
    pub fn block<R: Resume>(&mut self) -> Option<Waiter> {
        if self.1.is_null()
            || self.is_in_transaction_or_script()
            || self.has_flag(raw::REDISMODULE_CTX_FLAGS_DENY_BLOCKING)
        {
            return None;
        }
        // A command can block only once.
        self.1 = ptr::null_mut();
        // SAFETY: the context is that of a command that may block, and the callbacks have the right
        // signatures. The handle lives until it is given back.
        let handle = unsafe {
            let handle = api!(RedisModule_BlockClient)(
                self.raw(),
                Some(on_wake::<R>),
                Some(on_unblock::<R>),
                None,
                0,
            );
            api!(RedisModule_SetDisconnectCallback)(handle, Some(on_disconnect));
            handle.expose_provenance()
        };
        let serial = SERIAL.get(self.lock());
        let serial = serial.replace(serial.get() + 1);
        WAITING.get(self.lock()).borrow_mut().insert(handle, serial);
        Some(Waiter { handle, serial })
    }
}

impl Waiter {
    pub fn is_waiting(self, lock: Lock) -> bool {
        WAITING.get(lock).borrow().get(&self.handle) == Some(&self.serial)
    }

    /// The reply is written later in this turn of the event loop.
    pub fn wake(self, lock: Lock) {
        if self.is_waiting(lock) {
            give_back(lock, self.handle);
        }
    }
}

/// The server frees a handle only after this, even if its client has gone.
fn give_back(lock: Lock, handle: usize) {
    if WAITING.get(lock).borrow_mut().remove(&handle).is_some() {
        let handle = ptr::with_exposed_provenance_mut(handle);
        // SAFETY: the handle was in the map, so it is alive and is given back only now.
        unsafe { checked!(RedisModule_UnblockClient(handle, ptr::null_mut())) };
    }
}

unsafe extern "C" fn on_wake<R: Resume>(
    context: *mut RedisModuleCtx,
    words: *mut *mut RedisModuleString,
    count: c_int,
) -> c_int {
    // SAFETY: the context and the command's words live until this callback returns.
    let (mut server, strings) = unsafe {
        (
            Server::from_raw(context),
            Str::slice(words.add(1), count - 1),
        )
    };
    let bytes = &Vec::from_iter(strings.iter().map(|word| word.bytes()));
    R::resume(&mut server, Arguments { strings, bytes });
    OK
}

unsafe extern "C" fn on_unblock<R: Resume>(
    context: *mut RedisModuleCtx,
    words: *mut *mut RedisModuleString,
    count: c_int,
) -> c_int {
    // SAFETY: this callback gets what `on_wake` does, and its context knows the handle.
    unsafe {
        on_disconnect(context, api!(RedisModule_GetBlockedClientHandle)(context));
        on_wake::<R>(context, words, count)
    }
}

unsafe extern "C" fn on_disconnect(_: *mut RedisModuleCtx, handle: *mut RedisModuleBlockedClient) {
    // SAFETY: the server makes this callback under its lock.
    give_back(unsafe { Lock::assume() }, handle.addr());
}
