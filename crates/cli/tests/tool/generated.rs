//! The completions and the man page.
