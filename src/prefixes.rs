//! The keys that answer to the native names.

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

    #[inline]
    pub fn mode_of(&self, key: &[u8]) -> Option<Mode> {
        if self.drop_in.cover(key) {
            return Some(Mode::DropIn);
        }
        self.native_names.cover(key).then_some(Mode::NativeNames)
    }
}
