//! The export format: JSON Lines, one field a line, between a header and an end line.
//!
//! Users keep these files. A change that an older tool would misread needs a new version,
//! and every version must stay readable: `tests/fixtures` holds a file of each.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::json_bytes::Bytes;

pub const HEADER: &str = r#"{"format":"xhash-export","version":1}"#;
pub const END: &str = r#"{"end":"xhash-export"}"#;
const NAME: &str = "xhash-export";
const VERSION: u64 = 1;

/// March 1973. A smaller number is probably in seconds, where it can mean any date up to 5138.
const FIRST_DEADLINE: u64 = 100_000_000_000;
const LAST_FIELD_DEADLINE: u64 = (1 << 46) - 1;
/// Lua's numbers are exact up to here.
const LAST_KEY_EXPIRY: u64 = 1 << 53;

#[derive(Serialize, Deserialize)]
// Otherwise a misspelt `deadline_ms` would make a field that never expires.
#[serde(deny_unknown_fields)]
pub struct Record<'a> {
    pub key: Bytes<'a>,
    pub field: Bytes<'a>,
    pub value: Bytes<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline_ms: Option<u64>,
    /// When the key's TTL runs out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_deadline_ms: Option<u64>,
}

pub enum Line {
    Blank,
    Header,
    End,
    Record(Record<'static>),
    /// This line cannot be read, for the given reason.
    Bad(String),
    /// The rest of the file cannot be read, for the given reason.
    Unsupported(String),
}

/// A header or an end line. Unknown members are ignored, because a later version may add some.
#[derive(Deserialize)]
struct Marker {
    format: Option<String>,
    version: Option<Value>,
    end: Option<String>,
    key: Option<IgnoredAny>,
}

pub fn parse(line: &[u8]) -> Line {
    let line = line.trim_ascii_end();
    match line.trim_ascii_start().first() {
        None => return Line::Blank,
        Some(b'{') => {}
        Some(_) => return Line::Bad("expected JSON Lines: one JSON object on each line".into()),
    }
    match serde_json::from_slice::<Record>(line) {
        Ok(record) => check_deadlines(&record).map_or_else(Line::Bad, |()| Line::Record(record)),
        Err(error) => parse_marker(line).unwrap_or_else(|| Line::Bad(explain(line, error))),
    }
}

/// Whether a file that starts with this line is a JSON array or an indented object.
pub fn opens_document(line: &[u8]) -> bool {
    matches!(line.trim_ascii(), [b'[', ..] | [b'{'])
}

/// Serde's errors do not name the member that has the wrong type.
fn explain_member(line: &[u8]) -> Option<String> {
    let members: Map<String, Value> = serde_json::from_slice(line).ok()?;
    members.iter().find_map(|(name, value)| match &name[..] {
        "key" | "field" | "value" => {
            (Bytes::deserialize(value).err()).map(|error| format!("`{name}`: {error}"))
        }
        "deadline_ms" | "key_deadline_ms" if !value.is_null() && !value.is_u64() => Some(format!(
            "`{name}`: expected Unix milliseconds as a whole number, not {:.40}",
            value.to_string()
        )),
        _ => None,
    })
}

fn explain(line: &[u8], not_a_record: serde_json::Error) -> String {
    if let Some(why) = explain_member(line) {
        return why;
    }
    let error = match serde_json::from_slice::<IgnoredAny>(line) {
        Ok(_) => not_a_record,
        Err(_) if line.contains(&b'\r') => return "lines must end in LF or CRLF, not CR".into(),
        Err(not_json) => not_json,
    };
    error
        .to_string()
        .replace(" at line 1 column ", " at column ")
}

fn parse_marker(line: &[u8]) -> Option<Line> {
    let marker: Marker = serde_json::from_slice(line).ok()?;
    if marker.key.is_some() {
        return None;
    }
    if marker.end.as_deref() == Some(NAME) {
        return Some(Line::End);
    }
    let (format, version) = (marker.format?, marker.version.unwrap_or_default());
    Some(if format == NAME && version == VERSION {
        Line::Header
    } else if format == NAME && !version.is_u64() {
        Line::Unsupported(format!(
            "`version`: expected a whole number such as {VERSION}, not {version}"
        ))
    } else {
        Line::Unsupported(format!(
            "the file is {format} version {version}, and this tool reads {NAME} version {VERSION}"
        ))
    })
}

fn check_deadlines(record: &Record) -> Result<(), String> {
    for (name, deadline, last) in [
        ("deadline_ms", record.deadline_ms, LAST_FIELD_DEADLINE),
        ("key_deadline_ms", record.key_deadline_ms, LAST_KEY_EXPIRY),
    ] {
        match deadline {
            Some(ms) if ms < FIRST_DEADLINE => {
                return Err(format!(
                    "{name} {ms} looks like seconds or a duration: give Unix time in milliseconds"
                ));
            }
            Some(ms) if ms > last => {
                return Err(format!("{name} {ms} is past the last deadline, {last}"));
            }
            _ => {}
        }
    }
    Ok(())
}
