//! The stream to which expired fields are logged.

mod contents;
mod entries;
mod news;
mod news_in_cluster;
mod obstacles;
mod readers;
mod renamed_commands;
mod waiting;
mod worker;
