//! `XHCONVERT`, between native hashes and xhashes, and between native sets and xsets.

mod conversions;
mod renamed_commands;
mod sets;
