//! The export format: JSON Lines, one field or member of a set a line, between a header and an end line.
//!
//! Users keep these files. A change that an older tool would misread needs a new version,
//! and every version must stay readable: `tests/fixtures` holds a file of each.

mod members;

use serde::Serialize;
use serde::de::IgnoredAny;

use crate::ui::json_bytes::Bytes;
use crate::ui::text::brief;
use members::{Members, Number, whole};

pub const HEADER: &str = r#"{"format":"xhash-export","version":3}"#;
pub const END: &str = r#"{"end":"xhash-export"}"#;
const NAME: &str = "xhash-export";
const NEWEST_VERSION: u64 = 3;

/// March 1973. A smaller number is probably in seconds, where it can mean any date up to 5138.
const FIRST_DEADLINE: u64 = 100_000_000_000;
const LAST_FIELD_DEADLINE: u64 = (1 << 46) - 1;
/// Lua's numbers are exact up to here.
const LAST_KEY_EXPIRY: u64 = 1 << 53;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Item<'a> {
    Field { field: Bytes<'a>, value: Bytes<'a> },
    Member { member: Bytes<'a> },
}

#[derive(Serialize)]
pub struct Record<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub db: Option<u32>,
    pub key: Bytes<'a>,
    #[serde(flatten)]
    pub item: Item<'a>,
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

pub fn parse(line: &[u8]) -> Line {
    let line = line.trim_ascii_end();
    match line.trim_ascii_start().first() {
        None => return Line::Blank,
        Some(b'{') => {}
        Some(_) => return Line::Bad("expected JSON Lines: one JSON object on each line".into()),
    }
    match Members::read(line) {
        Ok(members) => parse_marker(&members).unwrap_or_else(|| {
            parse_record(members).map_or_else(|why| Line::Bad(brief(&why)), Line::Record)
        }),
        Err((name, error)) => explain(line, name, &error),
    }
}

/// What a file that starts with this line is instead of an export, if that can be told.
pub fn other_format(line: &[u8]) -> Option<&'static str> {
    Some(match line.trim_ascii() {
        [b'[', ..] | [b'{'] => {
            "a JSON array or indented JSON, and import reads JSON Lines, one object on each line: \
             convert an array with `jq -c '.[]'`"
        }
        line if line.starts_with(b"REDIS0") || line.starts_with(b"VALKEY0") => {
            "an RDB file: start a server on a copy of it, with the module, and export from that"
        }
        [0x1f, 0x8b, ..] => "compressed with gzip: pipe it through `gunzip -c`",
        _ => return None,
    })
}

fn explain(line: &[u8], name: Option<String>, error: &serde_json::Error) -> Line {
    /// Only what tells a header from other lines.
    #[derive(serde::Deserialize)]
    struct Outline {
        format: Option<String>,
        key: Option<IgnoredAny>,
    }
    let name = name.map(|name| format!("`{name}`: ")).unwrap_or_default();
    let why = brief(&format!("{name}{error}")).replace(" at line 1 column ", " at column ");
    match serde_json::from_slice::<Outline>(line) {
        // The lines after a header that cannot be read might mean anything.
        Ok(outline) if outline.format.is_some() && outline.key.is_none() => Line::Unsupported(why),
        Err(error) if !error.is_data() && line.contains(&b'\r') => {
            Line::Bad("lines must end in LF or CRLF, not CR".into())
        }
        Err(error) if stops_at_nan(line, &error) => Line::Bad(format!(
            "{why}: NaN and Infinity are not JSON; write null for no deadline"
        )),
        _ => Line::Bad(why),
    }
}

/// Python's `json` module writes these words, as for a gap in a column of numbers.
fn stops_at_nan(line: &[u8], error: &serde_json::Error) -> bool {
    let rest = line.get(error.column().saturating_sub(1)..);
    rest.is_some_and(|rest| rest.starts_with(b"NaN") || rest.starts_with(b"Infinity"))
}

/// Reads a header or an end line. Unknown members are ignored, because a later version may add some.
fn parse_marker(members: &Members) -> Option<Line> {
    if members.key.is_some() {
        return None;
    }
    if members.end.as_deref() == Some(NAME) {
        return Some(Line::End);
    }
    let version = (members.version.as_ref()).map(|it| whole("version", "a version", it));
    Some(match (members.format.as_deref()?, version) {
        (NAME, Some(Ok(1..=NEWEST_VERSION))) => Line::Header,
        (_, Some(Err(why))) => Line::Unsupported(why),
        (_, None) => Line::Unsupported("the header has no `version`".into()),
        (format, Some(Ok(version))) => Line::Unsupported(format!(
            "the file is {format:.40} version {version}, and this tool reads {NAME} up to version \
             {NEWEST_VERSION}"
        )),
    })
}

fn parse_record(members: Members) -> Result<Record<'static>, String> {
    // If these were ignored, a misspelt `deadline_ms` would make a field that never expires.
    let stray = (members.unknown.as_deref())
        .or(members.format.and(Some("format")))
        .or(members.version.and(Some("version")))
        .or(members.end.and(Some("end")));
    if let Some(name) = stray {
        return Err(format!(
            "unknown member `{name:.40}`, expected `key`, `field`, `value`, `member`, \
             `deadline_ms`, `key_deadline_ms` or `db`"
        ));
    }
    let missing = |name| format!("`{name}` is missing or null");
    let db = members
        .db
        .map(|db| whole("db", "a database", &db))
        .transpose()?;
    let database = |db| u32::try_from(db).map_err(|_| format!("there is no database {db}"));
    Ok(Record {
        db: db.map(database).transpose()?,
        key: members.key.ok_or_else(|| missing("key"))?,
        item: match (members.member, members.field, members.value) {
            (Some(member), None, None) => Item::Member { member },
            (Some(_), ..) => return Err("a line with `member` has no `field` or `value`".into()),
            (None, None, None) => return Err("`field` or `member` is missing or null".into()),
            (None, field, value) => Item::Field {
                field: field.ok_or_else(|| missing("field"))?,
                value: value.ok_or_else(|| missing("value"))?,
            },
        },
        deadline_ms: checked("deadline_ms", members.deadline_ms, LAST_FIELD_DEADLINE)?,
        key_deadline_ms: checked("key_deadline_ms", members.key_deadline_ms, LAST_KEY_EXPIRY)?,
    })
}

fn checked(name: &str, number: Option<Number>, last: u64) -> Result<Option<u64>, String> {
    match number
        .map(|it| whole(name, "Unix milliseconds", &it))
        .transpose()?
    {
        Some(ms) if ms < FIRST_DEADLINE => Err(format!(
            "{name} {ms} looks like seconds or a duration: give Unix time in milliseconds"
        )),
        Some(ms) if ms > last => Err(format!("{name} {ms} is past the last deadline, {last}")),
        deadline => Ok(deadline),
    }
}
