//! Keyspace events and Pub/Sub.

use crate::context::{Context, Server};
use crate::log;
use crate::string::{OwnedStr, Str};
use redis_module::raw;
use std::ffi::CStr;

/// Where Redis 8.8 keeps its S, T, I and V flags, in that order.
const SUBKEY_FLAGS_SHIFT: i32 = 19;

#[derive(Clone, Copy)]
#[repr(i32)]
pub enum EventClass {
    Generic = raw::REDISMODULE_NOTIFY_GENERIC,
    Hash = raw::REDISMODULE_NOTIFY_HASH,
    Set = raw::REDISMODULE_NOTIFY_SET,
    List = raw::REDISMODULE_NOTIFY_LIST,
    Stream = raw::REDISMODULE_NOTIFY_STREAM,
}

impl Server<'_> {
    /// Sends a keyspace event. `subkeys` feed the server's own field-level channels, where it has them.
    #[inline]
    pub fn notify(&mut self, class: EventClass, event: &CStr, key: &Str, subkeys: &[&[u8]]) {
        let (context, class, event) = (self.raw(), class as i32, event.as_ptr());
        let with_subkeys = self.lock().extensions().notify_with_subkeys;
        let Some(notify) = with_subkeys.filter(|_| !subkeys.is_empty()) else {
            // SAFETY: the context, the name and the key are valid.
            return unsafe {
                checked!(RedisModule_NotifyKeyspaceEvent(
                    context,
                    class,
                    event,
                    key.raw()
                ))
            };
        };
        let subkeys = OwnedStr::all(subkeys);
        // SAFETY: an `OwnedStr` is a transparent string pointer, and all outlive the call.
        let status = unsafe {
            notify(
                context,
                class,
                event,
                key.raw(),
                subkeys.as_ptr().cast(),
                subkeys.len() as _,
            )
        };
        log::check(status, "RedisModule_NotifyKeyspaceEventWithSubkeys");
    }
}

impl Context<'_> {
    /// The field-level channels that the server itself publishes events of this class on: S, T, I and
    /// V from the lowest bit up.
    #[inline]
    pub fn subkey_channels(self, class: EventClass) -> u8 {
        // SAFETY: the function has no preconditions.
        let read = |_| unsafe { api!(RedisModule_GetNotifyKeyspaceEvents)() };
        let flags = self.lock().extensions().notify_with_subkeys.map_or(0, read);
        match flags & class as i32 {
            0 => 0,
            _ => (flags >> SUBKEY_FLAGS_SHIFT & 0b1111) as u8,
        }
    }

    /// In a cluster the message goes to every node.
    pub fn publish(self, channel: &[u8], message: &[u8]) {
        let (channel, message) = (OwnedStr::new(channel), OwnedStr::new(message));
        // SAFETY: the context and both strings are valid. The result is the number of listeners.
        unsafe { api!(RedisModule_PublishMessage)(self.raw(), channel.raw(), message.raw()) };
    }
}
