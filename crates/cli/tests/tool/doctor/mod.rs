//! `xhash doctor`, and the checks before a write.
