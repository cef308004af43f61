//! Registering commands.

mod description;
mod keys;

pub use description::{Argument, ArgumentKind, Description};
pub use keys::{KeyAccess, Keys};

use crate::OK;
use crate::context::{Loader, Server};
use crate::lock::{Lock, Locked};
use crate::old_resp3::{CARRIERS, Carrier};
use crate::string::{Arguments, Str};
use redis_module::raw::{RedisModuleCtx, RedisModuleString};
use std::cell::Cell;
use std::ffi::{CStr, CString, c_int};

/// How many commands a module can register.
pub const MAX_COMMANDS: usize = 256;

type Handler = dyn Fn(&mut Server, &Str, Arguments) + Sync;
type Entry = unsafe extern "C" fn(*mut RedisModuleCtx, *mut *mut RedisModuleString, c_int) -> c_int;

static HANDLERS: Locked<[Cell<Option<&Handler>>; MAX_COMMANDS]> =
    Locked::new([const { Cell::new(None) }; MAX_COMMANDS]);
static COUNT: Locked<Cell<usize>> = Locked::new(Cell::new(0));

/// The server passes a command's callback no data, so each command needs a function of its own.
unsafe extern "C" fn entry<const ROW: usize, const COLUMN: usize>(
    context: *mut RedisModuleCtx,
    words: *mut *mut RedisModuleString,
    count: c_int,
) -> c_int {
    // SAFETY: these are the arguments of a command callback.
    unsafe { run(context, words, count, (ROW * 16 + COLUMN) as u8) }
}

macro_rules! entries {
    ($($row:literal)*) => { [$(entries!(@row $row; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)),*] };
    (@row $row:literal; $($column:literal)*) => { [$(entry::<$row, $column>),*] };
}

static ENTRIES: [[Entry; 16]; MAX_COMMANDS / 16] = entries!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);

/// # Safety
/// The first three arguments are those of a command callback.
#[inline(never)]
unsafe extern "C" fn run(
    context: *mut RedisModuleCtx,
    words: *mut *mut RedisModuleString,
    count: c_int,
    number: u8,
) -> c_int {
    // SAFETY: the context and the words live until the callback returns, and the name is the first.
    let (mut server, name, strings) = unsafe {
        (
            Server::from_raw(context),
            Str::from_raw(*words),
            Str::slice(words.add(1), count - 1),
        )
    };
    server.1 = words;
    // A plain array is quicker to fill than a `SmallVec`, and most commands fit.
    let (mut few, mut many) = ([&[][..]; 12], Vec::new());
    let bytes = few.get_mut(..strings.len()).unwrap_or_else(|| {
        many.resize(strings.len(), &[][..]);
        &mut many
    });
    for (bytes, string) in bytes.iter_mut().zip(strings) {
        *bytes = string.bytes();
    }
    if let Some(handler) = HANDLERS.get(server.lock())[usize::from(number)].get() {
        handler(&mut server, name, Arguments { strings, bytes });
    }
    OK
}

/// A library whose load failed can stay in memory until the next try.
pub(crate) fn forget_all(lock: Lock) {
    COUNT.get(lock).set(0);
}

impl Loader<'_> {
    /// The handler gets the name as the client spelled it, and the words after it. Fails if the server already has a command of this name.
    pub fn add_command(
        &mut self,
        description: &Description,
        handler: impl Fn(&mut Server, &Str, Arguments) + Sync + 'static,
    ) -> Result<(), String> {
        let finds_keys = description.keys.are_asked_for(self.lock());
        let handler: Box<Handler> = match finds_keys {
            false => Box::new(handler),
            true => Box::new(move |server, name, words| {
                if !keys::report_counted(server, words.bytes) {
                    handler(server, name, words);
                }
            }),
        };
        let refusal = || format!("cannot register {}", description.name);
        let number = COUNT.get(self.lock()).get();
        let entry = *ENTRIES.as_flattened().get(number).ok_or_else(refusal)?;
        let text = |text: &str| CString::new(text).map_err(|_| refusal());
        let flags = description.flags.clone() + if finds_keys { " getkeys-api" } else { "" };
        let (name, flags) = (text(description.name)?, text(&flags)?);
        let (first_key, last_key) = description.keys.range();
        // SAFETY: the context is that of the load, and the server copies the texts.
        if unsafe {
            api!(RedisModule_CreateCommand)(
                self.raw(),
                name.as_ptr(),
                Some(entry),
                flags.as_ptr(),
                first_key,
                last_key,
                first_key,
            )
        } != OK
        {
            return Err(refusal());
        }
        HANDLERS.get(self.lock())[number].set(Some(Box::leak(handler)));
        COUNT.get(self.lock()).set(number + 1);
        let is_described = description.attach(self);
        is_described.then_some(()).ok_or_else(refusal)
    }
}

impl Loader<'_> {
    /// Makes [`Client::as_the_server_would`](crate::Client::as_the_server_would) work on Redis 6.
    ///
    /// That takes an integer reply of each length. Only a command can make one, and any of the server's
    /// may be renamed, so `own_command` stands in for a moment. It must take no key.
    pub fn prepare_resp3(&mut self, own_command: &CStr) {
        let lock = self.lock();
        if lock.capabilities().speaks_resp3 {
            return;
        }
        let echo: &Handler = &|server: &mut Server, _: &Str, words: Arguments| {
            server
                .client()
                .integer(10_i64.pow(words.bytes.len() as u32));
        };
        let handlers = HANDLERS
            .get(lock)
            .each_ref()
            .map(|handler| handler.replace(Some(echo)));
        let mut server = self.detached();
        let carriers = (0..10).map(|zeroes| {
            Some(Carrier(
                server.call(own_command, &vec![&b""[..]; zeroes])?.leak(),
            ))
        });
        *CARRIERS.get(lock).borrow_mut() = carriers.collect::<Option<_>>().unwrap_or_default();
        for (cell, handler) in HANDLERS.get(lock).iter().zip(handlers) {
            cell.set(handler);
        }
    }
}
