//! Mistakes in the command line that its parser cannot see. They have their own exit status.

use anyhow::Error;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(String);

pub fn usage(message: impl ToString) -> Error {
    Usage(message.to_string()).into()
}
