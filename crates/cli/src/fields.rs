//! Reading hashes page by page, so that no key is too large for the server or the tool.

use anyhow::Result;

use crate::net::{Request, Servers};
use crate::script::Script;

static READ_PAGE: Script = Script::new(include_str!("lua/read_page.lua"));

const XHASH_TYPE: &str = "xhash-ttl";

pub struct Field {
    pub name: Vec<u8>,
    pub value: Vec<u8>,
    pub deadline: Option<u64>,
}

pub struct Page<'k> {
    pub key: &'k [u8],
    /// The key's type, as XHTYPE names it.
    pub key_type: String,
    /// When the key's TTL runs out.
    pub key_expiry: Option<u64>,
    /// The server's clock when the page was read.
    pub now: u64,
    pub fields: Vec<Field>,
    pub is_first: bool,
}

pub struct Reader {
    with_values: bool,
    with_native: bool,
    has_native_expiry: bool,
}

/// `lua/read_page.lua` names the items.
type Reply = (String, String, i64, u64, Vec<redis::Value>);

impl Reader {
    pub fn new(servers: &mut Servers, with_values: bool, with_native: bool) -> Result<Self> {
        Ok(Self {
            with_values,
            with_native,
            has_native_expiry: with_native && servers.has_native_field_expiry()?,
        })
    }

    /// Whether this reader returns the fields of keys of this type.
    pub fn reads(&self, key_type: &str) -> bool {
        key_type == XHASH_TYPE || key_type == "hash" && self.with_native
    }

    fn request(&self, key: &[u8], cursor: &str, max_bytes: Option<usize>) -> Request {
        Request::script(&READ_PAGE)
            .key("key", key)
            .arg("cursor", cursor)
            .arg("with_values", self.with_values)
            .arg("with_native", self.with_native)
            .arg("has_native_expiry", self.has_native_expiry)
            .arg("max_bytes", max_bytes.unwrap_or(0))
    }

    /// Hands every page of every key to `visit`. The pages of different keys are interleaved.
    pub fn read(
        &self,
        servers: &mut Servers,
        keys: &[Vec<u8>],
        mut visit: impl FnMut(Page) -> Result<()>,
    ) -> Result<()> {
        // These limit the memory that replies take on the server and in the tool.
        // A page larger than PAGE_BYTES is requested again by itself.
        const KEYS_AT_ONCE: usize = 200;
        const PAGE_BYTES: usize = 256 << 10;
        for keys in keys.chunks(KEYS_AT_ONCE) {
            let mut cursors: Vec<_> = keys.iter().map(|key| (key, "0".to_owned())).collect();
            while !cursors.is_empty() {
                let requests: Vec<_> = (cursors.iter())
                    .map(|(key, cursor)| self.request(key, cursor, Some(PAGE_BYTES)))
                    .collect();
                let replies = servers.run::<Option<Reply>>(&requests)?;
                for ((key, cursor), reply) in cursors.iter_mut().zip(replies) {
                    let reply = match reply {
                        Some(reply) => reply,
                        None => servers.run(&[self.request(key, cursor, None)])?.remove(0),
                    };
                    let (key_type, next, key_expiry, now, fields) = reply;
                    visit(Page {
                        key,
                        key_type,
                        key_expiry: key_expiry.try_into().ok(),
                        now,
                        fields: fields.into_iter().map(parse_field).collect::<Result<_>>()?,
                        is_first: cursor == "0",
                    })?;
                    *cursor = next;
                }
                cursors.retain(|(_, cursor)| cursor != "0");
            }
        }
        Ok(())
    }
}

fn parse_field(reply: redis::Value) -> Result<Field> {
    let (name, value, deadline): (_, _, i64) = redis::from_redis_value(reply)?;
    Ok(Field {
        name,
        value,
        deadline: deadline.try_into().ok(),
    })
}
