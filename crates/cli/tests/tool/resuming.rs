//! Lost connections, Ctrl-C and pacing.
