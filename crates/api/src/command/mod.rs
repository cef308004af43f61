//! Registering commands.

mod description;

pub use description::{Argument, ArgumentKind, Description, KeyAccess};

use crate::OK;
use crate::context::{Loader, Server};
use crate::lock::{Lock, Locked};
use crate::string::{Arguments, Str};
use redis_module::raw::{RedisModuleCtx, RedisModuleString};
use std::cell::Cell;
use std::ffi::{CString, c_int};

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
        let refusal = || format!("cannot register {}", description.name);
        let number = COUNT.get(self.lock()).get();
        let entry = *ENTRIES.as_flattened().get(number).ok_or_else(refusal)?;
        let text = |text: &str| CString::new(text).map_err(|_| refusal());
        let (name, flags) = (text(description.name)?, text(&description.flags)?);
        let key = c_int::from(description.key.is_some());
        // SAFETY: the context is that of the load, and the server copies the texts.
        if unsafe {
            api!(RedisModule_CreateCommand)(
                self.raw(),
                name.as_ptr(),
                Some(entry),
                flags.as_ptr(),
                key,
                key,
                key,
            )
        } != OK
        {
            return Err(refusal());
        }
        HANDLERS.get(self.lock())[number].set(Some(Box::leak(Box::new(handler))));
        COUNT.get(self.lock()).set(number + 1);
        description.attach(self).then_some(()).ok_or_else(refusal)
    }
}
