//! Takes all memory from the server, so that `maxmemory`, `INFO` and defragmentation see it.

use std::alloc::{GlobalAlloc, Layout};
use std::ptr;

struct ServerAllocator;

#[global_allocator]
static ALLOCATOR: ServerAllocator = ServerAllocator;

/// Both jemalloc and libc align a block whose size is a multiple of 16 to 16. Nothing here needs more.
const MAX_ALIGN: usize = 16;

// There is no `realloc`: a block grows only into another size class, where the server's is slower
// than a copy.
//
// SAFETY: these are the server's thread-safe malloc and free, and nothing allocates
// before `load` has fetched them. A layout that they might misalign is refused.
unsafe impl GlobalAlloc for ServerAllocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.align() > MAX_ALIGN {
            return ptr::null_mut();
        }
        // SAFETY: any size may be asked for.
        unsafe { api!(RedisModule_Alloc)(layout.pad_to_align().size()).cast() }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: the block came from this allocator.
        unsafe { api!(RedisModule_Free)(block.cast()) }
    }
}
