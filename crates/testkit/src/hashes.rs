//! Hashes to test on.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Client, Command, now_ms, wait_past};

/// Field counts that make a one-page and a many-page hash.
pub const HASH_SIZES: [usize; 2] = [3, 300];

/// A key name that has not been used yet, such as `user:17`, for each round of a test with dead fields.
///
/// A read that meets a dead field queues the key by name, even under `active-expire no`. That visit
/// may come late, and reclaim the fields that the next round has put under the same name.
pub fn fresh_key(prefix: &str) -> String {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    format!("{prefix}:{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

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
    /// unreclaimed until an xhash command meets them, or has met dead fields under this name
    /// before: see [`fresh_key`].
    #[track_caller]
    pub fn fill_dead(&mut self, key: &str, prefix: &str, count: usize) {
        self.fill(key, prefix, count, "PX 1");
        wait_past(now_ms() + 1);
    }
}
