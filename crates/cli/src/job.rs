//! What every command is given.

use crate::net::ConnectOptions;

#[derive(clap::Args)]
pub struct Job {
    /// Say what would happen and change nothing
    #[arg(long, global = true, display_order = 99)]
    pub dry_run: bool,
    /// Report as JSON Lines; the last line is the summary
    #[arg(long, global = true, display_order = 99)]
    pub json: bool,
    /// Write even though the checks before writing have found a danger
    #[arg(long, global = true, display_order = 99)]
    pub force: bool,
    #[command(flatten)]
    pub connect: ConnectOptions,
}
