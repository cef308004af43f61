//! JSON string literals, as they occur in names, in stored values and in replies.

use std::borrow::Cow;

use json_event_parser::{JsonEvent, LowLevelJsonParser};

/// Reads the literal that `text` starts with. Returns its content and its length in `text`.
pub fn unquote(text: &[u8]) -> Option<(Cow<'_, str>, usize)> {
    // The parser would skip white space and a byte order mark.
    if !text.starts_with(b"\"") {
        return None;
    }
    let parsed = LowLevelJsonParser::new().parse_next(text, true);
    match parsed.event {
        Some(Ok(JsonEvent::String(content))) => Some((content, parsed.consumed_bytes)),
        _ => None,
    }
}

/// Appends a literal with the fewest escapes. Saved field names depend on this exact spelling.
pub fn quote(content: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    let mut rest = content.as_bytes();
    while let Some(at) = rest.iter().position(|b| matches!(b, b'"' | b'\\' | ..0x20)) {
        out.extend_from_slice(&rest[..at]);
        out.push(b'\\');
        match rest[at] {
            byte @ (b'"' | b'\\') => out.push(byte),
            0x08 => out.push(b'b'),
            0x0c => out.push(b'f'),
            b'\n' => out.push(b'n'),
            b'\r' => out.push(b'r'),
            b'\t' => out.push(b't'),
            byte => out.extend_from_slice(format!("u{byte:04x}").as_bytes()),
        }
        rest = &rest[at + 1..];
    }
    out.extend_from_slice(rest);
    out.push(b'"');
}
