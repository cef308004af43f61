//! Asking the processor for memory before it is read, so that several waits overlap.

const LINE: usize = 64;
/// That covers most pages. The processor follows a longer run by itself.
pub(super) const MOST_BYTES: usize = 12 * LINE;

/// Starts fetching the first cache lines of `items`.
#[inline]
pub fn prefetch<T>(items: &[T]) {
    prefetch_at(items.as_ptr().cast(), size_of_val(items).min(MOST_BYTES));
}

#[inline]
pub(super) fn prefetch_at(start: *const u8, length: usize) {
    for line in 0..length.div_ceil(LINE) {
        let address = start.wrapping_add(line * LINE);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch is a hint that never faults, whatever the address.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(address.cast());
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = address;
    }
}
