//! Registers the commands, with as much of their description as the server takes.

use super::{Arguments, Context, OK, Str};
use crate::{convert, dispatch, settings};
use redis_module::raw::{self, RedisModuleCommandArg, RedisModuleCtx, RedisModuleString};
use smallvec::SmallVec;
use std::ffi::{CString, c_char, c_int};
use std::{mem, ptr};
use xhash_commands::syntax::{Argument, KEY, Kind};
use xhash_commands::{Access, COMMANDS, Command};

pub(super) type Entry =
    unsafe extern "C" fn(*mut RedisModuleCtx, *mut *mut RedisModuleString, c_int) -> c_int;

/// What the server learns about a command.
pub(super) struct Description<'a> {
    pub name: &'a str,
    pub entry: Entry,
    pub flags: String,
    pub categories: String,
    pub arity: c_int,
    /// `None` for a command that takes no key.
    pub access: Option<Access>,
    pub tip: Option<&'a str>,
    pub summary: &'a str,
    pub complexity: &'a str,
    pub arguments: Vec<Argument>,
}

/// Hands the words of a call, after the command's name, to `run`.
///
/// # Safety
/// The other arguments are those of a command callback.
#[inline]
pub(super) unsafe fn enter(
    context: *mut RedisModuleCtx,
    words: *mut *mut RedisModuleString,
    count: c_int,
    run: impl FnOnce(Context, Arguments),
) -> c_int {
    // SAFETY: the context and the words live until the callback returns, and the name is the first.
    let (context, strings) = unsafe {
        (
            Context::from_raw(context),
            Str::slice(words.add(1), count - 1),
        )
    };
    let bytes: SmallVec<[&[u8]; 16]> = strings.iter().map(|string| string.bytes()).collect();
    run(
        context,
        Arguments {
            strings,
            bytes: &bytes,
        },
    );
    OK
}

/// A callback gets no data of its own, so each row of the table has its own function.
extern "C" fn row_entry<const ROW: usize>(
    context: *mut RedisModuleCtx,
    words: *mut *mut RedisModuleString,
    count: c_int,
) -> c_int {
    #[inline(never)]
    fn run_row(
        context: *mut RedisModuleCtx,
        words: *mut *mut RedisModuleString,
        count: c_int,
        row: usize,
    ) -> c_int {
        // SAFETY: these are the arguments of a command callback.
        unsafe {
            enter(context, words, count, |context, arguments| {
                dispatch::run(context, &COMMANDS[row], arguments)
            })
        }
    }
    run_row(context, words, count, ROW)
}

macro_rules! row_entries {
    ($($row:literal)*) => { [$(row_entry::<$row> as Entry),*] };
}

const ROW_ENTRIES: [Entry; 40] = row_entries!(
    0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39
);
const _: () = assert!(COMMANDS.len() <= ROW_ENTRIES.len());

extern "C" fn config_entry(
    context: *mut RedisModuleCtx,
    words: *mut *mut RedisModuleString,
    count: c_int,
) -> c_int {
    // SAFETY: these are the arguments of a command callback.
    unsafe { enter(context, words, count, settings::command::run) }
}

extern "C" fn convert_entry(
    context: *mut RedisModuleCtx,
    words: *mut *mut RedisModuleString,
    count: c_int,
) -> c_int {
    // SAFETY: these are the arguments of a command callback.
    unsafe { enter(context, words, count, convert::run) }
}

pub(super) fn commands(context: Context) -> Result<(), String> {
    for (command, entry) in COMMANDS.iter().zip(ROW_ENTRIES) {
        create(context, &describe(command, entry))?;
    }
    create(
        context,
        &Description {
            name: convert::NAME,
            entry: convert_entry,
            flags: "write deny-oom".into(),
            categories: "write hash slow".into(),
            arity: 3,
            access: Some(Access::Update),
            tip: None,
            summary: "Changes a native hash into an xhash, or back, in place.",
            complexity: "O(N) for a hash of N fields",
            arguments: convert::ARGUMENTS.into(),
        },
    )?;
    create(
        context,
        &Description {
            name: settings::command::NAME,
            entry: config_entry,
            flags: "admin deny-script allow-loading allow-stale".into(),
            categories: "admin slow dangerous".into(),
            arity: -3,
            access: None,
            tip: None,
            summary: "Reads or changes the settings of xhash on this node.",
            complexity: "O(1)",
            arguments: settings::command::ARGUMENTS.into(),
        },
    )
}

pub(super) fn describe(command: &Command, entry: Entry) -> Description<'_> {
    let (flag, category) = if command.writes() {
        ("write", "write")
    } else {
        ("readonly", "read")
    };
    let grows = if command.grows { " deny-oom" } else { "" };
    let (speed_flag, speed) = if command.fast {
        (" fast", "fast")
    } else {
        ("", "slow")
    };
    Description {
        name: command.name,
        entry,
        flags: format!("{flag}{grows}{speed_flag}"),
        categories: format!("{category} hash {speed}"),
        arity: command.arity,
        access: Some(command.access),
        tip: command.tip,
        summary: command.summary,
        complexity: command.complexity,
        arguments: [&[KEY], command.arguments].concat(),
    }
}

