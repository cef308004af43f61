//! The errors that callers tell apart, and trying again.

use std::time::{Duration, Instant};

use anyhow::{Error, Result, ensure};

use crate::ui::{interrupt, report};

const BETWEEN_ATTEMPTS: Duration = Duration::from_millis(100);

/// A connection failed, or its server is not one to work on at the moment. Its requests may have run.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Lost(pub String);

/// Whether reconnecting can mend this error.
pub fn is_lost(error: &Error) -> bool {
    error.is::<Lost>()
}

/// For a question that the tool can do without: only a lost connection is an error.
pub fn unless_lost<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if is_lost(&error) => Err(error),
        result => Ok(result.ok()),
    }
}

/// Whether the user may not run the command, or it was renamed.
pub fn is_refusal(error: &Error) -> bool {
    let text = format!("{error:#}").to_lowercase();
    let words = [
        "noperm",
        "acl failure",
        "can't run this command",
        "unknown command",
    ];
    words.iter().any(|word| text.contains(word))
}

pub fn has_code(error: &Error, codes: &[&str]) -> bool {
    (error.downcast_ref::<Refused>()).is_some_and(|refused| codes.contains(&&refused.code[..]))
}

/// An error reply.
#[derive(Debug, thiserror::Error)]
#[error("{address}: {code} {details}")]
pub struct Refused {
    pub(super) address: String,
    pub code: String,
    pub details: String,
}

impl Refused {
    /// Whether the request changed nothing, and is likely to work a little later.
    pub fn may_pass(&self) -> bool {
        let codes = ["TRYAGAIN", "CLUSTERDOWN", "LOADING", "BUSY"];
        // These two stop a script at its first write, and some servers wrap them in Lua's own text.
        let stops_writes = |code| self.code == code || self.details.contains(&format!("-{code} "));
        codes.contains(&&self.code[..]) || stops_writes("NOREPLICAS") || stops_writes("MISCONF")
    }

    /// A server that is loading, or a replica that serves no stale data, is as good as away.
    pub(super) fn into_error(self) -> Error {
        match &self.code[..] {
            "LOADING" | "MASTERDOWN" => Lost(self.to_string()).into(),
            _ => self.into(),
        }
    }
}

/// Returns the result of the first candidate that works, or the error of the first of all.
pub fn first_success<C, T>(
    candidates: impl IntoIterator<Item = C>,
    attempt: impl FnMut(C) -> Result<T>,
) -> Result<T> {
    let mut results = candidates.into_iter().map(attempt);
    let first = results.next().expect("there is a candidate");
    first.or_else(|error| results.find_map(Result::ok).ok_or(error))
}

/// Repeats an attempt that fails with [`Lost`], for as long as `--timeout` allows. That counts from
/// the first failure, which may itself have been a wait of that length for a reply.
pub fn keep_trying<T>(timeout: Duration, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let (seconds, mut first_loss) = (timeout.as_secs(), None);
    loop {
        interrupt::check()?;
        let error = match attempt() {
            Err(error) if is_lost(&error) => error,
            result => return result,
        };
        if first_loss.is_none() {
            let message = format!("reconnecting for up to {seconds} s: {error:#}");
            report::warn("reconnecting", &message)?;
        }
        // The new error is not a `Lost`, so that no caller tries again.
        ensure!(
            first_loss.get_or_insert_with(Instant::now).elapsed() < timeout,
            "gave up reconnecting after {seconds} s (see --timeout): {error:#}"
        );
        interrupt::sleep(BETWEEN_ATTEMPTS);
    }
}
