//! Writes on a server that is short of memory.
