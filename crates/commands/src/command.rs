//! What a row of the command table holds, and how one is written.
//!
//! The table is built at compile time. A row cannot leave out its documentation, a read cannot be
//! given a handler that writes, and the arity follows from the documented arguments.

use crate::syntax::{Argument, DESTINATION, KEY, SOURCE, integer, word_count};
use crate::{
    Change, Clock, Dialect, Error, Family, Key, Reading, Reclaim, Reply, Request, Sets, Writing,
};
use std::cell::Cell;
use xhash_store::Hash;

type Reader = fn(Request, Reading, &mut dyn Reply) -> Result<(), Error>;
type Writer = for<'a> fn(Request<'a>, Writing<'_, 'a>, &mut dyn Reply) -> Result<(), Error>;
/// It takes all the words after the command's name.
type OverSets = fn(&[&[u8]], &mut dyn Sets, &mut dyn Reply) -> Result<(), Error>;

/// It parses, applies and replies. After an error, nothing has changed and nothing was replied.
#[derive(Clone, Copy)]
pub enum Handler {
    Read(Reader),
    Write(Writer),
    OverSets(OverSets),
}

/// Which of the words after a command's name are keys.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keys {
    First,
    /// A source, and a destination that gets a member.
    FirstTwo,
    All,
    /// A destination that is overwritten, and its sources.
    DestinationAndSources,
    /// As many as the first word says.
    Counted,
}

impl Keys {
    /// The argument that comes before a row's own.
    pub const fn first_argument(self) -> Argument {
        match self {
            Self::First => KEY,
            Self::FirstTwo => SOURCE,
            Self::All => KEY.multiple(),
            Self::DestinationAndSources => DESTINATION,
            Self::Counted => integer("numkeys"),
        }
    }
}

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

/// Which servers have a native command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FoundOn {
    AllServers,
    NewerServers,
}

/// What a command reads of its hash or set. That much of a native one is copied for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reads {
    /// The fields that it names, without their values.
    NamedFields,
    /// The same, and it returns their values without looking at them.
    ReturnedValues,
    NamedValues,
    /// As `NamedValues`, and whether it fails must not depend on those values.
    SecretValue,
    /// The fields that it names, and whatever its [`Conditions`](crate::Conditions) ask about.
    FieldsInConditions,
    RandomFields,
    ScanPage,
    /// Its [only leaf](crate::only_leaf), if that exists, or else any field.
    Subtree,
    /// Any field, without its value.
    AllNames,
    /// Any field that has a deadline, without its value.
    TimedNames,
    /// This is right for any command, at the cost of copying everything.
    AllFields,
    /// It returns these parts of every field.
    Listing {
        names: bool,
        values: bool,
    },
}

/// The command of Redis 8.8 that has the same name without the `x`.
#[derive(Clone, Copy)]
pub struct Twin {
    pub found_on: FoundOn,
    /// It takes a time, and so can give a field a deadline.
    pub sets_deadlines: bool,
    /// Its arguments, where they differ.
    arguments: Option<&'static [Argument]>,
}

#[derive(Clone, Copy)]
pub struct Command {
    pub name: &'static str,
    /// Under its native name: the X name, by which changes to an xhash or xset are replicated.
    pub row_name: Option<&'static str>,
    /// Counts the name and the key. Negative for "at least".
    pub arity: i32,
    pub family: Family,
    pub keys: Keys,
    /// What it does to its first key.
    pub access: Access,
    /// It is refused when the server is out of memory.
    pub grows: bool,
    pub fast: bool,
    /// It has no condition and no time, so it can be replicated as it is unless it meets an expired field.
    pub is_plain: bool,
    pub reads: Reads,
    /// In RESP3, a list that it replies with is a set.
    pub replies_with_set: bool,
    pub twin: Option<Twin>,
    pub dialect: Dialect,
    pub tip: Option<&'static str>,
    pub summary: &'static str,
    pub complexity: &'static str,
    /// The arguments after the key.
    pub arguments: &'static [Argument],
    pub handler: Handler,
}

const fn arity(keys: Keys, arguments: &[Argument]) -> i32 {
    match (word_count(arguments), keys) {
        ((least, true), _) | ((least, _), Keys::All) => -(2 + least),
        ((exact, false), _) => 2 + exact,
    }
}

impl Command {
    #[inline]
    pub fn has_native_name(&self) -> bool {
        self.row_name.is_some()
    }

    pub fn has_native_twin(&self) -> bool {
        self.twin.is_some()
    }

    /// The same command under the name that it has in Redis 8.8.
    pub fn under_native_name(&self) -> Option<Self> {
        let arguments = self.twin?.arguments.unwrap_or(self.arguments);
        Some(Self {
            name: &self.name[1..],
            row_name: Some(self.name),
            arity: arity(self.keys, arguments),
            arguments,
            // The newer commands may have a syntax of the server's own, which the X name lacks.
            is_plain: self.is_plain && self.twin?.found_on == FoundOn::AllServers,
            ..*self
        })
    }

    #[inline]
    pub const fn writes(&self) -> bool {
        !matches!(self.access, Access::Inspect | Access::Read)
    }

    /// Whether a call may have this many words, counting the name and the key.
    #[inline]
    pub fn accepts(&self, words: usize) -> bool {
        let least = self.arity.unsigned_abs() as usize;
        words == least || (self.arity < 0 && words > least)
    }

