//! `xhash flatten`.
