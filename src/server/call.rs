//! Running the server's own commands. They can re-enter the module.

use super::{Context, OwnedStr, Str, is_placeholder};
use redis_module::raw::{self, RedisModuleCallReply};
use std::ffi::CStr;
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::{io, slice};

/// A command's reply, or one element of it.
#[repr(transparent)]
pub struct Answer(NonNull<RedisModuleCallReply>);

/// Owns an [`Answer`], which must not outlive its context.
pub struct Called<'a>(Answer, PhantomData<Context<'a>>);

/// False if the server lacks the command, or `rename-command` has changed its name. It can then be
/// neither called nor replicated.
pub fn has_command(name: &CStr) -> bool {
    let word = OwnedStr::new(name.to_bytes());
    let (context, mut words, mut count) = (Context::detached().raw(), word.as_str().raw(), 0);
    // SAFETY: the context and the one word are alive. The caller frees the result, which may be null.
    let is_unknown = unsafe {
        let keys = api!(RedisModule_GetCommandKeys)(context, &mut words, 1, &mut count);
        let is_unknown =
            keys.is_null() && io::Error::last_os_error().kind() == io::ErrorKind::NotFound;
        api!(RedisModule_Free)(keys.cast());
        is_unknown
    };
    !is_unknown && !is_placeholder(name.to_bytes())
}

impl<'a> Context<'a> {
    /// Not replicated. `None` if the server would not run the command, as for a key that this
    /// node does not serve.
    pub fn call(self, command: &CStr, words: &[&[u8]]) -> Option<Called<'a>> {
        let words = OwnedStr::all(words);
        let words: Vec<_> = words.iter().map(OwnedStr::as_str).collect();
        self.call_strings(command, &words)
    }

    /// As [`Context::call`], without copying the words.
    pub fn call_strings(self, command: &CStr, words: &[Str]) -> Option<Called<'a>> {
        self.call_with(c"v", command, words)
    }

    /// Runs a command in place of the current one, with its reply and its replication. False, with
    /// no reply, if the server would not run it.
    ///
    /// On 6.x a write overtakes what the current command has replicated, so it must be the only one.
    pub fn forward(self, command: &CStr, words: &[Str], writes: bool) -> bool {
        // `0`, from 7.0, answers in the client's protocol.
        let format = match (has_api!(RedisModule_ReplyWithMap), writes) {
            (true, true) => c"0!v",
            (true, false) => c"0v",
            (false, true) => c"!v",
            (false, false) => c"v",
        };
        let Some(reply) = self.call_with(format, command, words) else {
            return false;
        };
        // SAFETY: the context and the reply are alive, and the server copies the reply.
        unsafe {
            checked!(RedisModule_ReplyWithCallReply(
                self.raw(),
                reply.0.0.as_ptr()
            ))
        };
        true
    }

    /// Whether the caller has an ACL user; for 7.0 and later. `C` refuses a caller with none, and
    /// no rule can deny `HELLO`. `None` if that is renamed.
    pub(super) fn has_user(self) -> Option<bool> {
        let runs = |format| self.call_with(format, c"HELLO", &[]).is_some();
        let has_user = runs(c"Cv");
        (has_user || runs(c"v")).then_some(has_user)
    }

    /// `format` is flags and one `v`.
    fn call_with(self, format: &CStr, command: &CStr, words: &[Str]) -> Option<Called<'a>> {
        if is_placeholder(command.to_bytes()) {
            return None;
        }
        // SAFETY: `v` takes an array of live strings and its length.
        let reply = unsafe {
            api!(RedisModule_Call)(
                self.raw(),
                command.as_ptr(),
                format.as_ptr(),
                words.as_ptr(),
                words.len(),
            )
        };
        NonNull::new(reply).map(|reply| Called(Answer(reply), PhantomData))
    }
}

impl Answer {
    fn is(&self, kind: isize) -> bool {
        // SAFETY: the reply is alive.
        unsafe { api!(RedisModule_CallReplyType)(self.0.as_ptr()) as isize == kind }
    }

    pub fn is_error(&self) -> bool {
        self.is(raw::REDISMODULE_REPLY_ERROR)
    }

    pub fn integer(&self) -> Option<i64> {
        // SAFETY: the reply is alive.
        self.is(raw::REDISMODULE_REPLY_INTEGER)
            .then(|| unsafe { api!(RedisModule_CallReplyInteger)(self.0.as_ptr()) })
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        let mut length = 0;
        // SAFETY: a string reply holds its bytes for as long as it lives.
        self.is(raw::REDISMODULE_REPLY_STRING).then(|| unsafe {
            let start = api!(RedisModule_CallReplyStringPtr)(self.0.as_ptr(), &mut length);
            slice::from_raw_parts(start.cast(), length)
        })
    }

    /// Shows `read` one element of an array.
    pub fn element<R>(&self, index: usize, read: impl FnOnce(&Self) -> Option<R>) -> Option<R> {
        // SAFETY: the reply is alive and owns its elements; a bad index or type gives null.
        let element = unsafe { api!(RedisModule_CallReplyArrayElement)(self.0.as_ptr(), index) };
        read(&Self(NonNull::new(element)?))
    }

    /// The elements of an array, with `None` for each that is not a string.
    fn strings(&self) -> Option<Vec<Option<&[u8]>>> {
        // SAFETY: the reply is alive.
        let length = unsafe { api!(RedisModule_CallReplyLength)(self.0.as_ptr()) };
        let string = |index| self.element(index, |element| element.bytes().map(ptr::from_ref));
        // SAFETY: an element's bytes live as long as the whole reply.
        let strings = (0..length).map(|index| string(index).map(|bytes| unsafe { &*bytes }));
        self.is(raw::REDISMODULE_REPLY_ARRAY)
            .then(|| strings.collect())
    }

    /// The cursor and the words of a reply to `HSCAN`.
    pub fn page(&self) -> Option<(&[u8], Vec<&[u8]>)> {
        let words: Vec<_> = self.element(1, |words| {
            let words = words.strings()?.into_iter();
            words.map(|word| word.map(ptr::from_ref)).collect()
        })?;
        // SAFETY: an element's bytes live as long as the whole reply.
        let words = words.into_iter().map(|bytes| unsafe { &*bytes });
        Some(((*self.strings()?.first()?)?, words.collect()))
    }
}

impl std::ops::Deref for Called<'_> {
    type Target = Answer;

    fn deref(&self) -> &Answer {
        &self.0
    }
}

impl Drop for Called<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the reply's only owner.
        unsafe { api!(RedisModule_FreeCallReply)(self.0.0.as_ptr()) }
    }
}
