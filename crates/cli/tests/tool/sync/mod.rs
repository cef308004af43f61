//! `xhash sync` and `xhash diff`.
