//! The ACL user behind a command.

use crate::OK;
use crate::context::{Context, Server};
use crate::lock::{Lock, Locked};
use crate::old_rights::{Allowed, Caller};
use crate::string::{OwnedStr, Str};
use crate::trial_user::TrialUser;
use redis_module::raw::{self, RedisModuleUser};
use smallvec::SmallVec;
use std::cell::Cell;
use std::ffi::{CString, c_int};
use std::io;
use std::ptr::{self, NonNull};

/// It borrows the [`Server`] or a filter's [`Call`], so no command can delete the user meanwhile.
pub struct User<'s> {
    context: Context<'s>,
    name: OwnedStr,
    rules: Rules<'s>,
    /// False in a filter. A command is then allowed if it is so in any database.
    knows_database: bool,
}

enum Rules<'s> {
    /// They are out of reach, as for a user that another module made. Nothing is allowed.
    Unknown,
    Handle(NonNull<RedisModuleUser>),
    Trial(TrialUser<'s>),
    Old(Allowed),
}

/// The id of the last caller that proved to be a connection with a user. Ids are never used again, and
/// such a caller's user is quicker to ask for.
static LAST_CONNECTED: Locked<Cell<Option<u64>>> = Locked::new(Cell::new(None));

/// The same for the client of the running script. Its next script may have no user, so this holds only
/// until a filter sees a command from outside a script.
static LAST_SCRIPT: Locked<Cell<Option<u64>>> = Locked::new(Cell::new(None));

pub(crate) static FILTER_COUNT: Locked<Cell<usize>> = Locked::new(Cell::new(0));

#[inline]
pub(crate) fn forget_ended_script(lock: Lock) {
    let script = LAST_SCRIPT.get(lock);
    if script.get().is_some()
        && !(FILTER_COUNT.get(lock).get() > 0 && lock.detached_context().is_in_script())
    {
        script.set(None);
    }
}

impl Server<'_> {
    /// `None` if the command runs with all rights, as one that another module calls does.
    /// The name of a user that cannot be known is one that no user can have.
    #[inline]
    pub fn user_name(&mut self) -> Option<OwnedStr> {
        let (lock, raw, id) = (self.lock(), self.raw(), self.client_id());
        if !lock.capabilities().checks_acl {
            return self.old_user().map(|(name, _)| OwnedStr::new(name));
        }
        let (connected, script) = (LAST_CONNECTED.get(lock), LAST_SCRIPT.get(lock));
        if connected.get() != Some(id) && script.get() != Some(id) {
            // SAFETY: the context is valid, and the server has the 7.0 API. The function returns a
            // string that the caller owns, or null, as it does for a script's client.
            let name =
                unsafe { OwnedStr::from_raw(api!(RedisModule_GetClientUserNameById)(raw, id)) };
            connected.set(name.is_some().then_some(id));
            if name.is_some() || self.is_replaying() {
                return name;
            }
            match self.has_user() {
                Some(true) => script
                    .set((FILTER_COUNT.get(lock).get() > 0 && self.is_in_script()).then_some(id)),
                Some(false) => return None,
                None => return Some(OwnedStr::new(b"(unknown, as HELLO and PING are renamed)")),
            }
        }
        // SAFETY: the client has a user, without which 7.x would crash. The caller owns the string.
        unsafe { OwnedStr::from_raw(api!(RedisModule_GetCurrentUserName)(raw)) }
    }

    /// The caller's user. `None` if it runs with all rights, and on 6.x if it may run every command.
    #[inline]
    pub fn user(&mut self) -> Option<User<'_>> {
        if self.lock().capabilities().checks_acl {
            let name = self.user_name()?;
            return Some(User::named(self.context(), name, true));
        }
        match self.old_user()? {
            (_, Rules::Old(Allowed::ALL)) => None,
            (name, rules) => Some(User::new(self.context(), name, rules)),
        }
    }

    fn old_user(&self) -> Option<(&[u8], Rules<'static>)> {
        match self.old_caller() {
            Caller::User(name, allowed) => Some((name, Rules::Old(allowed))),
            Caller::Unknown if !self.is_replaying() => {
                Some((b"(unknown to xhash)", Rules::Unknown))
            }
            _ => None,
        }
    }

    /// A user who has only these rules. `None` if the server refuses one.
    pub fn trial_user<'r>(
        &mut self,
        rules: impl IntoIterator<Item = &'r [u8]>,
    ) -> Option<User<'_>> {
        let user = TrialUser::with(self.lock(), rules)?;
        let rules = match self.lock().capabilities().checks_acl {
            true => Rules::Trial(user),
            false => Rules::Old(Allowed::of(&user)),
        };
        Some(User::new(self.context(), b"", rules))
    }

    /// A user's rules as `ACL LIST` shows them, from late in 7.0.
    pub fn rules_of(&mut self, name: &[u8]) -> Option<OwnedStr> {
        // SAFETY: the user is alive. The result is a string that the caller owns.
        unsafe {
            let describe = optional_api!(RedisModule_GetModuleUserACLString)?;
            let user = User::named(self.context(), OwnedStr::new(name), true);
            OwnedStr::from_raw(describe(user.handle()?))
        }
    }

    /// The caller's id, as `CLIENT LIST` shows it.
    #[inline]
    pub fn client_id(&self) -> u64 {
        // SAFETY: the context is valid.
        unsafe { api!(RedisModule_GetClientId)(self.raw()) }
    }

    /// The flag `C` has an error of its own for a caller with no user. `HELLO` is the first choice, as no
    /// rule can deny it, and so it leaves nothing in `ACL LOG`. `None` if both commands are renamed.
    fn has_user(&mut self) -> Option<bool> {
        [c"HELLO", c"PING"].into_iter().find_map(|command| {
            // SAFETY: the format has one `v`.
            let runs = unsafe { self.call_with(c"Cv", command, &[]) }.is_some();
            match io::Error::last_os_error().raw_os_error() {
                _ if runs => Some(true),
                Some(libc::EACCES) => Some(true),
                Some(libc::ENOTSUP) => Some(false),
                _ => None,
            }
        })
    }
}

