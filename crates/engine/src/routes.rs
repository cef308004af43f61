//! Which stream a key's expired fields go to.

use crate::prefixes::{self, Form, Rules};
use std::collections::BTreeSet;
use xhash_slots::least_tag;

/// The value of `expiry-stream`: `PREFIX=STREAM[,...]`, where an empty prefix is like `*`.
pub struct Routes {
    streams: Rules<Vec<u8>>,
    names: BTreeSet<Vec<u8>>,
}

impl Routes {
    pub const NONE: Self = Self {
        streams: Rules::NONE,
        names: BTreeSet::new(),
    };

    pub fn parse(text: &[u8], in_cluster: bool) -> Result<Self, String> {
        let mut names = BTreeSet::new();
        let streams = prefixes::parse(text, Form::Stream, |stream| {
            if stream.is_empty() || stream.trim_ascii() != stream {
                return Err("must be PREFIX=STREAM pairs, with no space around a stream".into());
            } else if in_cluster && stream.contains(&b'{') {
                return Err("must have no '{' in a stream's name in a cluster, where each slot gets its own tag".into());
            }
            names.insert(stream.to_vec());
            Ok(stream.to_vec())
        })?;
        if in_cluster && !text.is_empty() {
            // This builds the table of tags now, so that no tick has to.
            least_tag(0);
        }
        Ok(Self { streams, names })
    }

    pub fn text(&self) -> &[u8] {
        self.streams.text()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.streams.is_empty()
    }

    pub fn has_stream(&self, name: &[u8]) -> bool {
        self.names.contains(name)
    }

    pub fn stream_of(&self, key: &[u8]) -> Option<&[u8]> {
        self.streams.map.get(key).map(Vec::as_slice)
    }
}

/// `STREAM:{n}`, which is in this slot.
pub fn stream_in_slot(stream: &[u8], slot: usize) -> Vec<u8> {
    let tag = &mut itoa::Buffer::new();
    [stream, b":{", tag.format(least_tag(slot)).as_bytes(), b"}"].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_or_an_empty_prefix_takes_the_keys_that_no_longer_prefix_does() {
        for (text, key, stream) in [
            ("*=gone,user:=users", "cart:1", Some("gone")),
            ("*=gone,user:=users", "user:1", Some("users")),
            ("=gone", "cart:1", Some("gone")),
            ("*=stars,=gone", "cart:1", Some("gone")),
            ("*=stars,=gone", "*1", Some("stars")),
            ("user:*=stars", "user:1", None),
            ("user:*=stars", "user:*1", Some("stars")),
        ] {
            let routes = Routes::parse(text.as_bytes(), false).unwrap();
            let stream = stream.map(str::as_bytes);
            assert_eq!(routes.stream_of(key.as_bytes()), stream, "{text} {key}");
            assert!(stream.is_none_or(|it| routes.has_stream(it)) && !routes.has_stream(b"*"));
        }
        for text in ["*=a,*=b", "=a,=b", "k=a,k=a"] {
            assert!(Routes::parse(text.as_bytes(), false).is_err(), "{text}");
        }
    }
}
