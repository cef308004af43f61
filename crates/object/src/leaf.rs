//! How a leaf is stored in a field's value.
//!
//! Anything but a string is stored as its JSON text. A string is stored bare, unless the bare text
//! would read as something else; then it is stored as a JSON literal.

use std::borrow::Cow;

use json_event_parser::{JsonEvent, SliceJsonParser};

use crate::error::{Error, Excerpt};
use crate::{Field, string};

pub const EMPTY_ARRAY: &str = "[]";
pub const EMPTY_OBJECT: &str = "{}";

// The kinds of container, as errors name them.
pub const ARRAY: &str = "an array";
pub const OBJECT: &str = "an object";

pub enum Leaf<'a> {
    String(Cow<'a, str>),
    /// Stored text that is JSON as it stands.
    Json {
        text: &'a str,
        kind: &'static str,
    },
}

impl<'a> Leaf<'a> {
    /// Shows `read` the leaf that a field holds.
    pub fn read<R>(field: Field<'_>, read: impl FnOnce(Leaf<'_>) -> R) -> Result<R, Error> {
        field.value.read(|bytes| {
            let text = str::from_utf8(bytes).map_err(|_| Error::FieldValue {
                field: Excerpt::of_field(field.name),
            })?;
            Ok(read(
                Leaf::unless_bare(text).unwrap_or(Leaf::String(text.into())),
            ))
        })
    }

    /// What stored text reads as, or `None` if it is a bare string.
    fn unless_bare(text: &'a str) -> Option<Self> {
        let kind = match text {
            "null" => "null",
            "true" | "false" => "a boolean",
            EMPTY_ARRAY => ARRAY,
            EMPTY_OBJECT => OBJECT,
            _ if is_number(text) => "a number",
            _ => {
                let (content, length) = string::unquote(text.as_bytes())?;
                return (length == text.len()).then_some(Self::String(content));
            }
        };
        Some(Self::Json { text, kind })
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::String(_) => "a string",
            Self::Json { kind, .. } => kind,
        }
    }
}

/// The field value that reads back as this string.
pub fn store_string(content: Cow<'_, str>) -> Cow<'_, [u8]> {
    if Leaf::unless_bare(&content).is_none() {
        return store_text(content);
    }
    let mut quoted = Vec::with_capacity(content.len() + 2);
    string::quote(&content, &mut quoted);
    quoted.into()
}

pub fn store_text(text: Cow<'_, str>) -> Cow<'_, [u8]> {
    match text {
        Cow::Borrowed(text) => text.as_bytes().into(),
        Cow::Owned(text) => text.into_bytes().into(),
    }
}

fn is_number(text: &str) -> bool {
    text.starts_with(|c| matches!(c, '-' | '0'..='9'))
        && matches!(
            SliceJsonParser::new(text.as_bytes()).next(),
            Some(Ok(JsonEvent::Number(number))) if number.len() == text.len()
        )
}
