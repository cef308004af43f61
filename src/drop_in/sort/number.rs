//! Reads a weight as this server's `SORT` would.

use server_api::{Capabilities, OwnedStr, Str, parse_as_c, parse_as_server};

/// `None` if it is not a number.
pub fn parse(text: &Str, can: Capabilities) -> Option<f64> {
    if !can.sorts_with_own_parser {
        return parse_as_c(text);
    }
    // Valkey's `SORT` still stops at a NUL.
    match text.bytes().iter().position(|&byte| byte == 0) {
        Some(end) if can.is_valkey => parse_as_server(&OwnedStr::new(&text.bytes()[..end])),
        _ => parse_as_server(text),
    }
}
