//! What the property tests share.

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run; `PROPTEST_RNG_SEED` picks others.
pub fn seeded(cases: u32) -> Config {
    let mut config = Config::with_cases(cases);
    config.failure_persistence = None;
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config
}
