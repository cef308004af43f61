//! `XHCONVERT`, between native hashes and xhashes.

mod conversions;
mod renamed_commands;
