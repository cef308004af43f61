//! `xhash plan`.
