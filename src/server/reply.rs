//! Replies to the client of a command.

use super::Context;
use super::extensions::EXTENSIONS;
use redis_module::raw;
use std::ffi::CString;
use xhash_commands::{Error, LongDouble, Reply};

/// No reply function re-enters the module, so a reply may be written while a hash is borrowed.
pub struct Client<'a>(pub Context<'a>);

impl Client<'_> {
    pub fn error(&mut self, error: &Error) {
        let text = CString::new(error.text()).unwrap_or_default();
        // SAFETY: the context is valid, and the server copies the text.
        unsafe { api!(RedisModule_ReplyWithError)(self.0.raw(), text.as_ptr()) };
    }

    /// Replies with a map or an array whose elements `write` sends and counts.
    pub fn counted_later(&mut self, as_map: bool, write: impl FnOnce(&mut Self) -> usize) {
        let (context, later) = (self.0.raw(), raw::REDISMODULE_POSTPONED_LEN.into());
        // SAFETY: the context is valid, and the length is set once, by the function for its kind.
        unsafe {
            match optional_api!(RedisModule_ReplyWithMap).filter(|_| as_map) {
                Some(map) => {
                    map(context, later);
                    api!(RedisModule_ReplySetMapLength)(context, (write(self) / 2) as _);
                }
                None => {
                    api!(RedisModule_ReplyWithArray)(context, later);
                    api!(RedisModule_ReplySetArrayLength)(context, write(self) as _);
                }
            }
        }
    }
}

impl Reply for Client<'_> {
    fn ok(&mut self) {
        // SAFETY: the context is valid.
        unsafe { api!(RedisModule_ReplyWithSimpleString)(self.0.raw(), c"OK".as_ptr()) };
    }

    fn null(&mut self) {
        // SAFETY: the context is valid.
        unsafe { api!(RedisModule_ReplyWithNull)(self.0.raw()) };
    }

    fn integer(&mut self, number: i64) {
        // SAFETY: the context is valid.
        unsafe { api!(RedisModule_ReplyWithLongLong)(self.0.raw(), number) };
    }

    fn float(&mut self, number: LongDouble) {
        match EXTENSIONS
            .reply_with_long_double
            .filter(|_| self.is_resp3())
        {
            // SAFETY: the function takes a context, which is valid, and a long double.
            Some(function) => unsafe { number.pass_to(function.as_ptr(), self.0.raw().cast()) },
            None => self.bulk(&number.to_text()),
        }
    }

    fn bulk(&mut self, bytes: &[u8]) {
        // SAFETY: the context is valid, and the server copies the bytes.
        unsafe {
            api!(RedisModule_ReplyWithStringBuffer)(
                self.0.raw(),
                bytes.as_ptr().cast(),
                bytes.len(),
            )
        };
    }

    fn array(&mut self, length: usize) {
        // SAFETY: the context is valid.
        unsafe { api!(RedisModule_ReplyWithArray)(self.0.raw(), length as _) };
    }

    fn map(&mut self, pairs: usize) {
        // SAFETY: the context is valid.
        let sent = unsafe {
            optional_api!(RedisModule_ReplyWithMap).map(|map| map(self.0.raw(), pairs as _))
        };
        if sent.is_none() {
            self.array(pairs * 2);
        }
    }

    /// Always false on 6.x, which does not tell.
    fn is_resp3(&self) -> bool {
        self.0.has_flag(raw::REDISMODULE_CTX_FLAGS_RESP3)
    }
}
