//! The members of one line. Reading stops at the first bad one, and nothing but the known members
//! is kept, so a line of any shape takes little more memory than its length.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::ui::json_bytes::Bytes;

/// A floating-point number holds every whole number up to here.
const LAST_EXACT: f64 = (1u64 << 53) as f64;

/// A member that is `null` counts as absent: a table gives every line the columns of all of them.
#[derive(Deserialize)]
pub struct Members {
    pub key: Option<Bytes<'static>>,
    pub field: Option<Bytes<'static>>,
    pub value: Option<Bytes<'static>>,
    pub member: Option<Bytes<'static>>,
    pub deadline_ms: Option<Number>,
    pub key_deadline_ms: Option<Number>,
    pub db: Option<Number>,
    pub format: Option<String>,
    pub version: Option<Number>,
    pub end: Option<String>,
    /// The name of the first member that is none of these.
    #[serde(skip)]
    pub unknown: Option<String>,
}

impl Members {
    /// An error comes with the name of the member that it is about, if there is one.
    pub fn read(line: &[u8]) -> Result<Self, (Option<String>, serde_json::Error)> {
        let (mut json, mut unknown) = (serde_json::Deserializer::from_slice(line), None);
        let mut note = |name: serde_ignored::Path| _ = unknown.get_or_insert(name.to_string());
        let members = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(
            &mut json, &mut note,
        ));
        let members = members.map_err(|error| {
            let name = error.path().iter().next().map(ToString::to_string);
            (name.filter(|name| name != "?"), error.into_inner())
        })?;
        json.end().map_err(|error| (None, error))?;
        Ok(Self { unknown, ..members })
    }
}

/// A whole number, however the program that last saved the file spelled it.
pub type Number = Box<RawValue>;

/// Reads `12`, `12.0`, `1.2e1`, `"12"` or `"12.0"`. pandas, for one, turns a column that has gaps
/// into floating-point numbers.
pub fn whole(name: &str, meaning: &str, number: &Number) -> Result<u64, String> {
    let json = number.get();
    let text = json.trim_matches('"').trim();
    let (digits, fraction) = text.split_once('.').unwrap_or((text, ""));
    let plain = (digits.parse().ok()).filter(|_| fraction.bytes().all(|digit| digit == b'0'));
    // No exponent is taken in quotes, because a spreadsheet that shows "4.10244E+12" has rounded it.
    let is_exact = |x: &f64| x.fract() == 0.0 && (0.0..=LAST_EXACT).contains(x);
    (plain.or_else(|| Some(json.parse().ok().filter(is_exact)? as u64)))
        .ok_or_else(|| format!("`{name}`: expected {meaning} as a whole number, not {json:.40}"))
}
