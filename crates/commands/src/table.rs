//! Every command on an xhash: one row each, from which the server learns all it needs.

use crate::handlers::{
    delete, expire, getex, increment, increx, object, random, read, scan, set, setex,
};
use crate::syntax::*;
use crate::time::Unit;
use crate::{Error, Key, Reply};

/// One call of a command.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The name that error texts quote.
    pub name: &'a str,
    /// The arguments after the key.
    pub args: &'a [&'a [u8]],
}

type Handler = for<'a> fn(Request<'a>, &mut Key<'a>, &mut dyn Reply) -> Result<(), Error>;

/// What a command does to its key, in the terms of a key specification.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Learns about the fields without reading a value.
    Inspect,
    Read,
    Insert,
    Update,
    ReadUpdate,
    Delete,
    ReadDelete,
}

pub struct Command {
    pub name: &'static str,
    /// Counts the name and the key. Negative for "at least".
    pub arity: i32,
    pub access: Access,
    /// Refused when the server is out of memory.
    pub grows: bool,
    pub fast: bool,
    /// Has no condition and no time, so unless it meets a dead field it can be replicated as it is.
    pub is_plain: bool,
    /// Redis 8.8 has this command, named without the `x`.
    pub has_native_twin: bool,
    pub tip: Option<&'static str>,
    pub summary: &'static str,
    pub complexity: &'static str,
    /// The arguments after the key.
    pub arguments: &'static [Argument],
    handler: Handler,
}

impl Command {
    pub fn named(name: &[u8]) -> Option<&'static Self> {
        COMMANDS
            .iter()
            .find(|command| name.eq_ignore_ascii_case(command.name.as_bytes()))
    }

    /// The same command under the name that it has in Redis 8.8.
    pub fn native_twin(&self) -> Option<Self> {
        let name = self.name.strip_prefix('x')?;
        // Replicated under that name, a write would be taken for one to a native hash.
        let is_plain = false;
        self.has_native_twin.then_some(Self {
            name,
            is_plain,
            ..*self
        })
    }

    #[inline]
    pub fn writes(&self) -> bool {
        !matches!(self.access, Access::Inspect | Access::Read)
    }

    /// Whether a call may have this many words, counting the name and the key.
    #[inline]
    pub fn accepts(&self, words: usize) -> bool {
        let least = self.arity.unsigned_abs() as usize;
        words == least || (self.arity < 0 && words > least)
    }

    /// Parses, applies and replies. After an error, nothing has changed and nothing was replied.
    #[inline]
    pub fn run<'a>(
        &self,
        request: Request<'a>,
        key: &mut Key<'a>,
        reply: &mut dyn Reply,
    ) -> Result<(), Error> {
        if !self.accepts(request.args.len() + 2) {
            return Err(Error::arity(request.name));
        }
        (self.handler)(request, key, reply)
    }

    const fn docs(self, summary: &'static str, arguments: &'static [Argument]) -> Self {
        Self {
            summary,
            arguments,
            ..self
        }
    }

    const fn grows(self) -> Self {
        Self {
            grows: true,
            ..self
        }
    }

    const fn plain(self) -> Self {
        Self {
            is_plain: true,
            ..self
        }
    }

    const fn slow(self, complexity: &'static str) -> Self {
        Self {
            fast: false,
            complexity,
            ..self
        }
    }

    const fn costs(self, complexity: &'static str) -> Self {
        Self { complexity, ..self }
    }

    const fn tip(self, tip: &'static str) -> Self {
        Self {
            tip: Some(tip),
            ..self
        }
    }

    const fn beyond_native(self) -> Self {
        Self {
            has_native_twin: false,
            ..self
        }
    }
}

const fn row(name: &'static str, arity: i32, access: Access, handler: Handler) -> Command {
    Command {
        name,
        arity,
        access,
        grows: false,
        fast: true,
        is_plain: false,
        has_native_twin: true,
        tip: None,
        summary: "",
        complexity: "O(1) for each field named",
        arguments: &[],
        handler,
    }
}

const VARIES: &str = "nondeterministic_output";
const ORDER_VARIES: &str = "nondeterministic_output_order";
const LEAF_OR_WALK: &str =
    "O(1) for an existing leaf, else O(N + M log M) for N fields, M of them under the path";
const WHOLE_HASH: &str = "O(N) for a hash of N fields";

use Access::{Delete, Insert, Inspect, Read, ReadDelete, ReadUpdate, Update};

