//! What the server learns about a command. Older servers take only part of it.

use super::keys::Keys;
use crate::OK;
use crate::context::Loader;
use redis_module::raw::{self, RedisModuleCommandArg};
use std::ffi::{CString, c_char, c_int};
use std::{mem, ptr};

pub struct Description<'a> {
    pub name: &'a str,
    /// Such as `write deny-oom fast`.
    pub flags: String,
    /// ACL categories, such as `write hash fast`.
    pub categories: String,
    /// Counts the name. Negative for "at least".
    pub arity: c_int,
    pub keys: Keys,
    pub tip: Option<&'a str>,
    pub summary: &'a str,
    pub complexity: &'a str,
    pub since: &'a str,
    pub arguments: Vec<Argument<'a>>,
}

/// One argument in `COMMAND DOCS`.
pub struct Argument<'a> {
    pub name: &'a str,
    pub kind: ArgumentKind,
    pub token: Option<&'a str>,
    pub optional: bool,
    pub multiple: bool,
    /// The choices of a `OneOf`, or the parts of a `Block`.
    pub parts: Vec<Argument<'a>>,
}

#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
pub enum ArgumentKind {
    Key = raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_KEY,
    String = raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_STRING,
    Integer = raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_INTEGER,
    Double = raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_DOUBLE,
    Pattern = raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_PATTERN,
    UnixTime = raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_UNIX_TIME,
    Token = raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_PURE_TOKEN,
    OneOf = raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_ONEOF,
    Block = raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_BLOCK,
}

/// Keeps texts and argument lists alive until the server has copied them.
#[derive(Default)]
struct Arena {
    texts: Vec<CString>,
    lists: Vec<Vec<RedisModuleCommandArg>>,
    /// Each argument that is a key has the next key specification.
    key_count: c_int,
}

impl Arena {
    fn text(&mut self, text: &str) -> *const c_char {
        self.texts.push(CString::new(text).unwrap_or_default());
        self.texts[self.texts.len() - 1].as_ptr()
    }

    fn arguments(&mut self, arguments: &[Argument]) -> *mut RedisModuleCommandArg {
        if arguments.is_empty() {
            return ptr::null_mut();
        }
        let mut list: Vec<_> = arguments
            .iter()
            .map(|argument| self.argument(argument))
            .collect();
        // SAFETY: all zeroes is a valid argument, and the one that ends a list.
        list.push(unsafe { mem::zeroed() });
        let first = list.as_mut_ptr();
        self.lists.push(list);
        first
    }

    fn argument(&mut self, argument: &Argument) -> RedisModuleCommandArg {
        let optional = u32::from(argument.optional) * raw::REDISMODULE_CMD_ARG_OPTIONAL;
        let multiple = u32::from(argument.multiple) * raw::REDISMODULE_CMD_ARG_MULTIPLE;
        RedisModuleCommandArg {
            name: self.text(&argument.name.to_ascii_lowercase()),
            type_: argument.kind as u32,
            key_spec_index: if argument.kind == ArgumentKind::Key {
                self.key_count += 1;
                self.key_count - 1
            } else {
                -1
            },
            token: argument.token.map_or(ptr::null(), |token| self.text(token)),
            flags: (optional | multiple) as c_int,
            subargs: self.arguments(&argument.parts),
            // SAFETY: the rest are optional texts.
            ..unsafe { mem::zeroed() }
        }
    }
}

impl Description<'_> {
    /// Describes the command of this name, and says whether the server took what it can.
    pub(super) fn attach(&self, loader: &Loader) -> bool {
        let mut arena = Arena::default();
        // SAFETY: the context is that of the load, and the arena outlives every call.
        unsafe {
            let Some(get_command) = optional_api!(RedisModule_GetCommand) else {
                return true;
            };
            let command = get_command(loader.raw(), arena.text(self.name));
            let mut keys = self.keys.specifications(loader.lock());
            let info = raw::RedisModuleCommandInfo {
                version: &raw::RedisModuleCommandInfoVersion {
                    version: 1,
                    sizeof_historyentry: size_of::<raw::RedisModuleCommandHistoryEntry>(),
                    sizeof_keyspec: size_of::<raw::RedisModuleCommandKeySpec>(),
                    sizeof_arg: size_of::<RedisModuleCommandArg>(),
                },
                summary: arena.text(self.summary),
                complexity: arena.text(self.complexity),
                since: arena.text(self.since),
                history: ptr::null_mut(),
                tips: self.tip.map_or(ptr::null(), |tip| arena.text(tip)),
                arity: self.arity,
                key_specs: match self.keys {
                    Keys::None => ptr::null_mut(),
                    _ => keys.as_mut_ptr(),
                },
                args: arena.arguments(&self.arguments),
            };
            !command.is_null()
                && api!(RedisModule_SetCommandInfo)(command, &info) == OK
                && optional_api!(RedisModule_SetCommandACLCategories)
                    .is_none_or(|set| set(command, arena.text(&self.categories)) == OK)
        }
    }
}
