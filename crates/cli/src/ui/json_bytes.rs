//! Keys, fields and values in JSON, which has no type for arbitrary bytes.

use std::borrow::Cow;
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Whether this is a long text that JSON escapes would make longer than its base64. An escape can
/// take six bytes for one, which could make a line too long to import.
fn is_shorter_in_base64(text: &str) -> bool {
    let extra = |byte| match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 1,
        ..b' ' => 5,
        _ => 0,
    };
    text.len() > 1 << 20 && text.bytes().map(extra).sum::<usize>() > text.len() / 3
}

/// Written as a JSON string, or as `{"base64":"…"}` if it is not UTF-8 or [`is_shorter_in_base64`].
pub struct Bytes<'a>(pub Cow<'a, [u8]>);

impl<'a> Bytes<'a> {
    pub fn of(bytes: &'a [u8]) -> Self {
        Self(bytes.into())
    }
}

impl Serialize for Bytes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Ok(text) = str::from_utf8(&self.0)
            && !is_shorter_in_base64(text)
        {
            return serializer.serialize_str(text);
        }
        serializer.collect_map([("base64", BASE64_STANDARD.encode(&self.0))])
    }
}

impl<'de> Deserialize<'de> for Bytes<'_> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = deserializer.deserialize_any(BytesVisitor)?;
        Ok(Self(bytes.into()))
    }
}

struct BytesVisitor;

const BYTES: &str = r#"a string or {"base64":"..."}"#;

impl<'de> Visitor<'de> for BytesVisitor {
    type Value = Vec<u8>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(BYTES)
    }

    fn visit_str<E>(self, text: &str) -> Result<Vec<u8>, E> {
        Ok(text.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Vec<u8>, A::Error> {
        if map.next_key::<String>()?.as_deref() == Some("base64")
            && let (text, None) = (map.next_value::<String>()?, map.next_key::<String>()?)
        {
            return (BASE64_STANDARD.decode(text))
                .map_err(|error| Error::custom(format!("bad base64 ({error})")));
        }
        Err(Error::custom(format!("expected {BYTES}")))
    }
}