fn key_flags(access: Access) -> u64 {
    use raw::{
        REDISMODULE_CMD_KEY_ACCESS as ACCESS, REDISMODULE_CMD_KEY_RO as RO,
        REDISMODULE_CMD_KEY_RW as RW,
    };
    u64::from(match access {
        Access::Inspect => RO,
        Access::Read => RO | ACCESS,
        Access::Insert => RW | raw::REDISMODULE_CMD_KEY_INSERT,
        Access::Update => RW | raw::REDISMODULE_CMD_KEY_UPDATE,
        Access::ReadUpdate => RW | ACCESS | raw::REDISMODULE_CMD_KEY_UPDATE,
        Access::Delete => RW | raw::REDISMODULE_CMD_KEY_DELETE,
        Access::ReadDelete => RW | ACCESS | raw::REDISMODULE_CMD_KEY_DELETE,
    })
}

/// Keeps texts and argument lists alive until the server has copied them.
#[derive(Default)]
struct Arena {
    texts: Vec<CString>,
    lists: Vec<Vec<RedisModuleCommandArg>>,
}

impl Arena {
    fn text(&mut self, text: &str) -> *const c_char {
        self.texts.push(CString::new(text).unwrap_or_default());
        self.texts[self.texts.len() - 1].as_ptr()
    }

    fn arguments(&mut self, arguments: &[Argument]) -> *mut RedisModuleCommandArg {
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
        let (kind, parts) = match argument.kind {
            Kind::Key => (
                raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_KEY,
                None,
            ),
            Kind::String => (
                raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_STRING,
                None,
            ),
            Kind::Integer => (
                raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_INTEGER,
                None,
            ),
            Kind::Double => (
                raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_DOUBLE,
                None,
            ),
            Kind::Pattern => (
                raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_PATTERN,
                None,
            ),
            Kind::UnixTime => (
                raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_UNIX_TIME,
                None,
            ),
            Kind::Flag => (
                raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_PURE_TOKEN,
                None,
            ),
            Kind::OneOf(parts) => (
                raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_ONEOF,
                Some(parts),
            ),
            Kind::Block(parts) => (
                raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_BLOCK,
                Some(parts),
            ),
        };
        let optional = u32::from(argument.optional) * raw::REDISMODULE_CMD_ARG_OPTIONAL;
        let multiple = u32::from(argument.multiple) * raw::REDISMODULE_CMD_ARG_MULTIPLE;
        RedisModuleCommandArg {
            name: self.text(&argument.name.to_ascii_lowercase()),
            type_: kind,
            key_spec_index: if matches!(argument.kind, Kind::Key) {
                0
            } else {
                -1
            },
            token: argument.token.map_or(ptr::null(), |token| self.text(token)),
            flags: (optional | multiple) as c_int,
            subargs: parts.map_or(ptr::null_mut(), |parts| self.arguments(parts)),
            // SAFETY: the rest are optional texts.
            ..unsafe { mem::zeroed() }
        }
    }
}

pub(super) fn create(context: Context, command: &Description) -> Result<(), String> {
    let check = |status| {
        if status == OK {
            Ok(())
        } else {
            Err(format!("cannot register {}", command.name))
        }
    };
    let mut arena = Arena::default();
    let (name, key) = (
        arena.text(command.name),
        c_int::from(command.access.is_some()),
    );
    // SAFETY: the context is that of the load, and the arena outlives every call. Zeroes are valid
    // for the API's structs, and end the list of key specifications.
    unsafe {
        let flags = arena.text(&command.flags);
        check(api!(RedisModule_CreateCommand)(
            context.raw(),
            name,
            Some(command.entry),
            flags,
            key,
            key,
            key,
        ))?;
        let Some(get_command) = optional_api!(RedisModule_GetCommand) else {
            return Ok(());
        };
        let created = get_command(context.raw(), name);
        let mut keys: [raw::RedisModuleCommandKeySpec; 2] = mem::zeroed();
        keys[0].flags = command.access.map_or(0, key_flags);
        keys[0].begin_search_type =
            raw::RedisModuleKeySpecBeginSearchType_REDISMODULE_KSPEC_BS_INDEX;
        keys[0].bs.index.pos = 1;
        let info = raw::RedisModuleCommandInfo {
            version: &raw::RedisModuleCommandInfoVersion {
                version: 1,
                sizeof_historyentry: size_of::<raw::RedisModuleCommandHistoryEntry>(),
                sizeof_keyspec: size_of::<raw::RedisModuleCommandKeySpec>(),
                sizeof_arg: size_of::<RedisModuleCommandArg>(),
            },
            summary: arena.text(command.summary),
            complexity: arena.text(command.complexity),
            since: arena.text("0.1.0"),
            history: ptr::null_mut(),
            tips: command.tip.map_or(ptr::null(), |tip| arena.text(tip)),
            arity: command.arity,
            key_specs: command
                .access
                .map_or(ptr::null_mut(), |_| keys.as_mut_ptr()),
            args: arena.arguments(&command.arguments),
        };
        check(api!(RedisModule_SetCommandInfo)(created, &info))?;
        optional_api!(RedisModule_SetCommandACLCategories).map_or(Ok(()), |set| {
            check(set(created, arena.text(&command.categories)))
        })
    }
}
