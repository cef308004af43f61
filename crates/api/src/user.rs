//! The ACL user behind a command, on 7.0 and later.

use crate::OK;
use crate::context::{Context, Server};
use crate::lock::Locked;
use crate::string::{OwnedStr, Str};
use redis_module::raw::{self, RedisModuleUser};
use smallvec::SmallVec;
use std::cell::Cell;
use std::ffi::c_int;
use std::io;
use std::ptr::{self, NonNull};

/// It borrows the [`Server`], so no command can delete the user meanwhile.
pub struct User<'s> {
    context: Context<'s>,
    name: OwnedStr,
    /// `None` where they are out of reach, as for a user that another module made.
    rules: Option<NonNull<RedisModuleUser>>,
}

/// Those with which a called command runs.
#[derive(Clone, Copy)]
pub enum Rights {
    All,
    OfUser,
}

/// The id of the last caller that proved to be a connection with a user. Ids are never used again, and
/// such a caller's user is quicker to ask for.
static LAST_CONNECTED: Locked<Cell<Option<u64>>> = Locked::new(Cell::new(None));

impl Server<'_> {
    /// `None` if the command runs with all rights, as one that another module calls does, or if the
    /// server cannot tell.
    pub fn user(&mut self) -> Option<User<'_>> {
        if !self.lock().capabilities().checks_acl {
            return None;
        }
        let (context, raw) = (self.context(), self.raw());
        let connected = LAST_CONNECTED.get(context.lock());
        // SAFETY: the context is valid, and the server has the 7.0 API. Both functions return a string
        // that the caller owns, or null.
        unsafe {
            let id = api!(RedisModule_GetClientId)(raw);
            let mut name = match connected.get() == Some(id) {
                true => api!(RedisModule_GetCurrentUserName)(raw),
                false => api!(RedisModule_GetClientUserNameById)(raw, id),
            };
            connected.set((!name.is_null()).then_some(id));
            // A script's client has no id to look up. The other way to ask crashes 7.x if there is no user.
            if name.is_null() {
                match self.has_user() {
                    Some(true) => name = api!(RedisModule_GetCurrentUserName)(raw),
                    Some(false) => return None,
                    None => {
                        let name = OwnedStr::new(b"(unknown, as HELLO is renamed)");
                        return Some(User {
                            context,
                            name,
                            rules: None,
                        });
                    }
                }
            }
            let name = OwnedStr::from_raw(name)?;
            let rules = NonNull::new(api!(RedisModule_GetModuleUserFromUserName)(name.raw()));
            Some(User {
                context,
                name,
                rules,
            })
        }
    }

    /// The caller's id, as `CLIENT LIST` shows it.
    pub fn client_id(&self) -> u64 {
        // SAFETY: the context is valid.
        unsafe { api!(RedisModule_GetClientId)(self.raw()) }
    }

    /// Those of [`Server::user`].
    pub fn rights_of_caller(&mut self) -> Rights {
        self.user().map_or(Rights::All, |_| Rights::OfUser)
    }

    /// The flag `C` refuses a caller that has no user, and no rule can deny `HELLO`. `None` if that
    /// command is renamed.
    fn has_user(&mut self) -> Option<bool> {
        // SAFETY: both formats have one `v`.
        let mut runs = |format| unsafe { self.call_with(format, c"HELLO", &[]) }.is_some();
        let has_user = runs(c"Cv");
        (has_user || runs(c"v")).then_some(has_user)
    }
}

impl User<'_> {
    pub fn name(&self) -> &[u8] {
        self.name.bytes()
    }

    /// `None` if the server has no such command. Redis 8 refuses a wrong number of `arguments`.
    pub fn may_run(&self, command: &str, arguments: &[&Str]) -> Option<bool> {
        self.may_run_named(&OwnedStr::new(command.as_bytes()), arguments)
    }

    /// As [`User::may_run`], without making a string of the name.
    pub fn may_run_named(&self, command: &Str, arguments: &[&Str]) -> Option<bool> {
        let Some(rules) = self.rules else {
            return Some(false);
        };
        let mut words = SmallVec::<[_; 16]>::new();
        words.push(command);
        words.extend_from_slice(arguments);
        let (count, words) = (words.len() as c_int, words.as_mut_ptr().cast());
        // SAFETY: the user and the `count` words are alive, and the reason is optional.
        let status = unsafe {
            match self.context.lock().extensions().check_permissions {
                Some(check) => check(
                    rules.as_ptr(),
                    words,
                    count,
                    self.context.db() as _,
                    ptr::null_mut(),
                ),
                None => api!(RedisModule_ACLCheckCommandPermissions)(rules.as_ptr(), words, count),
            }
        };
        let allowed = status == OK;
        (allowed || io::Error::last_os_error().raw_os_error() == Some(libc::EACCES))
            .then_some(allowed)
    }

    /// Whether the user's key patterns let it read this key. A refusal goes to `ACL LOG`.
    pub fn may_read(&self, key: &Str) -> bool {
        let access = raw::REDISMODULE_CMD_KEY_ACCESS as _;
        // SAFETY: the user and the string are alive.
        let is_allowed = self.rules.is_some_and(|rules| unsafe {
            api!(RedisModule_ACLCheckKeyPermissions)(rules.as_ptr(), key.raw(), access) == OK
        });
        if !is_allowed {
            self.log(
                key,
                raw::RedisModuleACLLogEntryReason_REDISMODULE_ACL_LOG_KEY,
            );
        }
        is_allowed
    }

    /// Adds an entry to `ACL LOG`.
    pub fn log_denial(&self, command: &str) {
        let reason = raw::RedisModuleACLLogEntryReason_REDISMODULE_ACL_LOG_CMD;
        self.log(&OwnedStr::new(command.as_bytes()), reason);
    }

    fn log(&self, object: &Str, reason: raw::RedisModuleACLLogEntryReason) {
        let Some(rules) = self.rules else { return };
        // SAFETY: the context, the user and the string are alive, and the server copies the string.
        unsafe {
            api!(RedisModule_ACLAddLogEntry)(
                self.context.raw(),
                rules.as_ptr(),
                object.raw(),
                reason,
            )
        };
    }
}

impl Drop for User<'_> {
    fn drop(&mut self) {
        if let Some(rules) = self.rules {
            // SAFETY: this frees the handle, once, and leaves the server's user alone.
            unsafe { api!(RedisModule_FreeModuleUser)(rules.as_ptr()) };
        }
    }
}
