//! Why a request is refused. Every message is one line of printable ASCII.

use std::fmt;

use json_event_parser::SliceJsonParser;

use crate::{MAX_DEPTH, MAX_FLAT_BYTES, MAX_FLAT_FIELDS, MAX_GAPS};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// Lines and columns count from 1; a column is a byte.
    Json {
        line: u64,
        column: u64,
        reason: String,
    },
    Path {
        column: usize,
        reason: &'static str,
    },
    /// A step into the value at `name`, which is not the container that the step needs.
    WrongKind {
        name: Excerpt,
        found: &'static str,
        needed: &'static str,
    },
    BeforeFirstElement {
        array: Excerpt,
    },
    InsertNeedsIndex,
    /// A field whose name no document flattens to.
    FieldName {
        field: Excerpt,
        reason: &'static str,
        /// The name that was probably meant.
        expected: Option<Excerpt>,
    },
    FieldValue {
        field: Excerpt,
    },
    FieldTooDeep {
        field: Excerpt,
    },
    /// Two fields that need one value to be of two kinds, as `a` and `a.b` do.
    Contradiction(Excerpt, Excerpt),
    TooDeep,
    TooLarge,
    TooSparse,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Json {
                line,
                column,
                reason,
            } => write!(f, "invalid JSON at line {line}, column {column}: {reason}"),
            Self::Path { column, reason } => write!(f, "invalid path at column {column}: {reason}"),
            Self::WrongKind {
                name,
                found,
                needed,
            } => write!(f, "the value at {name} is {found}, not {needed}"),
            Self::BeforeFirstElement { array } => {
                write!(f, "the index is before the first element of {array}")
            }
            Self::InsertNeedsIndex => write!(f, "INSERT needs a path that ends in an array index"),
            Self::FieldName {
                field,
                reason,
                expected,
            } => {
                write!(
                    f,
                    "field {field} is not named like an object's leaf: {reason}"
                )?;
                (expected.iter()).try_for_each(|name| write!(f, "; expected {name}"))
            }
            Self::FieldValue { field } => write!(f, "the value of field {field} is not UTF-8"),
            Self::FieldTooDeep { field } => write!(
                f,
                "field {field} is nested more than {MAX_DEPTH} levels deep"
            ),
            Self::Contradiction(one, other) => {
                write!(f, "fields {one} and {other} contradict each other")
            }
            Self::TooDeep => write!(f, "the object is nested more than {MAX_DEPTH} levels deep"),
            Self::TooLarge => write!(
                f,
                "the JSON text flattens to more than {MAX_FLAT_BYTES} bytes or {MAX_FLAT_FIELDS} fields"
            ),
            Self::TooSparse => write!(
                f,
                "the object's arrays are too sparse: more than {MAX_GAPS} missing elements"
            ),
        }
    }
}

impl std::error::Error for Error {}

impl Error {
    /// Says where and why `text` is not JSON.
    pub(crate) fn in_json(text: &[u8]) -> Self {
        let Some(error) = SliceJsonParser::new(text).find_map(Result::err) else {
            let (line, column, reason) = (1, 1, "it cannot be read".into());
            return Self::Json {
                line,
                column,
                reason,
            };
        };
        // The parser quotes the offending byte as a `char`, which may be a line break.
        let mut reason = String::new();
        for c in error.message().chars() {
            match c {
                ' '..='~' => reason.push(c),
                _ => reason.push_str(&format!("\\x{:02x}", u32::from(c))),
            }
        }
        // For UTF-16 text the parser says only that the first byte is unexpected.
        if str::from_utf8(text).is_err() {
            reason.push_str(" (the text must be UTF-8)");
        }
        let start = error.location().start;
        Self::Json {
            line: start.line + 1,
            column: start.column + 1,
            reason,
        }
    }
}

/// A name as an error shows it: cut short, and quoted so that `redis-cli` reads it back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt(String);

impl Excerpt {
    const MAX_BYTES: usize = 200;

    pub(crate) fn of_field(name: &[u8]) -> Self {
        let shown = &name[..name.len().min(Self::MAX_BYTES)];
        let more = if shown.len() < name.len() { "..." } else { "" };
        Self(format!("\"{}\"{more}", shown.escape_ascii()))
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
