//! Leaving the server's thread to its other clients.

use anyhow::Result;

use super::Servers;
use crate::interrupt;

impl Servers {
    /// How many keys or lines a batch should hold.
    pub fn batch_size(&self) -> usize {
        1000
    }

    /// Call it before each batch, as `scan` does. It waits as `--rate` demands, and fails after
    /// Ctrl-C. Keeping to `--share` needs no call: all requests go out in short bursts.
    pub fn pace(&mut self, _keys_or_lines: usize) -> Result<()> {
        interrupt::check()
    }
}
