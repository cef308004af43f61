//! The stream to which expired fields are logged.

mod contents;
mod entries;
mod obstacles;
mod readers;
mod renamed_commands;
mod waiting;
