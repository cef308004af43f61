//! A deadline: the time after which a field has expired.

/// A time in Unix milliseconds, or [`Deadline::NEVER`], which sorts after every time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Deadline(u64);

impl Deadline {
    /// The latest time a field can be given, as in Redis.
    pub const MAX_MILLIS: u64 = (1 << 46) - 1;
    pub const NEVER: Self = Self(Self::MAX_MILLIS + 1);
    /// Half an hour, the step of [`Deadline::rounded_up`].
    pub const PERIOD_MILLIS: u64 = 30 * 60 * 1000;
    /// The earliest deadline of nothing at all, so that a search for the soonest skips empty pages.
    pub(crate) const VACANT: Self = Self((1 << (8 * Self::WIDTH)) - 1);
    /// Bytes in the packed form.
    pub(crate) const WIDTH: usize = 6;

    /// `None` past [`Deadline::MAX_MILLIS`].
    #[inline]
    pub fn at(millis: u64) -> Option<Self> {
        (millis <= Self::MAX_MILLIS).then_some(Self(millis))
    }

    /// `None` for [`Deadline::NEVER`].
    #[inline]
    pub fn millis(self) -> Option<u64> {
        (self.0 <= Self::MAX_MILLIS).then_some(self.0)
    }

    /// A field lives through the millisecond of its deadline.
    #[inline]
    pub fn is_past(self, now: u64) -> bool {
        self.0 < now.min(Self::NEVER.0)
    }

    /// The next multiple of the period. Past the latest possible time, that is [`Deadline::NEVER`].
    #[inline]
    pub fn rounded_up(self) -> Self {
        Self(self.0.next_multiple_of(Self::PERIOD_MILLIS)).min(Self::NEVER)
    }

    /// What an index entry holds instead of a time while it waits in a group. It is never due.
    pub(crate) fn waiting_in(group: u32) -> Self {
        Self(Self::NEVER.0 + 1 + u64::from(group))
    }

    #[inline]
    pub(crate) fn waiting_group(self) -> Option<u32> {
        self.0.checked_sub(Self::NEVER.0 + 1)?.try_into().ok()
    }

    #[inline]
    pub(crate) fn pack(self) -> [u8; Self::WIDTH] {
        let [a, b, c, d, e, f, ..] = self.0.to_le_bytes();
        [a, b, c, d, e, f]
    }

    /// Reads the packed form at the start of `bytes`.
    #[inline]
    pub(crate) fn unpack(bytes: &[u8]) -> Self {
        let mut wide = [0; 8];
        wide[..Self::WIDTH].copy_from_slice(&bytes[..Self::WIDTH]);
        Self(u64::from_le_bytes(wide))
    }
}
