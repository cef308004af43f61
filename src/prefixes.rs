//! The keys that answer to the native names.

use xhash_commands::{Command, Family};
use xhash_engine::Prefixes;

/// How the native names treat a key.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// `drop-in`: a hash stays native until a field gets a deadline, and an xhash passes for a hash.
    DropIn,
    /// `native-names`: a write creates an xhash.
    NativeNames,
}

pub struct Coverage {
    pub drop_in: Prefixes,
    pub native_names: Prefixes,
}

impl Coverage {
    pub const NONE: Self = Self {
        drop_in: Prefixes::NONE,
        native_names: Prefixes::NONE,
    };

    pub fn is_empty(&self) -> bool {
        self.drop_in.is_empty() && self.native_names.is_empty()
    }

    /// For a call with these words after the command's name. Sets come only under `drop-in`, by any key.
    #[inline]
    pub fn mode_of_call(&self, command: &Command, words: &[&[u8]]) -> Option<Mode> {
        if command.family == Family::Hash {
            return self.mode_of(words.first()?);
        }
        let mut keys = words[command.key_positions(words)].iter();
        keys.any(|key| self.drop_in.cover(key))
            .then_some(Mode::DropIn)
    }

    #[inline]
    pub fn mode_of(&self, key: &[u8]) -> Option<Mode> {
        if self.drop_in.cover(key) {
            return Some(Mode::DropIn);
        }
        self.native_names.cover(key).then_some(Mode::NativeNames)
    }
}
