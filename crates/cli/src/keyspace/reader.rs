//! Reading hashes and sets page by page, so that no key is too large for the server or the tool.
//! A member of a set is read as a field with an empty value.

use anyhow::Result;
use redis::Value;

use super::key_type::{NATIVE_SET, item_name};
use crate::net::{Request, Servers, is_lost};
use crate::script::Script;
use crate::ui::interrupt;
use crate::ui::report;

static READ_PAGE: Script = Script::read_only(include_str!("../lua/read_page.lua"));

/// A script gives this for any later time, because Lua's numbers are exact only up to here.
pub const LAST_EXACT: u64 = 1 << 53;

// These limit the memory that replies take on the server and in the tool.
pub const KEYS_AT_ONCE: usize = 200;
const PAGE_BYTES: usize = 256 << 10;
const PAGE_FIELDS: usize = 512;

const MEMBER_EXPIRY: &[&str] = &["SADDEX", "SPEXPIRETIME", "EXPIREMEMBER"];

pub struct Field {
    pub name: Vec<u8>,
    pub value: Vec<u8>,
    pub deadline: Option<u64>,
}

impl Field {
    /// The length of a value that was read with [`Values::Lengths`].
    pub fn length(&self) -> u64 {
        String::from_utf8_lossy(&self.value).parse().unwrap_or(0)
    }
}

pub struct Page<'k> {
    pub key: &'k [u8],
    /// The key's type, as XHTYPE names it.
    pub key_type: String,
    /// Whether the reader takes this key. If not, the page is empty.
    pub is_read: bool,
    /// When the key's TTL runs out.
    pub key_expiry: Option<u64>,
    /// The server's clock when the page was read.
    pub now: u64,
    pub fields: Vec<Field>,
    pub is_first: bool,
}

impl Page<'_> {
    /// Adds to the counts `keys`, and `fields` or `members`.
    pub fn count(&self) {
        report::add("keys", self.is_first.into());
        let items = format!("{}s", item_name(&self.key_type));
        report::add(&items, self.fields.len() as u64);
    }
}

/// What is left to read of one key.
pub struct Cursor<'k> {
    key: &'k [u8],
    /// These are read before the scan goes on.
    names: Vec<Vec<u8>>,
    /// The server's cursor, until the scan is over.
    scan: Option<String>,
    /// The key's type on the last page, if there has been one.
    key_type: Option<String>,
}

impl<'k> Cursor<'k> {
    pub fn all_fields(key: &'k [u8]) -> Self {
        Self {
            scan: Some("0".into()),
            ..Self::only(key, Vec::new())
        }
    }

    pub fn only(key: &'k [u8], names: Vec<Vec<u8>>) -> Self {
        Self {
            key,
            names,
            scan: None,
            key_type: None,
        }
    }

    pub fn is_done(&self) -> bool {
        self.key_type.is_some() && self.names.is_empty() && self.scan.is_none()
    }
}

#[derive(Clone, Copy, Default)]
pub enum Values {
    #[default]
    None,
    Lengths,
    Whole,
}

/// Which native keys, or which sets, are read. `Some` stands for the native keys that `drop-in`
/// covers, and for the sets that the user may read.
#[derive(Clone, Copy, Default)]
pub enum Take {
    #[default]
    None,
    Some,
    All,
}

impl Take {
    pub fn all_if(is_asked: bool) -> Self {
        if is_asked { Self::All } else { Self::Some }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Reader {
    pub values: Values,
    natives: Take,
    sets: Take,
    pub has_native_expiry: bool,
    /// Whether the server has deadlines of its own for members, which the tool cannot read.
    has_member_expiry: bool,
}

/// `lua/read_page.lua` names the items.
type Reply = (String, bool, String, i64, u64, Vec<Value>, Vec<Vec<u8>>);

impl Reader {
    pub fn new(servers: &mut Servers, values: Values, natives: Take, sets: Take) -> Result<Self> {
        let mut reader = Self {
            values,
            sets,
            ..Self::default()
        };
        if !matches!(natives, Take::None) {
            reader.has_native_expiry = match servers.has_native_field_expiry() {
                Err(error) if matches!(natives, Take::Some) && !is_lost(&error) => {
                    return Ok(reader);
                }
                result => result?,
            };
            reader.natives = natives;
            reader.has_member_expiry = servers.has_any_of_its_own(MEMBER_EXPIRY)?;
        }
        Ok(reader)
    }

    /// Reports a native set that is read without the deadlines that its members may have.
    pub fn check_members(&self, page: &Page) -> Result<()> {
        if self.has_member_expiry && page.is_read && page.key_type == NATIVE_SET {
            let why = "this server keeps deadlines for members, which the tool cannot read";
            report::leave_out(page.key, "member_expiry", why)?;
        }
        Ok(())
    }

    /// Hands every page of every key to `visit`. The pages of different keys are interleaved.
    pub fn read(
        &self,
        servers: &mut Servers,
        keys: &[Vec<u8>],
        mut visit: impl FnMut(&mut Servers, Page) -> Result<()>,
    ) -> Result<()> {
        for keys in keys.chunks(KEYS_AT_ONCE) {
            let mut cursors: Vec<_> = keys.iter().map(|key| Cursor::all_fields(key)).collect();
            while !cursors.is_empty() {
                interrupt::check()?;
                let pages = self.next_pages(servers, &mut cursors)?;
                for (page, cursor) in pages.into_iter().zip(&mut cursors) {
                    let is_too_large = page.fields.is_empty() && !cursor.names.is_empty();
                    visit(servers, page)?;
                    if is_too_large {
                        let page = self.next_page(servers, cursor)?;
                        visit(servers, page)?;
                    }
                }
                cursors.retain(|cursor| !cursor.is_done());
            }
        }
        Ok(())
    }

    /// A page of each key that has no fields, and tells its type.
    pub fn outlines<'k>(
        &self,
        servers: &mut Servers,
        keys: &'k [Vec<u8>],
    ) -> Result<Vec<Page<'k>>> {
        let no_fields = keys.iter().map(|key| Cursor::only(key, Vec::new()));
        self.next_pages(servers, &mut no_fields.collect::<Vec<_>>())
    }

