//! Names, messages and durations as text for a terminal.

/// Leaves a plain word as it is, and puts anything else in quotes, with escapes that redis-cli reads.
pub fn quoted(bytes: &[u8]) -> String {
    let plain = |byte: &u8| byte.is_ascii_graphic() && !b"\"'\\".contains(byte);
    if !bytes.is_empty() && bytes.iter().all(plain) {
        bytes.escape_ascii().to_string()
    } else {
        format!("\"{}\"", bytes.escape_ascii())
    }
}

/// Escapes the control characters in a message, which may quote a server or a file.
pub fn printable(message: &str) -> String {
    let escaped = |it: char| match it.is_control() {
        true => it.escape_default().to_string(),
        false => it.into(),
    };
    message.chars().map(escaped).collect()
}

/// Leaves out the middle of a long message, which may quote a name or a value of any length.
pub fn brief(message: &str) -> String {
    const KEPT_AT_EACH_END: usize = 150;
    if message.len() <= 3 * KEPT_AT_EACH_END {
        return message.into();
    }
    let head = message.floor_char_boundary(KEPT_AT_EACH_END);
    let tail = message.floor_char_boundary(message.len() - KEPT_AT_EACH_END);
    format!("{} ... {}", &message[..head], &message[tail..])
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
