//! Sample keys, and the fields that they should become.

use xhash_testkit::Snapshot;

use super::site::Site;

/// A deadline in the year 3000, and not on a whole second.
pub const FAR: i64 = 32_503_680_000_123;

pub fn field(value: impl Into<Vec<u8>>, deadline: i64) -> xhash_testkit::Field {
    let value = value.into();
    xhash_testkit::Field { value, deadline }
}

/// Sets `user:N:otp` for each N below `count`, and returns the fields that they should become.
pub fn load_codes(site: &Site, count: i64) -> Snapshot {
    site.load((0..count).map(|n| format!("SET user:{n}:otp code{n} PXAT {}", FAR + n)));
    let address = |n| (0, format!("user:{n}").into(), "otp".into());
    let fields = (0..count).map(|n| (address(n), field(format!("code{n}"), FAR + n)));
    Snapshot(fields.collect())
}
