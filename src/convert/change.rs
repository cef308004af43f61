//! A conversion as a change to publish.

use super::write;
use std::ffi::CStr;
use xhash_commands::{Emit, Reclaimed, encode_whole};
use xhash_engine::{Change, Collection, EventClass, Paged};
use xhash_store::Hash;

/// `delete` and `set` are the commands that this server has for those jobs.
pub enum Direction {
    FromNative {
        delete: &'static CStr,
    },
    ToNative {
        delete: &'static CStr,
        set: &'static CStr,
        hash: Hash,
    },
    /// From a native hash, on a node that is applying its primary's write. Copies further down get the
    /// same write and do the same, so this is neither replicated nor announced.
    ForReplay,
}

pub struct Conversion {
    pub direction: Direction,
    /// The key's own TTL, as a time.
    pub expires_at: Option<i64>,
    /// Without any, the key goes.
    pub has_fields: bool,
}

impl Conversion {
    fn is_published(&self) -> bool {
        !matches!(self.direction, Direction::ForReplay)
    }
}

impl<P: Paged> Change<P> for Conversion {
    const EVENT_CLASS: EventClass = EventClass::Generic;

    fn is_empty(&self) -> bool {
        false
    }

    fn needs_filing(&self, _: &P) -> bool {
        true
    }

    fn written(&self, result: &P) -> (usize, usize) {
        result.size()
    }

    fn reclaimed(&self) -> Option<&Reclaimed> {
        None
    }

    fn encode(&self, result: &P, emit: Emit) {
        match &self.direction {
            Direction::FromNative { delete } => {
                emit(delete, &[]);
                encode_whole(P::FAMILY, result.hash(), emit);
            }
            Direction::ToNative { delete, set, hash } => {
                emit(delete, &[]);
                write::encode(P::FAMILY, hash, set, emit);
            }
            Direction::ForReplay => return,
        }
        if let Some(time) = self.expires_at.filter(|_| self.has_fields) {
            emit(c"PEXPIREAT", &[time.to_string().as_bytes()]);
        }
    }

    fn events<'c>(&'c self, mut announce: impl FnMut(&'static CStr, &dyn Fn() -> Vec<&'c [u8]>)) {
        if self.has_fields && self.is_published() {
            announce(c"xhconvert", &Vec::new);
        }
    }

    fn deletes_key(&self, _: &P) -> bool {
        !self.has_fields && self.is_published()
    }
}
