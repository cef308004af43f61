//! Sending commands to replicas and the AOF.

use crate::context::{Context, RunningCommand, Server};
use crate::lock::Locked;
use crate::log;
use crate::string::{Arguments, Kept, OwnedStr, Str};
use smallvec::SmallVec;
use std::cell::RefCell;
use std::ffi::CStr;
use std::{iter, ptr};

/// Commands that set a deadline all contain these words, so their strings are shared.
const PXAT: &[u8] = b"PXAT";
const FIELDS: &[u8] = b"FIELDS";
const MEMBERS: &[u8] = b"MEMBERS";
const ONE: &[u8] = b"1";

struct Common {
    strings: Option<Kept<[OwnedStr; 4]>>,
    uses_left: usize,
}

static COMMON: Locked<RefCell<Common>> = Locked::new(RefCell::new(Common {
    strings: None,
    uses_left: 0,
}));
/// The server holds each use until a transaction or script ends, and Redis 8.8 aborts at 2^23
/// references to one string.
const MAX_USES: usize = 1 << 16;

/// The format for up to as many words as a change to one field has.
const FEW_STRINGS: &CStr = c"sssssss";
const FEW: usize = FEW_STRINGS.count_bytes();

/// Replicates on behalf of one command, or of a timer.
pub struct Replicator<'a> {
    context: Context<'a>,
    /// From the same [`Server`] as the context, so it tells whether that is a command's.
    running: RunningCommand,
    /// The command's arguments that have not been replicated yet.
    unused: Arguments<'a>,
}

/// The string of `word`, if it is one of the next few arguments. Replicated words keep the order of
/// the arguments, so looking further would rarely pay.
#[inline]
fn take<'a>(arguments: &mut Arguments<'a>, word: &[u8]) -> Option<&'a Str> {
    let near = &arguments.bytes[..arguments.bytes.len().min(8)];
    let at = near.iter().position(|&bytes| ptr::eq(bytes, word))?;
    let string = arguments.strings[at];
    (arguments.strings, arguments.bytes) =
        (&arguments.strings[at + 1..], &arguments.bytes[at + 1..]);
    Some(string)
}

impl<'a> Replicator<'a> {
    /// Words that are among `arguments` will be shared, once each, instead of copied.
    #[inline]
    pub fn new(server: &Server<'a>, arguments: Arguments<'a>) -> Self {
        Self {
            context: server.context(),
            running: server.1,
            unused: arguments,
        }
    }

    #[inline]
    pub fn context(&self) -> Context<'a> {
        self.context
    }

    /// Replicates `command key words...`.
    pub fn replicate(&mut self, command: &CStr, key: &[u8], words: &[&[u8]]) {
        let (context, command, count) = (self.context.raw(), command.as_ptr(), 1 + words.len());
        let (mut few, mut many) = ([ptr::null_mut(); FEW], Vec::new());
        if count > FEW {
            many.resize(count, ptr::null_mut());
        }
        let strings = if count > FEW { &mut many[..] } else { &mut few };
        let (mut made, mut unused) = (SmallVec::<[OwnedStr; 20]>::new(), self.unused);
        let common = &mut *COMMON.get(self.context.lock()).borrow_mut();
        if common.uses_left < count {
            (common.strings, common.uses_left) = (None, MAX_USES);
        }
        common.uses_left = common.uses_left.saturating_sub(count);
        let Kept([pxat, fields, members, one]) = common
            .strings
            .get_or_insert_with(|| Kept([PXAT, FIELDS, MEMBERS, ONE].map(OwnedStr::new)));
        for (string, word) in strings
            .iter_mut()
            .zip(iter::once(key).chain(words.iter().copied()))
        {
            *string = match word {
                PXAT => pxat.raw(),
                FIELDS => fields.raw(),
                MEMBERS => members.raw(),
                ONE => one.raw(),
                _ => match take(&mut unused, word) {
                    Some(argument) => argument.raw(),
                    None => {
                        let new = OwnedStr::new(word);
                        let raw = new.raw();
                        made.push(new);
                        raw
                    }
                },
            };
        }
        self.unused = unused;
        // SAFETY: each `s` takes a live string, and the pointers beyond the format are ignored. `v`
        // takes an array of live strings and its length. The server retains them.
        let status = unsafe {
            let replicate = api!(RedisModule_Replicate);
            match strings[..] {
                // `v` would make the server reallocate its array.
                [a, b, c, d, e, f, g] => {
                    let format = FEW_STRINGS[FEW - count..].as_ptr();
                    replicate(context, command, format, a, b, c, d, e, f, g)
                }
                _ => replicate(context, command, c"v".as_ptr(), strings.as_ptr(), count),
            }
        };
        log::check(status, "RedisModule_Replicate");
    }

    /// Replicates `command words...` without copying the words.
    pub fn replicate_strings(&mut self, command: &CStr, words: &[&Str]) {
        self.context.replicate(true, command, words);
    }

    /// Replicates the running command's arguments under another name. That costs a third as much as
    /// [`Replicator::replicate`], for which the server looks the name up.
    pub fn replicate_verbatim_as(&mut self, name: &[u8]) {
        assert!(!self.running.is_null(), "no command is running");
        let name = OwnedStr::new(name);
        // SAFETY: the array is the client's own, and nothing else reads it before its first word is put
        // back. The server takes its own references to the words.
        unsafe {
            let own_name = self.running.replace(name.raw());
            self.replicate_verbatim();
            self.running.write(own_name);
        }
    }

    /// Replicates the running command as the client sent it.
    pub fn replicate_verbatim(&mut self) {
        assert!(!self.running.is_null(), "no command is running");
        // SAFETY: the context is that of a running command, so its client has the words to send.
        unsafe { checked!(RedisModule_ReplicateVerbatim(self.context.raw())) };
    }
}

impl Server<'_> {
    /// Sends `command words...` to replicas, and not to the AOF.
    pub fn send_to_replicas(&mut self, command: &CStr, words: &[&[u8]]) {
        let words = OwnedStr::all(words);
        (self.context()).replicate(false, command, OwnedStr::borrow_all(&words));
    }
}

impl Context<'_> {
    fn replicate(self, is_for_aof_too: bool, command: &CStr, words: &[&Str]) {
        let format = if is_for_aof_too { c"v" } else { c"Av" };
        let (command, format, count) = (command.as_ptr(), format.as_ptr(), words.len());
        // SAFETY: `v` takes an array of live strings and its length. The server retains them.
        let status = unsafe {
            api!(RedisModule_Replicate)(self.raw(), command, format, words.as_ptr(), count)
        };
        log::check(status, "RedisModule_Replicate");
    }
}
