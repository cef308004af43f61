//! The glob patterns of `SCAN ... MATCH`.

/// Takes at most pattern length times text length steps: only the latest `*` is ever retried.
pub fn matches(mut pattern: &[u8], mut text: &[u8]) -> bool {
    // In Redis the empty text matches only these two, not `**`.
    if text.is_empty() {
        return matches!(pattern, b"" | b"*");
    }
    let mut retry = None;
    while let [byte, rest @ ..] = text {
        if let [b'*', after @ ..] = pattern {
            if after.is_empty() {
                return true;
            }
            (pattern, retry) = (after, Some((after, rest)));
        } else if let Some(after) = match_one(pattern, *byte) {
            (pattern, text) = (after, rest);
        } else if let Some(point) = retry {
            (pattern, text) = point;
            retry = Some((pattern, text.get(1..).unwrap_or_default()));
        } else {
            return false;
        }
    }
    pattern.iter().all(|&byte| byte == b'*')
}

/// Whether it may have a range that covers other bytes on another platform, as `[a-\xff]` does.
pub fn depends_on_platform(pattern: &[u8]) -> bool {
    let mut triples = pattern.windows(3);
    triples.any(|it| it[1] == b'-' && it[0].is_ascii() != it[2].is_ascii())
}

/// The pattern after its first element, if that matches `byte`.
fn match_one(pattern: &[u8], byte: u8) -> Option<&[u8]> {
    let (matched, rest) = match pattern {
        [] => return None,
        [b'?', rest @ ..] => (true, rest),
        [b'[', b'^', class @ ..] => {
            let (found, rest) = in_class(class, byte);
            (!found, rest)
        }
        [b'[', class @ ..] => in_class(class, byte),
        [b'\\', literal, rest @ ..] | [literal, rest @ ..] => (*literal == byte, rest),
    };
    matched.then_some(rest)
}

/// A class that is never closed runs to the end of the pattern.
fn in_class(mut class: &[u8], byte: u8) -> (bool, &[u8]) {
    // Redis orders the ends of a range as C chars, whose sign depends on the platform.
    let char = |byte: u8| byte as std::ffi::c_char;
    let mut found = false;
    loop {
        let (low, high, rest) = match *class {
            [] => return (found, class),
            [b']', ref rest @ ..] => return (found, rest),
            [b'\\', only, ref rest @ ..] => (only, only, rest),
            [from, b'-', to, ref rest @ ..] => (from, to, rest),
            [only, ref rest @ ..] => (only, only, rest),
        };
        let (low, high) = (char(low), char(high));
        found |= (low.min(high)..=low.max(high)).contains(&char(byte));
        class = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn every_element_matches_as_in_redis() {
        let cases = [
            ("h?llo", "hello", true),
            ("h*o", "ho", true),
            ("*ab", "aab", true),
            ("*a*b", "xaybz", false),
            ("a**", "a", true),
            ("[a-c]", "b", true),
            ("[c-a]", "b", true),
            ("[^a-c]", "b", false),
            ("[\\]]", "]", true),
            ("[ab", "b", true),
            ("\\*", "a", false),
            ("a\\", "a\\", true),
            ("", "a", false),
        ];
        for (pattern, text, expected) in cases {
            assert_eq!(
                matches(pattern.as_bytes(), text.as_bytes()),
                expected,
                "{pattern} {text}"
            );
        }
    }

    #[test]
    fn many_stars_do_not_multiply_the_work() {
        assert!(!matches(
            &[&b"a*".repeat(500)[..], b"b"].concat(),
            &[b'a'; 5000]
        ));
    }
}
