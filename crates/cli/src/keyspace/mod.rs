//! Reading and writing a server's keys, for every command.

pub mod databases;
pub mod headroom;
pub mod key_type;
pub mod reader;
pub mod walk;
pub mod writer;
