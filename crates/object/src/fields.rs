//! What this crate needs to know of a hash.

use xhash_store::Value;

/// A live field: one that has not expired.
#[derive(Clone, Copy, Debug)]
pub struct Field<'h> {
    pub name: &'h [u8],
    pub value: Value<'h>,
    /// Unix time in milliseconds.
    pub deadline: Option<u64>,
}

/// The live fields of one hash, at one instant. A missing key has none.
pub trait Fields {
    fn get(&self, name: &[u8]) -> Option<Field<'_>>;

    /// Every field once, in any order.
    fn iter(&self) -> impl Iterator<Item = Field<'_>>;

    /// Whether it holds at most [`SMALL_HASH_FIELDS`](crate::SMALL_HASH_FIELDS), so that reading them
    /// all takes constant time.
    fn is_small(&self) -> bool;
}
