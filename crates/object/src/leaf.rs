//! How a leaf is stored in a field's value.
//!
//! Anything but a string is stored as its JSON text. A string is stored bare, unless the bare text
//! would read as something else; then it is stored as a JSON literal.

use std::borrow::Cow;

use xhash_store::Value;

use crate::error::{Error, Excerpt};
use crate::{Field, json, string};

pub const EMPTY_ARRAY: &[u8] = b"[]";
pub const EMPTY_OBJECT: &[u8] = b"{}";

// The kinds of container, as errors name them.
pub const ARRAY: &str = "an array";
pub const OBJECT: &str = "an object";

/// Its text is in UTF-8.
pub enum Leaf<'a> {
    String(&'a [u8]),
    /// Stored text that is JSON as it stands.
    Json {
        text: &'a [u8],
        kind: &'static str,
    },
}

impl Leaf<'_> {
    /// Shows `read` the leaf that a field holds.
    #[inline]
    pub fn read<R>(field: Field<'_>, read: impl FnOnce(Leaf<'_>) -> R) -> Result<R, Error> {
        field.value.read(|text| {
            if !string::is_utf8(text) {
                let field = Excerpt::of_field(field.name);
                return Err(Error::FieldValue { field });
            }
            let content = quoted_content(text);
            Ok(read(match kind_of_json(text) {
                Some(kind) => Leaf::Json { text, kind },
                None => Leaf::String(content.as_deref().unwrap_or(text)),
            }))
        })
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::String(_) => "a string",
            Self::Json { kind, .. } => kind,
        }
    }
}

/// Whether a value is `[]` or `{}`. Fields that other commands have put under such a leaf outrank it.
#[inline]
pub fn is_empty_container(value: Value<'_>) -> bool {
    value == EMPTY_ARRAY || value == EMPTY_OBJECT
}

/// What stored text reads as, unless that is a string.
#[inline]
fn kind_of_json(text: &[u8]) -> Option<&'static str> {
    match text {
        b"null" => Some("null"),
        b"true" | b"false" => Some("a boolean"),
        EMPTY_ARRAY => Some(ARRAY),
        EMPTY_OBJECT => Some(OBJECT),
        [b'-' | b'0'..=b'9', ..] if json::number_length(text) == Some(text.len()) => {
            Some("a number")
        }
        _ => None,
    }
}

/// The content of stored text that is one whole string literal.
#[inline]
fn quoted_content(text: &[u8]) -> Option<Cow<'_, [u8]>> {
    let (content, length) = text.starts_with(b"\"").then(|| string::unquote(text))??;
    (length == text.len()).then_some(content)
}

/// The field value that reads back as this string.
#[inline]
pub fn store_string(content: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    if kind_of_json(&content).is_none() && quoted_content(&content).is_none() {
        return content;
    }
    let mut quoted = Vec::with_capacity(content.len() + 2);
    string::quote(&content, &mut quoted);
    quoted.into()
}
