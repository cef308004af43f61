//! Keeps a command's writes from filling a server to the point of eviction.