    /// One page of each key. A cursor stops before a field that is larger than a page.
    pub fn next_pages<'k>(
        &self,
        servers: &mut Servers,
        cursors: &mut [Cursor<'k>],
    ) -> Result<Vec<Page<'k>>> {
        let replies = servers.run::<Reply>(cursors.iter().map(|at| self.request(at, false)))?;
        (cursors.iter_mut().zip(replies))
            .map(|(cursor, reply)| self.advance(servers, cursor, reply))
            .collect()
    }

    /// One page of one key, however large its next field is.
    pub fn next_page<'k>(&self, servers: &mut Servers, at: &mut Cursor<'k>) -> Result<Page<'k>> {
        let reply = servers.run([self.request(at, true)])?.remove(0);
        self.advance(servers, at, reply)
    }

    fn request(&self, cursor: &Cursor, at_least_one: bool) -> Request {
        let scan = cursor.scan.as_deref().filter(|_| cursor.names.is_empty());
        Request::script(&READ_PAGE)
            .key("key", cursor.key)
            .arg("cursor", scan.unwrap_or_default())
            .arg("values", ["none", "lengths", "whole"][self.values as usize])
            .arg("natives", ["none", "some", "all"][self.natives as usize])
            .arg("sets", ["none", "some", "all"][self.sets as usize])
            .arg("has_native_expiry", self.has_native_expiry)
            .arg("max_fields", PAGE_FIELDS)
            .arg("max_bytes", PAGE_BYTES)
            .arg("at_least_one", at_least_one)
            .list("name", cursor.names.iter().take(PAGE_FIELDS))
    }

    fn advance<'k>(
        &self,
        servers: &mut Servers,
        cursor: &mut Cursor<'k>,
        reply: Reply,
    ) -> Result<Page<'k>> {
        let (key_type, is_read, next, key_expiry, now, fields, unread) = reply;
        let was_scanning = cursor.scan.is_some();
        let last_type = cursor.key_type.replace(key_type.clone());
        if cursor.names.is_empty() || !is_read {
            cursor.scan = (next != "0").then_some(next);
            cursor.names = unread;
        } else {
            let asked = cursor.names.len().min(PAGE_FIELDS);
            cursor.names.drain(..asked - unread.len());
        }
        // A cursor means nothing to the type that a key has been converted to.
        if was_scanning && is_read && last_type.as_ref().is_some_and(|last| *last != key_type) {
            cursor.scan = Some("0".into());
        }
        let parse = |field| parse_field(servers, cursor.key, field);
        Ok(Page {
            key: cursor.key,
            key_type,
            is_read,
            key_expiry: key_expiry.try_into().ok(),
            now,
            fields: fields.into_iter().map(parse).collect::<Result<_>>()?,
            is_first: last_type.is_none(),
        })
    }
}

fn parse_field(servers: &mut Servers, key: &[u8], reply: Value) -> Result<Field> {
    let (name, value, deadline): (Vec<u8>, _, i64) = redis::from_redis_value(reply)?;
    let mut deadline = u64::try_from(deadline).ok();
    // Only a native hash on Valkey can have such a deadline.
    if deadline == Some(LAST_EXACT) {
        let request = Request::command("HPEXPIRETIME", key).with(("FIELDS", 1, &name[..]));
        let (exact,): (i64,) = servers.run([request])?.remove(0);
        deadline = u64::try_from(exact).ok().or(deadline);
    }
    Ok(Field {
        name,
        value,
        deadline,
    })
}
