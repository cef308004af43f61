//! Bytes as text, for terminals and for JSON.

use std::borrow::Cow;
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::{Error, MapAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A plain word as it is; anything else in quotes, with escapes that redis-cli reads.
pub fn quoted(bytes: &[u8]) -> String {
    let plain = |byte: &u8| byte.is_ascii_graphic() && !b"\"'\\".contains(byte);
    if !bytes.is_empty() && bytes.iter().all(plain) {
        bytes.escape_ascii().to_string()
    } else {
        format!("\"{}\"", bytes.escape_ascii())
    }
}

/// A message, which may quote a server or a file, made safe for one line of a terminal.
pub fn printable(message: &str) -> String {
    let mut out = String::new();
    for character in message.chars() {
        if character.is_control() {
            out.extend(character.escape_default());
        } else {
            out.push(character);
        }
    }
    out
}

/// A duration in its two largest units, or to the millisecond if under a minute.
pub fn duration(ms: u64) -> String {
    let seconds = ms / 1000;
    match seconds {
        0..60 => format!("{seconds}.{:03}s", ms % 1000),
        60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        3600..86400 => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
        _ => format!("{}d {:02}h", seconds / 86400, seconds / 3600 % 24),
    }
}

/// Whether escapes would make a long text longer than its base64. They can take six bytes for one,
/// which could make a line too long to import.
fn swells(text: &str) -> bool {
    let extra = |byte| match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 1,
        ..b' ' => 5,
        _ => 0,
    };
    text.len() > 1 << 20 && text.bytes().map(extra).sum::<usize>() > text.len() / 3
}

/// In JSON, a string if the bytes are UTF-8 and `{"base64":"…"}` if not, or if the string [`swells`].
pub struct Bytes<'a>(pub Cow<'a, [u8]>);

impl<'a> Bytes<'a> {
    pub fn of(bytes: &'a [u8]) -> Self {
        Self(bytes.into())
    }
}

impl Serialize for Bytes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Ok(text) = str::from_utf8(&self.0)
            && !swells(text)
        {
            return serializer.serialize_str(text);
        }
        let mut map = serializer.serialize_map(Some(1))?;
        map.serialize_entry("base64", &BASE64_STANDARD.encode(&self.0))?;
        map.end()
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
        match (
            map.next_entry::<String, String>()?,
            map.next_key::<String>()?,
        ) {
            (Some((name, text)), None) if name == "base64" => (BASE64_STANDARD.decode(text))
                .map_err(|error| Error::custom(format!("bad base64 ({error})"))),
            _ => Err(Error::custom(format!("expected {BYTES}"))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_reaches_a_terminal_unescaped() {
        assert_eq!(quoted(b"user:1"), "user:1");
        assert_eq!(quoted(b""), r#""""#);
        assert_eq!(quoted(b"a b\x1b[2J\n\"\xff"), r#""a b\x1b[2J\n\"\xff""#);
        assert_eq!(printable("é\x1b\n\u{9b}"), r"é\u{1b}\n\u{9b}");
    }

    #[test]
    fn durations_use_two_units() {
        let shown = [5, 59_999, 60_000, 3_599_999, 3_660_000, 90_000_000].map(duration);
        let expected = ["0.005s", "59.999s", "1m 00s", "59m 59s", "1h 01m", "1d 01h"];
        assert_eq!(shown, expected);
    }
}
