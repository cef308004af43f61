//! Which stream a key's expired fields go to.

use std::cmp::Reverse;
use xhash_slots::least_tag;

/// The value of `expiry-stream`: `PREFIX=STREAM[,...]`.
pub struct Routes {
    text: Vec<u8>,
    /// Longest prefix first.
    streams: Vec<(Vec<u8>, Vec<u8>)>,
}

impl Routes {
    pub const NONE: Self = Self {
        text: Vec::new(),
        streams: Vec::new(),
    };

    pub fn parse(text: &[u8], in_cluster: bool) -> Result<Self, String> {
        let mut streams: Vec<(Vec<u8>, Vec<u8>)> = Vec::new();
        for route in text
            .split(|&byte| byte == b',')
            .filter(|_| !text.is_empty())
        {
            let parts: Vec<_> = route.split(|&byte| byte == b'=').collect();
            let &[prefix, stream @ [_, ..]] = &parts[..] else {
                return Err("must be PREFIX=STREAM pairs joined by commas".into());
            };
            if [prefix, stream]
                .iter()
                .any(|name| name.trim_ascii() != *name)
            {
                return Err("must have no space around a prefix or a stream".into());
            }
            if streams.iter().any(|(known, _)| known == prefix) {
                return Err(format!(
                    "must not repeat the prefix '{}'",
                    prefix.escape_ascii()
                ));
            }
            if in_cluster && stream.contains(&b'{') {
                return Err("must have no '{' in a stream's name in a cluster, where each slot gets its own tag".into());
            }
            streams.push((prefix.into(), stream.into()));
        }
        if in_cluster && !streams.is_empty() {
            // This builds the table of tags now, so that no tick has to.
            least_tag(0);
        }
        streams.sort_by_key(|(prefix, _)| Reverse(prefix.len()));
        Ok(Self {
            text: text.into(),
            streams,
        })
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.streams.is_empty()
    }

    pub fn has_stream(&self, name: &[u8]) -> bool {
        self.streams.iter().any(|(_, stream)| stream == name)
    }

    pub fn stream_of(&self, key: &[u8]) -> Option<&[u8]> {
        let route = self
            .streams
            .iter()
            .find(|(prefix, _)| key.starts_with(prefix));
        route.map(|(_, stream)| &stream[..])
    }
}

/// `STREAM:{n}`, which is in this slot.
pub fn stream_in_slot(stream: &[u8], slot: usize) -> Vec<u8> {
    let tag = &mut itoa::Buffer::new();
    [stream, b":{", tag.format(least_tag(slot)).as_bytes(), b"}"].concat()
}
