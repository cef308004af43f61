//! Checks of the servers, for `doctor` and for the commands that write.
