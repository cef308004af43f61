//! What every command is given.

use crate::net::ConnectOptions;
use crate::report::Report;

pub struct Job {
    pub connect: ConnectOptions,
    pub dry_run: bool,
    pub report: Report,
}