impl<'a> Lock<'a> {
    /// The default user, which no command can delete, on a server that checks the transactions in its AOF
    /// against that user's rules. Redis 7.0 began that, and Redis 8.8 no longer does.
    pub fn user_of_aof_transactions(self) -> Option<User<'a>> {
        let can = self.capabilities();
        (can.checks_acl && (can.is_valkey || self.extensions().notify_with_subkeys.is_none()))
            .then(|| User::named(self.detached_context(), OwnedStr::new(b"default"), true))
    }
}

impl<'s> User<'s> {
    /// The user of a connection, for a filter.
    pub(crate) fn of_client(lock: Lock<'s>, id: u64) -> Option<Self> {
        let context = lock.detached_context();
        // SAFETY: the context is valid, and a server that tells a filter the id has this function. It
        // returns a string that the caller owns, or null.
        let name = unsafe {
            OwnedStr::from_raw(api!(RedisModule_GetClientUserNameById)(context.raw(), id))
        };
        Some(Self::named(context, name?, false)).filter(|user| user.handle().is_some())
    }

    fn named(context: Context<'s>, name: OwnedStr, knows_database: bool) -> Self {
        // SAFETY: the name is alive. The result is a handle that the caller owns, or null.
        let rules =
            NonNull::new(unsafe { api!(RedisModule_GetModuleUserFromUserName)(name.raw()) });
        Self {
            context,
            name,
            rules: rules.map_or(Rules::Unknown, Rules::Handle),
            knows_database,
        }
    }

    fn new(context: Context<'s>, name: &[u8], rules: Rules<'s>) -> Self {
        Self {
            context,
            name: OwnedStr::new(name),
            rules,
            knows_database: true,
        }
    }

    /// What the API of 7.0 takes.
    fn handle(&self) -> Option<*mut RedisModuleUser> {
        match &self.rules {
            Rules::Handle(handle) => Some(handle.as_ptr()),
            Rules::Trial(user) => Some(user.raw()),
            Rules::Unknown | Rules::Old(_) => None,
        }
    }

    /// On 6.x: whether the rules start from `+@all`, and so allow any module's commands.
    pub fn starts_from_all(&self) -> Option<bool> {
        match self.rules {
            Rules::Old(allowed) => Some(allowed.starts_from_all()),
            _ => None,
        }
    }

    pub fn name(&self) -> &[u8] {
        self.name.bytes()
    }

    /// Applies one rule of `ACL SETUSER`, and says whether the server took it. A selector is one rule.
    pub fn apply(&self, rule: &[u8]) -> bool {
        let (Some(user), Ok(rule)) = (self.handle(), CString::new(rule)) else {
            return false;
        };
        // SAFETY: the user is alive, and the server copies the rule.
        unsafe { api!(RedisModule_SetModuleUserACL)(user, rule.as_ptr()) == OK }
    }

    /// `None` if the server has no such command, which may be written as `config|set`. Redis 8 refuses a
    /// wrong number of `arguments`, and Redis 6 goes by the command alone.
    pub fn may_run(&self, command: &str, arguments: &[&Str]) -> Option<bool> {
        let word = |text: &str| OwnedStr::new(text.as_bytes());
        match command.split_once('|') {
            Some((command, first)) => {
                self.may_run_named(&word(command), &[&[&*word(first)], arguments].concat())
            }
            None => self.may_run_named(&word(command), arguments),
        }
    }

    /// As [`User::may_run`], without making a string of the name.
    pub fn may_run_named(&self, command: &Str, arguments: &[&Str]) -> Option<bool> {
        if let Rules::Old(allowed) = self.rules {
            return allowed.includes(self.context.lock(), command.bytes());
        }
        let Some(rules) = self.handle() else {
            return Some(false);
        };
        let mut words = SmallVec::<[_; 16]>::new();
        words.push(command);
        words.extend_from_slice(arguments);
        let (count, words) = (words.len() as c_int, words.as_mut_ptr().cast());
        // SAFETY: the user and the `count` words are alive, and the reason is optional.
        let status = unsafe {
            match self.context.lock().extensions().check_permissions {
                Some(check) => {
                    let in_db = |db: u32| check(rules, words, count, db as _, ptr::null_mut());
                    let mut databases = (0..).take_while(|&db| self.context.select(db));
                    match self.knows_database {
                        true => in_db(self.context.db()),
                        false if databases.any(|db| in_db(db) == OK) => OK,
                        false => in_db(0),
                    }
                }
                None => api!(RedisModule_ACLCheckCommandPermissions)(rules, words, count),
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
        let is_allowed = self.handle().is_some_and(|rules| unsafe {
            api!(RedisModule_ACLCheckKeyPermissions)(rules, key.raw(), access) == OK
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
        let Some(rules) = self.handle() else { return };
        // SAFETY: the context, the user and the string are alive, and the server copies the string.
        unsafe {
            api!(RedisModule_ACLAddLogEntry)(self.context.raw(), rules, object.raw(), reason)
        };
    }
}

impl Drop for User<'_> {
    fn drop(&mut self) {
        if let Rules::Handle(rules) = self.rules {
            // SAFETY: this frees the handle, once, and leaves the server's user alone.
            unsafe { api!(RedisModule_FreeModuleUser)(rules.as_ptr()) };
        }
    }
}
