//! A command's arguments, as `COMMAND DOCS` describes them and `redis-cli` hints them.

#[derive(Clone, Copy)]
pub enum Kind {
    Key,
    String,
    Integer,
    Double,
    Pattern,
    UnixTime,
    /// The token alone.
    Flag,
    OneOf(&'static [Argument]),
    Block(&'static [Argument]),
}

#[derive(Clone, Copy)]
pub struct Argument {
    pub name: &'static str,
    pub kind: Kind,
    pub token: Option<&'static str>,
    pub optional: bool,
    pub multiple: bool,
}

pub const fn argument(name: &'static str, kind: Kind) -> Argument {
    Argument {
        name,
        kind,
        token: None,
        optional: false,
        multiple: false,
    }
}

pub const fn string(name: &'static str) -> Argument {
    argument(name, Kind::String)
}

pub const fn integer(name: &'static str) -> Argument {
    argument(name, Kind::Integer)
}

pub const fn flag(token: &'static str) -> Argument {
    argument(token, Kind::Flag).after(token)
}

pub const fn one_of(name: &'static str, choices: &'static [Argument]) -> Argument {
    argument(name, Kind::OneOf(choices))
}

pub const fn block(name: &'static str, parts: &'static [Argument]) -> Argument {
    argument(name, Kind::Block(parts))
}

impl Argument {
    pub const fn after(self, token: &'static str) -> Self {
        Self {
            token: Some(token),
            ..self
        }
    }

    pub const fn optional(self) -> Self {
        Self {
            optional: true,
            ..self
        }
    }

    pub const fn multiple(self) -> Self {
        Self {
            multiple: true,
            ..self
        }
    }
}

pub const KEY: Argument = argument("key", Kind::Key);
pub const SOURCE: Argument = argument("source", Kind::Key);
pub const DESTINATION: Argument = argument("destination", Kind::Key);
pub const FIELD: Argument = string("field");
pub const VALUE: Argument = string("value");
pub const PAIRS: Argument = block("data", &[FIELD, VALUE]).multiple();
pub const FIELDS: Argument =
    block("fields", &[integer("numfields"), FIELD.multiple()]).after("FIELDS");
pub const MEMBER: Argument = string("member");
pub const MEMBERS: Argument =
    block("members", &[integer("nummembers"), MEMBER.multiple()]).after("MEMBERS");
pub const SECONDS: Argument = integer("seconds");
pub const MILLISECONDS: Argument = integer("milliseconds");
pub const UNIX_SECONDS: Argument = argument("unix-time-seconds", Kind::UnixTime);
pub const UNIX_MILLISECONDS: Argument = argument("unix-time-milliseconds", Kind::UnixTime);
const EX: Argument = SECONDS.after("EX");
const PX: Argument = MILLISECONDS.after("PX");
const EXAT: Argument = UNIX_SECONDS.after("EXAT");
const PXAT: Argument = UNIX_MILLISECONDS.after("PXAT");
pub const TIME_OR_KEEPTTL: Argument = one_of("expiration", &[EX, PX, EXAT, PXAT, flag("KEEPTTL")]);
pub const TIME_OR_PERSIST: Argument = one_of("expiration", &[EX, PX, EXAT, PXAT, flag("PERSIST")]);
pub const TIME_CONDITION: Argument = one_of(
    "condition",
    &[flag("NX"), flag("XX"), flag("GT"), flag("LT")],
)
.optional();
pub const UNTIL: Argument = FIELD.after("UNTIL").optional();
pub const MATCH: Argument = argument("pattern", Kind::Pattern).after("MATCH").optional();
pub const IFEQ: Argument = string("ifeq-value").after("IFEQ");
pub const IFNE: Argument = string("ifne-value").after("IFNE");

/// The fewest words that the arguments take, and whether they can take more.
pub(crate) const fn word_count(arguments: &[Argument]) -> (i32, bool) {
    let (mut least, mut varies, mut rest) = (0, false, arguments);
    while let [argument, others @ ..] = rest {
        let (words, can_grow) = match argument.kind {
            Kind::Flag => (0, false),
            Kind::Block(parts) => word_count(parts),
            Kind::OneOf(choices) => shortest(choices),
            _ => (1, false),
        };
        if !argument.optional {
            least += words + argument.token.is_some() as i32;
        }
        varies |= can_grow || argument.optional || argument.multiple;
        rest = others;
    }
    (least, varies)
}

const fn shortest(choices: &[Argument]) -> (i32, bool) {
    let (first, others) = choices.split_at(1);
    let (words, varies) = word_count(first);
    if others.is_empty() {
        return (words, varies);
    }
    let (other_words, others_vary) = shortest(others);
    let least = if words < other_words {
        words
    } else {
        other_words
    };
    (least, varies || others_vary || words != other_words)
}
