//! JSON string literals, as they occur in names, in stored values and in replies.

use std::borrow::Cow;

use json_event_parser::{JsonEvent, LowLevelJsonParser};

/// Whether each byte must be escaped in a literal.
static IS_ESCAPED: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < table.len() {
        table[byte] = matches!(byte as u8, b'"' | b'\\' | ..0x20);
        byte += 1;
    }
    table
};

#[inline]
pub fn first_to_escape(content: &[u8]) -> Option<usize> {
    content
        .iter()
        .position(|&byte| IS_ESCAPED[usize::from(byte)])
}

/// For short text, the first test takes a fraction of the time of the second.
#[inline]
pub fn is_utf8(text: &[u8]) -> bool {
    text.is_ascii() || str::from_utf8(text).is_ok()
}

/// Reads the literal that `text` starts with. Returns its content, in UTF-8, and its length in `text`.
pub fn unquote(text: &[u8]) -> Option<(Cow<'_, [u8]>, usize)> {
    // The parser would skip white space and a byte order mark.
    if !text.starts_with(b"\"") {
        return None;
    }
    let parsed = LowLevelJsonParser::new().parse_next(text, true);
    let content = match parsed.event?.ok()? {
        JsonEvent::String(Cow::Borrowed(content)) => content.as_bytes().into(),
        JsonEvent::String(Cow::Owned(content)) => content.into_bytes().into(),
        _ => return None,
    };
    Some((content, parsed.consumed_bytes))
}

/// Appends a literal with the fewest escapes. Saved field names depend on this exact spelling.
#[inline(always)]
pub fn quote(content: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    let mut rest = content;
    while let Some(at) = first_to_escape(rest) {
        out.extend_from_slice(&rest[..at]);
        escape(rest[at], out);
        rest = &rest[at + 1..];
    }
    out.extend_from_slice(rest);
    out.push(b'"');
}

#[cold]
fn escape(byte: u8, out: &mut Vec<u8>) {
    out.push(b'\\');
    match byte {
        b'"' | b'\\' => out.push(byte),
        0x08 => out.push(b'b'),
        0x0c => out.push(b'f'),
        b'\n' => out.push(b'n'),
        b'\r' => out.push(b'r'),
        b'\t' => out.push(b't'),
        _ => out.extend_from_slice(format!("u{byte:04x}").as_bytes()),
    }
}
