//! A hash as the one pointer that a server keeps for a key.

use super::{Buffer, Page, Relocate};
use crate::Hash;
use crate::hash::Layout;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

/// Set in the address of a directory. Pages and directories are both aligned beyond it.
const DIRECTORY: usize = 1;

impl Hash {
    /// Gives up ownership. A change to the hash may change its address.
    #[inline]
    pub fn into_raw(self) -> NonNull<u8> {
        match self.0 {
            Layout::Page(page) => ManuallyDrop::new(page).0.address(),
            Layout::Directory(directory) => {
                let address = NonNull::from(Box::leak(directory)).cast::<u8>();
                address.map_addr(|address| address | DIRECTORY)
            }
        }
    }

    /// # Safety
    /// `raw` came from [`Hash::into_raw`], and nothing else uses that hash while this one lives.
    #[inline]
    pub unsafe fn from_raw(raw: NonNull<u8>) -> Self {
        // SAFETY: the tag says which owner `into_raw` gave up.
        Self(unsafe {
            match raw.addr().get() & DIRECTORY {
                0 => Layout::Page(Page(Buffer::from_address(raw))),
                _ => Layout::Directory(Box::from_raw(raw.as_ptr().sub(DIRECTORY).cast())),
            }
        })
    }

    /// Offers the allocations of one page to `relocate`. Cursors work as in [`Hash::scan`].
    ///
    /// # Safety
    /// Offered an allocation, `relocate` either returns `None` and leaves it alone, or moves it
    /// whole within the global allocator, frees the first place, and returns the new one.
    pub unsafe fn defragment(&mut self, cursor: u64, relocate: Relocate) -> u64 {
        // SAFETY: the caller vouches for `relocate`.
        let mut visit = |page: &mut Page| unsafe { page.relocate(relocate) };
        match &mut self.0 {
            Layout::Page(page) => {
                visit(page);
                0
            }
            Layout::Directory(directory) => directory.scan_mut(cursor, visit),
        }
    }
}
