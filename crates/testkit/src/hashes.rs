//! Hashes to test on.

use crate::{Client, Command, now_ms, wait_past};

/// Field counts that make a one-page and a many-page hash.
pub const HASH_SIZES: [usize; 2] = [3, 300];

impl Client {
    /// Sets the fields `{prefix}0`, `{prefix}1`, … to `v0`, `v1`, … in one `XHSETEX` with the given
    /// options, such as `EX 60` or none.
    #[track_caller]
    pub fn fill(&mut self, key: &str, prefix: &str, count: usize, options: &str) {
        let mut command = Command::from(format!("XHSETEX {key} {options} FIELDS {count}"));
        for number in 0..count {
            command.push(format!("{prefix}{number}"));
            command.push(format!("v{number}"));
        }
        self.check(command, "1");
    }

    /// [`Client::fill`] with fields that are dead on return. Under `active-expire no` they stay
    /// unreclaimed until an xhash command meets them.
    #[track_caller]
    pub fn fill_dead(&mut self, key: &str, prefix: &str, count: usize) {
        self.fill(key, prefix, count, "PX 1");
        wait_past(now_ms() + 1);
    }
}
