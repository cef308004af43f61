//! The pattern after `BY` or `GET`, which leads from an element to a value.

use xhash_engine::Prefixes;

#[derive(Clone, Copy)]
pub enum Pattern<'w> {
    /// `#`.
    Element,
    /// It has no `*`, and leads to no value.
    Constant,
    /// The element goes between `prefix` and `suffix` to name a string, or the hash that has `field`.
    Key {
        prefix: &'w [u8],
        suffix: &'w [u8],
        field: Option<&'w [u8]>,
    },
}

impl<'w> Pattern<'w> {
    /// The server looks for `#`, `*` and `->` only as far as the first NUL.
    pub fn parse(word: &'w [u8]) -> Self {
        let text = word.split(|&byte| byte == 0).next().unwrap_or(word);
        let Some(star) = text.iter().position(|&byte| byte == b'*') else {
            return match text {
                b"#" => Self::Element,
                _ => Self::Constant,
            };
        };
        let arrow = (star..text.len()).find(|&at| matches!(text[at..], [b'-', b'>', _, ..]));
        Self::Key {
            prefix: &word[..star],
            suffix: &word[star + 1..arrow.unwrap_or(word.len())],
            field: arrow.map(|at| &word[at + 2..]),
        }
    }

    /// Whether it can name a field of a covered key.
    pub fn may_name_field(self, covered: &Prefixes) -> bool {
        matches!(self, Self::Key { prefix, field: Some(_), .. } if covered.may_cover(prefix))
    }
}
