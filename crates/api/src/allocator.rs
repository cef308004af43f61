//! Takes all memory from the server, so that `maxmemory`, `INFO` and defragmentation see it.

use std::alloc::{GlobalAlloc, Layout};
use std::process::abort;

/// For `#[global_allocator]`.
pub struct ServerAllocator;

/// All that every build of the server gives: some put one word of their own in front of a block.
const SERVER_ALIGN: usize = align_of::<usize>();

// There is no `realloc`: a block grows only into another size class, where the server's is slower
// than a copy.
//
// SAFETY: these are the server's thread-safe malloc and free. Outside a server it aborts, and
// never unwinds. A block that needs more than `SERVER_ALIGN` is aligned inside a larger one.
unsafe impl GlobalAlloc for ServerAllocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: any size may be asked for, and the server ends rather than return null.
        let allocate = |size| unsafe {
            optional_api!(RedisModule_Alloc).unwrap_or_else(|| abort())(size).cast::<u8>()
        };
        if layout.align() <= SERVER_ALIGN {
            return allocate(layout.pad_to_align().size());
        }
        let outer = allocate(layout.size() + layout.align());
        let gap = layout.align() - outer.addr() % layout.align();
        // SAFETY: the gap is at least a word and at most the extra bytes, so the block and the word
        // before it are both inside the outer block.
        unsafe {
            let block = outer.add(gap);
            block.cast::<*mut u8>().sub(1).write(outer);
            block
        }
    }

    #[inline]
    unsafe fn dealloc(&self, mut block: *mut u8, layout: Layout) {
        // SAFETY: the block came from `alloc` with this layout.
        unsafe {
            if layout.align() > SERVER_ALIGN {
                block = block.cast::<*mut u8>().sub(1).read();
            }
            optional_api!(RedisModule_Free).unwrap_or_else(|| abort())(block.cast())
        }
    }
}
