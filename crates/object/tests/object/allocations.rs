//! Counts what a piece of work allocates. Unlike time, the count is the same in every run.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

#[derive(Clone, Copy, Debug)]
pub struct Allocated {
    pub blocks: usize,
    pub bytes: usize,
}

const NOTHING: Allocated = Allocated {
    blocks: 0,
    bytes: 0,
};

thread_local! {
    // Each thread has its own count, as tests run side by side.
    static COUNT: Cell<Allocated> = const { Cell::new(NOTHING) };
}

/// Everything that `work` allocates, whether or not it frees it again.
pub fn allocated_by(work: impl FnOnce()) -> Allocated {
    COUNT.set(NOTHING);
    work();
    COUNT.get()
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every request goes to the system's allocator unchanged, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Allocated { blocks, bytes } = COUNT.get();
        COUNT.set(Allocated {
            blocks: blocks + 1,
            bytes: bytes + layout.size(),
        });
        // SAFETY: the caller gives a layout that is valid for any allocator.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `alloc` got this block from the system's allocator, with this layout.
        unsafe { System.dealloc(block, layout) }
    }
}
