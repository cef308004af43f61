//! The `xhash` tool: moves data into and out of xhash, and shows what expires when.

mod checks;
mod commands;
mod format;
mod job;
mod keyspace;
mod mirror;
mod net;
mod script;
mod transfer;
mod ui;

use std::process::ExitCode;

use clap::{ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand};

use commands::{
    convert, diff, doctor, export, flatten, generate, import, inspect, migrate, orphans, plan,
    sync, watch,
};
use job::Job;
use ui::{interrupt, report};

/// Moves data into and out of xhash, and shows what expires when.
#[derive(Parser)]
#[command(
    name = "xhash",
    version,
    disable_help_flag = true,
    after_help = "Exit status: 0 done, 1 stopped by an error, 2 bad usage, 3 done but something was skipped or may be missing."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print help
    #[arg(long, global = true, display_order = 100, action = ArgAction::Help)]
    help: Option<bool>,
    #[command(flatten)]
    job: Job,
}

#[derive(Subcommand)]
enum Command {
    /// Copy flat keys into xhashes: the string user:123:otp becomes field otp of user:123
    Migrate(migrate::Options),
    /// List flat keys such as user:123:otp whose parent key, user:123, does not exist
    Orphans(orphans::Options),
    /// Turn native hashes into xhashes, sets and sorted sets into xsets, or back
    Convert(convert::Options),
    /// Write fields and their deadlines as JSON Lines
    Export(export::Options),
    /// Read an export into xhashes, or into native hashes where the module is not loaded
    Import(import::Options),
    /// Show when each field of a key expires, or a histogram for the whole database
    Inspect(inspect::Options),
    /// List how another server's hashes and sets differ from this one's
    Diff(diff::Options),
    /// Make another server's hashes and sets equal to this one's
    Sync(sync::Options),
    /// Undo migrate: each field of the matching xhashes becomes a flat key
    Flatten(flatten::Options),
    /// Estimate what migrate would save, and the memory that it would need
    Plan(plan::Options),
    /// Check every node for what could lose or strand data
    Doctor(doctor::Options),
    /// Print the entries of an expiry stream as they come, and acknowledge them
    Watch(watch::Options),
    /// Print a script that completes this tool's commands and options in a shell
    Completions(generate::CompletionOptions),
    /// Write this tool's man pages into a directory
    ManPages(generate::ManOptions),
}

fn main() -> ExitCode {
    let given = Cli::command().try_get_matches().unwrap_or_else(|error| {
        let message = net::without_passwords(&error.to_string());
        match message == error.to_string() {
            true => error.exit(),
            false => clap::Error::raw(error.kind(), message.trim_start_matches("error: ")).exit(),
        }
    });
    let cli = Cli::from_arg_matches(&given).unwrap_or_else(|error| error.exit());
    let (_, given) = given.subcommand().expect("a command is required");
    let job = &cli.job;
    interrupt::listen();
    report::use_json(job.json);
    let result = match &cli.command {
        Command::Migrate(options) => migrate::run(options, job),
        Command::Orphans(options) => orphans::run(options, job),
        Command::Convert(options) => convert::run(options, job),
        Command::Export(options) => export::run(options, job),
        Command::Import(options) => import::run(options, job),
        Command::Inspect(options) => inspect::run(options, job),
        Command::Doctor(options) => doctor::run(options, job),
        Command::Plan(options) => plan::run(options, given, job),
        Command::Flatten(options) => flatten::run(options, job),
        Command::Sync(options) => sync::run(options, job),
        Command::Diff(options) => diff::run(options, job),
        Command::Watch(options) => watch::run(options, job),
        Command::Completions(options) => generate::completions(options, Cli::command()),
        Command::ManPages(options) => generate::man_pages(options, Cli::command(), job),
    };
    report::finish(result.map_err(net::hide_passwords), job.dry_run)
}