#[rustfmt::skip]
pub static COMMANDS: &[Command] = &[
    row("xhsetex", -6, Update, setex::run).grows()
        .docs("Sets fields and their deadline, optionally under a condition or a cap.", setex::ARGUMENTS),
    row("xhgetex", -5, ReadUpdate, getex::run)
        .docs("Returns fields and optionally changes their deadline.", &[TIME_OR_PERSIST.optional(), TIME_CONDITION, FIELDS]),
    row("xhgetdel", -5, ReadDelete, delete::getdel).plain()
        .docs("Returns fields and deletes them.", &[FIELDS]),

    row("xhttl", -5, Read, |request, key, reply| expire::show(Unit::EX, request, key, reply)).tip(VARIES)
        .docs("Returns the seconds that fields have left.", &[FIELDS]),
    row("xhpttl", -5, Read, |request, key, reply| expire::show(Unit::PX, request, key, reply)).tip(VARIES)
        .docs("Returns the milliseconds that fields have left.", &[FIELDS]),
    row("xhexpiretime", -5, Read, |request, key, reply| expire::show(Unit::EXAT, request, key, reply))
        .docs("Returns the deadlines of fields in Unix seconds.", &[FIELDS]),
    row("xhpexpiretime", -5, Read, |request, key, reply| expire::show(Unit::PXAT, request, key, reply))
        .docs("Returns the deadlines of fields in Unix milliseconds.", &[FIELDS]),
    row("xhexpire", -6, Update, |request, key, reply| expire::set(Unit::EX, request, key, reply))
        .docs("Makes fields expire after some seconds.", &[SECONDS, TIME_CONDITION, FIELDS]),
    row("xhpexpire", -6, Update, |request, key, reply| expire::set(Unit::PX, request, key, reply))
        .docs("Makes fields expire after some milliseconds.", &[MILLISECONDS, TIME_CONDITION, FIELDS]),
    row("xhexpireat", -6, Update, |request, key, reply| expire::set(Unit::EXAT, request, key, reply))
        .docs("Makes fields expire at a time in Unix seconds.", &[UNIX_SECONDS, TIME_CONDITION, FIELDS]),
    row("xhpexpireat", -6, Update, |request, key, reply| expire::set(Unit::PXAT, request, key, reply))
        .docs("Makes fields expire at a time in Unix milliseconds.", &[UNIX_MILLISECONDS, TIME_CONDITION, FIELDS]),
    row("xhpersist", -5, Update, expire::persist)
        .docs("Removes the deadlines of fields.", &[FIELDS]),

    row("xhset", -4, Update, set::set).grows().plain()
        .docs("Sets fields with no deadline and returns how many are new.", &[PAIRS]),
    row("xhmset", -4, Update, set::mset).grows()
        .docs("Sets fields with no deadline.", &[PAIRS]),
    row("xhsetnx", 4, Insert, set::setnx).grows()
        .docs("Sets a field only if it is missing.", &[FIELD, VALUE]),
    row("xhdel", -3, Delete, delete::del).plain()
        .docs("Deletes fields.", &[FIELD.multiple()]),
    row("xhincrby", 4, ReadUpdate, increment::by_integer).grows()
        .docs("Adds an integer to a field and keeps its deadline.", &[FIELD, integer("increment")]),
    row("xhincrbyfloat", 4, ReadUpdate, increment::by_float).grows()
        .docs("Adds a decimal number to a field and keeps its deadline.", &[FIELD, argument("increment", Kind::Double)]),

    row("xhget", 3, Read, read::get)
        .docs("Returns the value of a field.", &[FIELD]),
    row("xhmget", -3, Read, read::mget)
        .docs("Returns the values of fields.", &[FIELD.multiple()]),
    row("xhexists", 3, Inspect, read::exists)
        .docs("Tells whether a field is live.", &[FIELD]),
    row("xhstrlen", 3, Inspect, read::strlen)
        .docs("Returns the length of a field's value.", &[FIELD]),
    row("xhlen", 2, Inspect, read::len).costs("O(1), plus a step for each page that holds dead fields")
        .docs("Returns the number of live fields.", &[]),
    row("xhkeys", 2, Read, read::keys).slow(WHOLE_HASH).tip(ORDER_VARIES)
        .docs("Returns all field names.", &[]),
    row("xhvals", 2, Read, read::values).slow(WHOLE_HASH).tip(ORDER_VARIES)
        .docs("Returns all values.", &[]),
    row("xhgetall", -2, Read, read::getall).slow(WHOLE_HASH).tip(ORDER_VARIES)
        .docs("Returns all fields and values, optionally with their time left.", &[flag("WITHPTTL").optional()]),
    row("xhrandfield", -2, Read, random::run).slow("O(1) for each field returned").tip(VARIES)
        .docs("Returns random fields.", random::ARGUMENTS),
    row("xhscan", -3, Read, scan::run).slow("O(1) for each field visited").tip(VARIES)
        .docs("Returns the fields a few at a time.", scan::ARGUMENTS),

    row("xhdelex", -3, Delete, delete::delex).beyond_native()
        .docs("Deletes a field if its value passes a comparison.", &[FIELD, one_of("condition", &[IFEQ, IFNE]).optional()]),
    row("xhincrex", -3, ReadUpdate, increx::run).grows().beyond_native()
        .docs("Adds to a field within bounds and sets its deadline.", increx::ARGUMENTS),

    row("xhobjset", -4, Update, object::set).grows().slow(LEAF_OR_WALK).beyond_native()
        .docs("Stores JSON at a path, as one field for each leaf.", object::SET_ARGUMENTS),
    row("xhobjget", -2, Read, object::get).slow(LEAF_OR_WALK).beyond_native()
        .docs("Returns the value at a path as JSON.", &[object::PATH.optional()]),
    row("xhobjdel", 3, Delete, object::delete).slow("O(N + M log M) for N fields, M of them under the path").beyond_native()
        .docs("Deletes the value at a path.", &[object::PATH]),
    row("xhobjexpire", -4, Update, object::expire).slow(LEAF_OR_WALK).beyond_native()
        .docs("Changes the deadline of every leaf under a path.", &[object::PATH, TIME_OR_PERSIST]),
];
