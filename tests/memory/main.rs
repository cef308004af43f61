//! Memory: what is reported, `maxmemory`, freeing, defragmentation and the allocator.

mod allocator;
mod defrag;
mod maxmemory;
mod memcheck;
mod usage;
