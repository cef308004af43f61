//! What the property tests share.

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run; `PROPTEST_RNG_SEED` picks others. Miri is slow, and gets two.
pub fn seeded(cases: u32) -> Config {
    let mut config = Config::with_cases(if cfg!(miri) { 2 } else { cases });
    config.failure_persistence = None;
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config
}

/// The most steps in one case.
#[allow(dead_code, reason = "not every test has steps")]
pub fn steps(most: usize) -> usize {
    if cfg!(miri) { 10 } else { most }
}
