//! What `sync` and `diff` share.
