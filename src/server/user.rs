//! The ACL user behind a command, on 7.0 and later.

use super::extensions::EXTENSIONS;
use super::{Context, OK, OwnedStr, Str};
use redis_module::raw::{self, RedisModuleUser};
use smallvec::SmallVec;
use std::ffi::c_int;
use std::io;
use std::ptr::{self, NonNull};

pub struct User {
    name: OwnedStr,
    db: u32,
    /// `None` where they are out of reach, as for a user that another module made.
    rules: Option<NonNull<RedisModuleUser>>,
}

impl User {
    pub fn can_be_checked() -> bool {
        has_api!(RedisModule_ACLCheckCommandPermissions)
    }

    /// `None` if the command runs with all rights, as one that another module calls does.
    pub fn of(context: Context) -> Option<Self> {
        let (raw, db) = (context.raw(), context.db());
        // SAFETY: the context is that of a command, and the server has the 7.0 API. Both functions
        // return a string that the caller owns, or null.
        unsafe {
            let id = api!(RedisModule_GetClientId)(raw);
            let mut name = api!(RedisModule_GetClientUserNameById)(raw, id);
            // A script's client has no id to look up. The other way to ask crashes 7.x if there is
            // no user.
            if name.is_null() {
                match context.has_user() {
                    Some(true) => name = api!(RedisModule_GetCurrentUserName)(raw),
                    Some(false) => return None,
                    None => {
                        let name = OwnedStr::new(b"(unknown, as HELLO is renamed)");
                        return Some(Self {
                            name,
                            db,
                            rules: None,
                        });
                    }
                }
            }
            let name = OwnedStr::from_raw(NonNull::new(name)?);
            let rules = api!(RedisModule_GetModuleUserFromUserName)(name.as_str().raw());
            Some(Self {
                name,
                db,
                rules: NonNull::new(rules),
            })
        }
    }

    pub fn name(&self) -> &[u8] {
        self.name.as_str().bytes()
    }

    /// `None` if the server has no such command. Redis 8 refuses a wrong number of `arguments`.
    pub fn may_run(&self, command: &str, arguments: &[Str]) -> Option<bool> {
        let Some(rules) = self.rules else {
            return Some(false);
        };
        let command = OwnedStr::new(command.as_bytes());
        let mut words = SmallVec::<[_; 16]>::new();
        words.push(command.as_str().raw());
        words.extend(arguments.iter().map(|word| word.raw()));
        let (count, words) = (words.len() as c_int, words.as_mut_ptr());
        // SAFETY: the user and the `count` words are alive, and the reason is optional.
        let status = unsafe {
            match EXTENSIONS.check_permissions {
                Some(check) => check(rules.as_ptr(), words, count, self.db as _, ptr::null_mut()),
                None => api!(RedisModule_ACLCheckCommandPermissions)(rules.as_ptr(), words, count),
            }
        };
        let allowed = status == OK;
        (allowed || io::Error::last_os_error().raw_os_error() == Some(libc::EACCES))
            .then_some(allowed)
    }

    /// Adds an entry to `ACL LOG`.
    pub fn log_denial(&self, context: Context, command: &str) {
        let Some(rules) = self.rules else { return };
        let command = OwnedStr::new(command.as_bytes());
        // SAFETY: the context, the user and the string are alive, and the server copies the string.
        unsafe {
            api!(RedisModule_ACLAddLogEntry)(
                context.raw(),
                rules.as_ptr(),
                command.as_str().raw(),
                raw::RedisModuleACLLogEntryReason_REDISMODULE_ACL_LOG_CMD,
            );
        }
    }
}

impl Drop for User {
    fn drop(&mut self) {
        if let Some(rules) = self.rules {
            // SAFETY: this frees the handle, once, and leaves the server's user alone.
            unsafe { api!(RedisModule_FreeModuleUser)(rules.as_ptr()) };
        }
    }
}