    /// What the handler takes, if `args`, the words after the key, are the right number.
    #[inline]
    pub fn request<'a>(&self, args: &'a [&'a [u8]], clock: Clock) -> Result<Request<'a>, Error> {
        let (name, dialect) = (self.name, self.dialect);
        match self.accepts(args.len() + 2) {
            true => Ok(Request {
                name,
                args,
                clock,
                dialect,
            }),
            false => Err(Error::arity(name)),
        }
    }

    /// Runs the command on a hash that is in no keyspace, and returns what it changed too.
    pub fn run_on<'a>(
        &self,
        hash: &mut Option<Hash>,
        args: &'a [&'a [u8]],
        clock: Clock,
        reclaim: Reclaim,
        reply: &mut dyn Reply,
    ) -> (Result<(), Error>, Change<'a>) {
        let (saw_expired, mut change) = (Cell::new(false), Change::default());
        let key = Key::new(hash, clock, reclaim, &saw_expired, &mut change);
        let outcome = self
            .request(args, clock)
            .and_then(|request| match self.handler {
                Handler::Read(read) => read(request, Ok(key.into_view()), reply),
                Handler::Write(write) => write(request, Ok(key), reply),
                Handler::OverSets(_) => Err(Error::fixed("ERR the command needs a keyspace")),
            });
        (outcome, change)
    }
}

/// A row in the making. [`Row::docs`] finishes it.
pub(crate) struct Row(Command);

pub(crate) const fn read(name: &'static str, access: Access, handler: Reader) -> Row {
    assert!(
        matches!(access, Access::Inspect | Access::Read),
        "a read must have the access of one"
    );
    Row::new(name, access, Handler::Read(handler))
}

pub(crate) const fn write(name: &'static str, access: Access, handler: Writer) -> Row {
    assert!(
        !matches!(access, Access::Inspect | Access::Read),
        "a write must have the access of one"
    );
    Row::new(name, access, Handler::Write(handler))
}

pub(crate) const fn over_sets(
    name: &'static str,
    keys: Keys,
    access: Access,
    handler: OverSets,
) -> Row {
    let mut row = Row::new(name, access, Handler::OverSets(handler));
    row.0.keys = keys;
    row
}

impl Row {
    const fn new(name: &'static str, access: Access, handler: Handler) -> Self {
        let [b'x', rest @ ..] = name.as_bytes() else {
            panic!("a command's name starts with x");
        };
        let (family, dialect) = match rest {
            [b'h', ..] => (Family::Hash, Dialect::Redis),
            [b's', ..] => (Family::Set, Dialect::Sets),
            _ => panic!("a command's name starts with xh or xs"),
        };
        let mut rest = rest;
        while let [letter, others @ ..] = rest {
            assert!(
                letter.is_ascii_lowercase(),
                "a command's name is in lower case"
            );
            rest = others;
        }
        Self(Command {
            name,
            row_name: None,
            arity: 0,
            family,
            keys: Keys::First,
            access,
            grows: false,
            fast: true,
            is_plain: false,
            reads: Reads::AllFields,
            replies_with_set: false,
            twin: None,
            dialect,
            tip: None,
            summary: "",
            complexity: match family {
                Family::Hash => "O(1) for each field named",
                Family::Set => "O(1) for each member named",
            },
            arguments: &[],
            handler,
        })
    }

    pub const fn grows(mut self) -> Self {
        assert!(self.0.writes(), "only a write can grow a hash");
        self.0.grows = true;
        self
    }

    pub const fn plain(mut self) -> Self {
        assert!(self.0.writes(), "only a write is replicated");
        self.0.is_plain = true;
        self
    }

    pub const fn costs(mut self, complexity: &'static str) -> Self {
        self.0.complexity = complexity;
        self
    }

    pub const fn slow(mut self, complexity: &'static str) -> Self {
        self.0.fast = false;
        self.costs(complexity)
    }

    pub const fn tip(mut self, tip: &'static str) -> Self {
        self.0.tip = Some(tip);
        self
    }

    pub const fn replies_with_set(mut self) -> Self {
        self.0.replies_with_set = true;
        self
    }

    pub const fn reads(mut self, reads: Reads) -> Self {
        self.0.reads = reads;
        self
    }

    pub const fn twin(mut self, found_on: FoundOn) -> Self {
        self.0.twin = Some(Twin {
            found_on,
            sets_deadlines: false,
            arguments: None,
        });
        self
    }

    const fn named_twin(&mut self) -> &mut Twin {
        self.0.twin.as_mut().expect("the row names its twin first")
    }

    pub const fn sets_deadlines(mut self) -> Self {
        assert!(self.0.writes(), "only a write sets deadlines");
        self.named_twin().sets_deadlines = true;
        self
    }

    pub const fn twin_takes(mut self, arguments: &'static [Argument]) -> Self {
        self.named_twin().arguments = Some(arguments);
        self
    }

    pub const fn docs(mut self, summary: &'static str, arguments: &'static [Argument]) -> Command {
        assert!(
            matches!(summary.as_bytes(), [.., b'.']),
            "a summary is a sentence"
        );
        (self.0.summary, self.0.arguments) = (summary, arguments);
        self.0.arity = arity(self.0.keys, arguments);
        self.0
    }
}

/// Fails the build if two rows have one name.
pub(crate) const fn assert_distinct(mut rows: &[Command]) {
    while let [row, later @ ..] = rows {
        let mut others = later;
        while let [other, rest @ ..] = others {
            assert!(
                !row.name.eq_ignore_ascii_case(other.name),
                "two rows have the same name"
            );
            others = rest;
        }
        rows = later;
    }
}
