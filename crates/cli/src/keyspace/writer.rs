//! Writing fields and members, through `lua/write_patch.lua` and within the guard of memory.

use anyhow::Result;

use super::headroom::{COPIES, Headroom};
use super::key_type::native_length_command;
use super::reader::Field;
use crate::net::{Request, Servers};
use crate::script::{Script, replied_as_word};

const SOURCE: &str = include_str!("../lua/write_patch.lua");
static WRITE: Script = Script::new(SOURCE);
static REHEARSE: Script = Script::read_only(SOURCE);

/// About what a field with a deadline takes beside its name and value.
const BYTES_PER_FIELD: usize = 100;
/// A native hash or set doubles its table in one step, which takes up to this much for each field in it.
/// An xhash grows in small steps.
const TABLE_BYTES_PER_FIELD: u64 = 19;

#[derive(Clone, Copy, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Imported,
    Present,
    Expired,
    KeyTtl,
    WrongType,
    HasDeadlines,
    DeadlineTooFar,
}
replied_as_word!(Outcome);

/// The type that the key had, and the outcome of each field that was to be written.
pub type Reply = Result<(String, Vec<Outcome>)>;

/// A change to one hash or set, which is made atomically.
#[derive(Default)]
pub struct Patch {
    pub key: Vec<u8>,
    pub wanted_type: &'static str,
    pub key_expiry: Option<u64>,
    pub write: Vec<Field>,
    pub delete: Vec<Vec<u8>>,
    /// The key is deleted first.
    pub delete_key: bool,
    /// The key's type when it was read: if it has another now, nothing is done. Without one, the
    /// fields are merged into the key, which keeps its TTL if it exists.
    pub compared_type: String,
    /// A merge keeps the fields that exist.
    pub if_absent: bool,
    /// A merge writes fields even if the key's TTL will cut them short.
    pub allow_key_ttl: bool,
}

pub struct Writer {
    dry_run: bool,
    has_native_expiry: bool,
    headroom: Headroom,
}

impl Writer {
    pub fn new(dry_run: bool, has_native_expiry: bool) -> Self {
        Self {
            dry_run,
            has_native_expiry,
            headroom: Headroom::new(dry_run),
        }
    }

    /// Hands `visit` the index and the reply of each patch, in order. Those that only delete should
    /// come first, since they need no room and make some.
    pub fn apply(
        &mut self,
        servers: &mut Servers,
        patches: &[&Patch],
        mut visit: impl FnMut(usize, Reply) -> Result<()>,
    ) -> Result<()> {
        let mut sizes: Vec<_> = patches.iter().map(|patch| size(patch)).collect();
        let counting = patches.iter().enumerate().filter_map(|(index, patch)| {
            let name = native_length_command(patch.wanted_type).filter(|_| sizes[index] > 0)?;
            Some((index, Request::command(name, &patch.key)))
        });
        let (natives, requests): (Vec<_>, Vec<_>) = counting.unzip();
        if !natives.is_empty() && self.headroom.measure(servers)?.is_limited() {
            // A key that cannot be asked counts as empty. If that matters, its write reports the cause.
            for (index, length) in natives.into_iter().zip(servers.run_resuming(requests)) {
                sizes[index] += (length.unwrap_or(0u64) * TABLE_BYTES_PER_FIELD).div_ceil(COPIES);
            }
        }
        let requests = Vec::from_iter(patches.iter().map(|patch| self.request(patch)));
        let mut requests = requests.into_iter();
        (self.headroom).send(servers, &sizes, |servers, range| {
            let replies = servers.run_resuming(requests.by_ref().take(range.len()));
            (range.zip(replies)).try_for_each(|(index, reply)| visit(index, reply))
        })
    }

    fn request(&self, patch: &Patch) -> Request {
        let or_never = |ms: Option<u64>| ms.map_or(-1, u64::cast_signed);
        let mut request = Request::script(if self.dry_run { &REHEARSE } else { &WRITE })
            .key("key", &patch.key)
            .arg("wanted_type", patch.wanted_type)
            .arg("key_expiry", or_never(patch.key_expiry))
            .arg("compared_type", &patch.compared_type)
            .arg("delete_key", patch.delete_key)
            .arg("if_absent", patch.if_absent)
            .arg("allow_key_ttl", patch.allow_key_ttl)
            .arg("has_native_expiry", self.has_native_expiry)
            .arg("dry_run", self.dry_run);
        for field in &patch.write {
            request = (request.arg("name", &field.name[..]))
                .arg("value", &field.value[..])
                .arg("deadline", or_never(field.deadline));
        }
        request.list("delete", &patch.delete)
    }
}

fn size(patch: &Patch) -> u64 {
    let of_field = |field: &Field| field.name.len() + field.value.len() + BYTES_PER_FIELD;
    match patch.write.iter().map(of_field).sum::<usize>() {
        0 => 0,
        bytes => (patch.key.len() + bytes) as u64,
    }
}
