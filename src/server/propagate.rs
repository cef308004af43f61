//! Telling others about a change: replicas and the AOF, watchers, and subscribers.

use super::extensions::EXTENSIONS;
use super::{Context, Global, OwnedStr, Str, log};
use redis_module::raw;
use smallvec::SmallVec;
use std::ffi::CStr;
use std::{iter, ptr};

const PXAT: &[u8] = b"PXAT";
const FIELDS: &[u8] = b"FIELDS";
const ONE: &[u8] = b"1";
/// Most replicated commands contain those three words, so their strings are shared. With them is
/// how many more words they may serve.
static COMMON_STRINGS: Global<(Vec<OwnedStr>, usize)> = Global::new((Vec::new(), 0));
/// The server holds each use until a transaction or script ends, and Redis 8.8 aborts at 2^23
/// references to one string.
const MAX_USES: usize = 1 << 16;

/// The format for up to as many words as a change to one field has.
const FEW_STRINGS: &CStr = c"sssssss";
const FEW: usize = FEW_STRINGS.count_bytes();

/// Where Redis 8.8 keeps its S, T, I and V flags, in that order.
const SUBKEY_FLAGS_SHIFT: i32 = 19;

/// On 6.x the deletion of an expired key overtakes what the module has replicated so far.
pub fn replicates_in_order() -> bool {
    has_api!(RedisModule_GetDbIdFromIO)
}

/// On 6.x a client that a timer has unblocked gets its reply only in the next turn of the event loop.
pub fn timers_wake_clients() -> bool {
    has_api!(RedisModule_GetDbIdFromIO)
}

/// A command's arguments, as strings and as their bytes.
#[derive(Clone, Copy, Default)]
pub struct Arguments<'a> {
    pub strings: &'a [Str<'a>],
    pub bytes: &'a [&'a [u8]],
}

impl<'a> Arguments<'a> {
    /// The string of `word`, if it is one of the next few arguments. Effects keep the order of the
    /// arguments, so looking further would rarely pay.
    #[inline]
    fn take(&mut self, word: &[u8]) -> Option<Str<'a>> {
        let near = &self.bytes[..self.bytes.len().min(8)];
        let at = near.iter().position(|&bytes| ptr::eq(bytes, word))?;
        let string = self.strings[at];
        (self.strings, self.bytes) = (&self.strings[at + 1..], &self.bytes[at + 1..]);
        Some(string)
    }
}

impl Context<'_> {
    /// Replicates `command key words...`. Words found in `arguments` are shared, once each, instead
    /// of copied.
    pub fn replicate(self, command: &CStr, key: &[u8], words: &[&[u8]], arguments: &mut Arguments) {
        let (context, command, count) = (self.raw(), command.as_ptr(), 1 + words.len());
        let (mut few, mut many) = ([ptr::null_mut(); FEW], Vec::new());
        if count > FEW {
            many.resize(count, ptr::null_mut());
        }
        let strings = if count > FEW { &mut many[..] } else { &mut few };
        let (mut made, mut rest) = (SmallVec::<[OwnedStr; 4]>::new(), *arguments);
        COMMON_STRINGS.with(|(common, uses_left)| {
            if *uses_left < count {
                (*common, *uses_left) = (OwnedStr::all([PXAT, FIELDS, ONE]), MAX_USES);
            }
            *uses_left = uses_left.saturating_sub(count);
            for (string, word) in strings
                .iter_mut()
                .zip(iter::once(key).chain(words.iter().copied()))
            {
                *string = match word {
                    PXAT => common[0].as_str().raw(),
                    FIELDS => common[1].as_str().raw(),
                    ONE => common[2].as_str().raw(),
                    _ => match rest.take(word) {
                        Some(argument) => argument.raw(),
                        None => {
                            let new = OwnedStr::new(word);
                            let raw = new.as_str().raw();
                            made.push(new);
                            raw
                        }
                    },
                };
            }
        });
        *arguments = rest;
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
    pub fn replicate_strings(self, command: &CStr, words: &[Str]) {
        let (command, format) = (command.as_ptr(), c"v".as_ptr());
        // SAFETY: `v` takes an array of live strings and its length. The server retains them.
        unsafe {
            checked!(RedisModule_Replicate(
                self.raw(),
                command,
                format,
                words.as_ptr(),
                words.len()
            ))
        };
    }

    /// Replicates the running command as the client sent it.
    pub fn replicate_verbatim(self) {
        // SAFETY: the context is valid.
        unsafe { checked!(RedisModule_ReplicateVerbatim(self.raw())) };
    }

    /// Aborts transactions that watch the key, and invalidates it in clients' caches.
    #[inline]
    pub fn signal_modified(self, key: Str) {
        // SAFETY: the context and the key are valid.
        unsafe { checked!(RedisModule_SignalModifiedKey(self.raw(), key.raw())) };
    }

    #[inline]
    fn notify(self, class: i32, event: &CStr, key: Str) {
        // SAFETY: the context, the name and the key are valid.
        unsafe {
            checked!(RedisModule_NotifyKeyspaceEvent(
                self.raw(),
                class,
                event.as_ptr(),
                key.raw()
            ))
        };
    }

    pub fn notify_generic(self, event: &CStr, key: Str) {
        self.notify(raw::REDISMODULE_NOTIFY_GENERIC, event, key);
    }

    pub fn notify_deleted(self, key: Str) {
        self.notify_generic(c"del", key);
    }

    /// Sends a keyspace event of the hash class. `fields` feed the server's own field-level channels.
    #[inline]
    pub fn notify_hash(self, event: &CStr, key: Str, fields: &[&[u8]]) {
        let Some(notify) = EXTENSIONS
            .notify_with_subkeys
            .filter(|_| !fields.is_empty())
        else {
            return self.notify(raw::REDISMODULE_NOTIFY_HASH, event, key);
        };
        let (class, fields) = (raw::REDISMODULE_NOTIFY_HASH, OwnedStr::all(fields));
        // SAFETY: an `OwnedStr` is a transparent string pointer, and all outlive the call.
        let status = unsafe {
            notify(
                self.raw(),
                class,
                event.as_ptr(),
                key.raw(),
                fields.as_ptr().cast(),
                fields.len() as _,
            )
        };
        log::check(status, "RedisModule_NotifyKeyspaceEventWithSubkeys");
    }

    /// The field-level channels that the server itself publishes hash events on: S, T, I and V from
    /// the lowest bit up.
    #[inline]
    pub fn own_field_channels(self) -> u8 {
        // SAFETY: the function has no preconditions.
        let flags = EXTENSIONS.notify_with_subkeys.map_or(0, |_| unsafe {
            api!(RedisModule_GetNotifyKeyspaceEvents)()
        });
        match flags & raw::REDISMODULE_NOTIFY_HASH {
            0 => 0,
            _ => (flags >> SUBKEY_FLAGS_SHIFT & 0b1111) as u8,
        }
    }

    /// In a cluster the message goes to every node.
    pub fn publish(self, channel: &[u8], message: &[u8]) {
        let (channel, message) = (OwnedStr::new(channel), OwnedStr::new(message));
        // SAFETY: the context and both strings are valid.
        unsafe {
            api!(RedisModule_PublishMessage)(
                self.raw(),
                channel.as_str().raw(),
                message.as_str().raw(),
            )
        };
    }
}
