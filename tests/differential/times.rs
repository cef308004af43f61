//! Times that give the same result on two servers which run a command at different moments.
//!
//! Each relative time is a whole number of strides and is used by one step only. Absolute times lie
//! halfway between strides. So no comparison of two deadlines depends on when a command ran.

use fastrand::Rng;
use xhash_testkit::now_ms;

pub const STRIDE_MS: i64 = 10_000_000;
pub const LARGEST_DEADLINE: i64 = (1 << 46) - 1;

pub struct Times {
    start: i64,
    /// One for each step, the current step's last.
    strides: Vec<i64>,
    span: i64,
}

impl Times {
    pub fn new(seed: u64, steps: usize) -> Times {
        let span = steps as i64 + 1;
        let mut strides: Vec<_> = (1..=span).collect();
        Rng::with_seed(seed).shuffle(&mut strides);
        let start = now_ms() / 1000 * 1000;
        Times {
            start,
            strides,
            span,
        }
    }

    pub fn start(&self) -> i64 {
        self.start
    }

    pub fn next_step(&mut self) {
        self.strides.pop();
    }

    /// The current step's relative time, in units of `unit_ms`.
    pub fn relative(&self, unit_ms: i64) -> i64 {
        self.strides.last().expect("a stride for each step") * STRIDE_MS / unit_ms
    }

    /// One of a few instants, so that ties and differences of a millisecond occur.
    pub fn absolute(&self, rng: &mut Rng, unit_ms: i64) -> i64 {
        let strides = self.span * rng.i64(0..3) / 3;
        let instant = self.start + strides * STRIDE_MS + STRIDE_MS / 2;
        match rng.u8(..12) {
            0 => LARGEST_DEADLINE / unit_ms + rng.i64(0..=1),
            1 => (self.start - STRIDE_MS) / unit_ms,
            2..=4 => instant / unit_ms + rng.i64(-1..=1),
            _ => instant / unit_ms,
        }
    }

    /// Whether `word`, if taken as a relative time, has the same effect whenever it runs.
    pub fn is_safe_relative(&self, word: &[u8], unit_ms: i64) -> bool {
        crate::words::integer(word).is_none_or(|time| {
            time == self.relative(unit_ms) || !(1..LARGEST_DEADLINE / unit_ms).contains(&time)
        })
    }
}
