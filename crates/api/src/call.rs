//! Running the server's own commands.

use crate::context::{Context, Server};
use crate::string::{Opaque, OwnedStr, Str};
use redis_module::raw::{self, RedisModuleCallReply};
use std::ffi::CStr;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::{io, slice};

/// A command's reply, or one element of it.
#[repr(transparent)]
pub struct Answer(Opaque);

/// Owns an [`Answer`], which must not outlive its context.
pub struct Called<'a>(NonNull<RedisModuleCallReply>, PhantomData<Context<'a>>);

impl<'a> Server<'a> {
    /// False if the server lacks the command, or `rename-command` has changed its name. It can then
    /// be neither called nor replicated.
    pub fn has_command(&mut self, name: &CStr) -> bool {
        let (word, mut count) = (OwnedStr::new(name.to_bytes()), 0);
        // SAFETY: the context and the one word are alive. The caller frees the result, which may be null.
        unsafe {
            let keys = api!(RedisModule_GetCommandKeys)(self.raw(), &mut word.raw(), 1, &mut count);
            let is_unknown =
                keys.is_null() && io::Error::last_os_error().kind() == io::ErrorKind::NotFound;
            api!(RedisModule_Free)(keys.cast());
            !is_unknown
        }
    }

    /// The call is not replicated. `None` if the server would not run the command, as for a key that
    /// this node does not serve.
    pub fn call(&mut self, command: &CStr, words: &[&[u8]]) -> Option<Called<'a>> {
        self.call_strings(command, OwnedStr::borrow_all(&OwnedStr::all(words)))
    }

    /// As [`Server::call`], without copying the words.
    pub fn call_strings(&mut self, command: &CStr, words: &[&Str]) -> Option<Called<'a>> {
        // SAFETY: the format has one `v`.
        unsafe { self.call_with(c"v", command, words) }
    }

    /// On 6.x this call overtakes what the current command has replicated, so the two do not mix.
    pub fn call_replicated(&mut self, command: &CStr, words: &[&Str]) -> Option<Called<'a>> {
        // SAFETY: the format has one `v`.
        unsafe { self.call_with(c"!v", command, words) }
    }

    /// As [`Server::call`], and from 7.0 `None` too if the caller's user may not make the call. See
    /// [`Capabilities::calls_as_user`](crate::Capabilities::calls_as_user) for the checks that a command
    /// makes itself.
    pub fn call_as_caller(&mut self, command: &CStr, words: &[&Str]) -> Option<Called<'a>> {
        let has_user = self.lock().capabilities().checks_acl && self.user_name().is_some();
        // SAFETY: the format has one `v`.
        unsafe { self.call_with(if has_user { c"Cv" } else { c"v" }, command, words) }
    }

    /// # Safety
    /// `format` is flags and one `v`.
    pub(crate) unsafe fn call_with(
        &mut self,
        format: &CStr,
        command: &CStr,
        words: &[&Str],
    ) -> Option<Called<'a>> {
        let (command, format) = (command.as_ptr(), format.as_ptr());
        // SAFETY: `v` takes an array of live strings and its length.
        let reply = unsafe {
            api!(RedisModule_Call)(self.raw(), command, format, words.as_ptr(), words.len())
        };
        NonNull::new(reply).map(|reply| Called(reply, PhantomData))
    }
}

impl Answer {
    pub(crate) fn raw(&self) -> *mut RedisModuleCallReply {
        ptr::from_ref(self).cast_mut().cast()
    }

    fn is(&self, kind: isize) -> bool {
        // SAFETY: the reply is alive.
        unsafe { api!(RedisModule_CallReplyType)(self.raw()) as isize == kind }
    }

    /// Whether it is a simple string, such as `+OK`.
    pub fn is_status(&self) -> bool {
        // SAFETY: the reply is alive, and its encoding starts with a byte that gives its type.
        unsafe { *api!(RedisModule_CallReplyProto)(self.raw(), &mut 0).cast::<u8>() == b'+' }
    }

    /// The elements, if it is an array.
    pub fn elements(&self) -> Option<Vec<&Self>> {
        let elements = (0..).map_while(|index| self.element(index));
        self.is(raw::REDISMODULE_REPLY_ARRAY)
            .then(|| elements.collect())
    }

    pub fn integer(&self) -> Option<i64> {
        // SAFETY: the reply is alive.
        self.is(raw::REDISMODULE_REPLY_INTEGER)
            .then(|| unsafe { api!(RedisModule_CallReplyInteger)(self.raw()) })
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        self.text_of(raw::REDISMODULE_REPLY_STRING)
    }

    /// The text of an error, code first.
    pub fn error(&self) -> Option<&[u8]> {
        self.text_of(raw::REDISMODULE_REPLY_ERROR)
    }

    fn text_of(&self, kind: isize) -> Option<&[u8]> {
        let mut length = 0;
        // SAFETY: a string or an error holds its bytes for as long as it lives.
        self.is(kind).then(|| unsafe {
            let start = api!(RedisModule_CallReplyStringPtr)(self.raw(), &mut length);
            slice::from_raw_parts(start.cast(), length)
        })
    }

    /// One element of an array.
    pub fn element(&self, index: usize) -> Option<&Self> {
        // SAFETY: the reply is alive and owns its elements. A bad index or type gives null.
        unsafe {
            api!(RedisModule_CallReplyArrayElement)(self.raw(), index)
                .cast::<Self>()
                .as_ref()
        }
    }
}

impl Called<'_> {
    pub(crate) fn leak(self) -> NonNull<RedisModuleCallReply> {
        std::mem::ManuallyDrop::new(self).0
    }
}

impl Deref for Called<'_> {
    type Target = Answer;

    fn deref(&self) -> &Answer {
        // SAFETY: the reply lives until this is dropped, and an `Answer` has no size.
        unsafe { self.0.cast().as_ref() }
    }
}

impl Drop for Called<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the reply's only owner.
        unsafe { api!(RedisModule_FreeCallReply)(self.0.as_ptr()) }
    }
}
