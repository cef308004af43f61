//! The keys that a setting covers.

/// `PREFIX[,PREFIX...]`, or `*` for every key.
pub struct Prefixes {
    text: Vec<u8>,
    prefixes: Vec<Vec<u8>>,
}

impl Prefixes {
    pub const NONE: Self = Self {
        text: Vec::new(),
        prefixes: Vec::new(),
    };

    pub fn parse(text: &[u8]) -> Result<Self, String> {
        let check = |prefix: &[u8]| match prefix {
            [] => Err("must be prefixes joined by commas, none of them empty"),
            _ if prefix.trim_ascii() != prefix => Err("must have no space around a prefix"),
            [.., b'*'] => Err("takes prefixes, not patterns: write user: instead of user:*"),
            _ => Ok(prefix.to_vec()),
        };
        let prefixes = match text {
            b"" => Vec::new(),
            b"*" => vec![Vec::new()],
            _ => (text.split(|&byte| byte == b',').map(check)).collect::<Result<_, _>>()?,
        };
        Ok(Self {
            text: text.into(),
            prefixes,
        })
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn is_empty(&self) -> bool {
        self.prefixes.is_empty()
    }

    /// Whether some key that starts with `start` is covered.
    pub fn may_cover(&self, start: &[u8]) -> bool {
        self.cover(start) || self.prefixes.iter().any(|prefix| prefix.starts_with(start))
    }

    #[inline]
    pub fn cover(&self, key: &[u8]) -> bool {
        self.prefixes
            .iter()
            .any(|prefix| prefix.is_empty() || key.starts_with(prefix))
    }
}
