//! All that the tool tells its user: progress, what was skipped, the summary and the exit status.
//!
//! A process is one run and has one standard output, so it has one report, which any layer adds to.

use std::collections::HashSet;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use anyhow::{Error, Result};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Map, Value, json};

use super::interrupt;
use super::json_bytes::Bytes;
use super::read_only::explain_refusal;
use super::text::{printable, quoted};
use super::usage::Usage;

const EXIT_ERROR: u8 = 1;
const EXIT_USAGE: u8 = 2;
const EXIT_INCOMPLETE: u8 = 3;
const MOST_NAMED: usize = 10;

#[derive(Default)]
struct Report {
    json: bool,
    /// Standard output carries a list or an export, so the summary goes to standard error.
    stdout_is_data: bool,
    counts: Vec<(&'static str, u64)>,
    /// Members of the summary that are not counts.
    values: Map<String, Value>,
    has_gaps: bool,
    /// The keys that `leave_out` has named.
    named: Vec<Vec<u8>>,
    warnings: HashSet<String>,
    /// The first error of a batch, held until the rest of the batch is counted.
    failure: Option<Error>,
    bar: Option<ProgressBar>,
}

fn report() -> MutexGuard<'static, Report> {
    static REPORT: LazyLock<Mutex<Report>> = LazyLock::new(Mutex::default);
    REPORT.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn use_json(json: bool) {
    report().json = json;
}

pub fn is_json() -> bool {
    report().json
}

pub fn leave_stdout_to_data() {
    report().stdout_is_data = true;
}

/// Adds counts to the summary, in order.
pub fn counts(names: &[&'static str]) {
    report().counts.extend(names.iter().map(|&name| (name, 0)));
}

/// Returns the new total.
pub fn add(name: &str, amount: u64) -> u64 {
    let mut report = report();
    let count = report.counts.iter_mut().find(|count| count.0 == name);
    let (_, total) = count.expect("the command named this count");
    *total += amount;
    *total
}

pub fn count(name: &str) {
    add(name, 1);
}

pub fn total(name: &str) -> u64 {
    add(name, 0)
}

/// Sets a member of the `--json` summary that is not a count. For people, print it with `result`.
pub fn set(name: &str, value: impl Into<Value>) {
    report().values.insert(name.into(), value.into());
}

/// Counts keys or lines that the server refused, or left unanswered.
pub fn fail(amount: u64, error: Error) {
    add("failed", amount);
    report().failure.get_or_insert(error);
}

/// Returns the reply for one key or line, or counts its error and returns `None`.
pub fn accept<T>(reply: Result<T>) -> Option<T> {
    reply.map_err(|error| fail(1, error)).ok()
}

pub fn stop_if_failed() -> Result<()> {
    report().failure.take().map_or(Ok(()), Err)
}

/// The keys that failed are about to be tried again.
pub fn forget_failures() {
    let mut report = report();
    report.failure = None;
    if let Some(count) = report.counts.iter_mut().find(|count| count.0 == "failed") {
        count.1 = 0;
    }
}

/// Whether something may be missing, apart from what `leave_out` was told.
pub fn has_gaps() -> bool {
    report().has_gaps
}

pub fn is_complete() -> bool {
    !has_gaps() && report().named.is_empty()
}

/// Shows a bar on standard error, if that is a terminal. A total of 0 means that it is unknown.
pub fn start_progress(total: u64, position: &str) {
    let (bar, template) = match total {
        0 => (ProgressBar::no_length(), format!("{{spinner}} {position}")),
        _ => (
            ProgressBar::new(total),
            format!("{{wide_bar}} {position}, {{eta}} left"),
        ),
    };
    let style = ProgressStyle::with_template(&template).expect("the template is valid");
    // A bar clears itself when it is dropped.
    report().bar = Some(bar.with_style(style));
}

pub fn advance(amount: u64) {
    if let Some(bar) = &report().bar {
        bar.set_position((bar.position() + amount).min(bar.length().unwrap_or(u64::MAX)));
    }
}

/// Prints one of the results that the user asked for.
pub fn result(text: &str, event: Value) -> Result<()> {
    print(text, &event, true)
}

/// Prints a result that makes the exit status 3, such as a difference.
pub fn finding(text: &str, event: Value) -> Result<()> {
    report().has_gaps = true;
    result(text, event)
}

pub fn note(message: &str) -> Result<()> {
    let event = json!({"event": "note", "message": message});
    print(&format!("note: {message}"), &event, false)
}

/// Tells of a risk, and leaves the exit status alone.
pub fn warn(reason: &str, message: &str) -> Result<()> {
    tell("warning", reason, message)
}

/// For a risk that each batch or each database would tell of again.
pub fn warn_once(reason: &str, message: &str) -> Result<()> {
    let is_new = report().warnings.insert(message.into());
    if is_new {
        warn(reason, message)
    } else {
        Ok(())
    }
}

/// Says that the run as a whole may have left something out.
pub fn incomplete(reason: &str, message: &str) -> Result<()> {
    report().has_gaps = true;
    tell("incomplete", reason, message)
}

/// For a matching key of a kind that the command does not take. There may be millions of them,
/// so only the first few are named.
pub fn leave_out(key: &[u8], reason: &str, why: &str) -> Result<()> {
    let message = {
        let named = &mut report().named;
        if named.len() > MOST_NAMED || named.iter().any(|named| named == key) {
            return Ok(());
        }
        named.push(key.into());
        match named.len() > MOST_NAMED {
            true => "more keys are left out, and are not named".into(),
            false => format!("{}: {why}", quoted(key)),
        }
    };
    tell("incomplete", reason, &message)
}

pub fn skip_key(key: &[u8], reason: &str, message: &str) -> Result<()> {
    skip(
        &quoted(key),
        ("key", json!(Bytes::of(key))),
        reason,
        message,
    )
}

pub fn skip_line(line: u64, reason: &str, message: &str) -> Result<()> {
    skip(
        &format!("line {line}"),
        ("line", json!(line)),
        reason,
        message,
    )
}

fn skip(what: &str, (member, id): (&str, Value), reason: &str, message: &str) -> Result<()> {
    count("skipped");
    report().has_gaps = true;
    let event = json!({"event": "skipped", member: id, "reason": reason, "message": message});
    let text = format!("skipped {what}: {}", printable(message));
    print(&text, &event, false)
}

fn tell(kind: &str, reason: &str, message: &str) -> Result<()> {
    let event = json!({"event": kind, "reason": reason, "message": message});
    print(&format!("{kind}: {}", printable(message)), &event, false)
}

fn print(text: &str, event: &Value, is_result: bool) -> Result<()> {
    let report = report();
    let write = || match report.json {
        true if report.stdout_is_data => writeln!(io::stderr(), "{event}"),
        true => writeln!(io::stdout(), "{event}"),
        false if is_result => writeln!(io::stdout(), "{text}"),
        false => writeln!(io::stderr(), "{text}"),
    };
    Ok((report.bar.as_ref()).map_or_else(write, |bar| bar.suspend(write))?)
}

pub fn finish(result: Result<()>, dry_run: bool) -> ExitCode {
    report().bar = None;
    let error = stop_if_failed().and(result).err();
    let is_usage = error.as_ref().is_some_and(Error::is::<Usage>);
    let error = error.map(|error| explain_refusal(&format!("{error:#}")));
    let summary = print_summary(error.as_deref(), dry_run);
    match error.or(summary.err().map(|error| error.to_string())) {
        Some(error) => {
            // If standard error is closed too, only the exit status can report the error.
            let _ = writeln!(io::stderr(), "xhash: {}", printable(&error));
            if interrupt::requested() {
                interrupt::exit();
            }
            ExitCode::from(if is_usage { EXIT_USAGE } else { EXIT_ERROR })
        }
        None if is_complete() => ExitCode::SUCCESS,
        None => ExitCode::from(EXIT_INCOMPLETE),
    }
}

fn print_summary(error: Option<&str>, dry_run: bool) -> Result<()> {
    let counts = report().counts.clone();
    let worked = counts.iter().any(|&(_, n)| n > 0);
    if !is_json() && !worked && (error.is_some() || counts.is_empty()) {
        return Ok(());
    }
    let mut event = report().values.clone();
    event.insert("event".into(), json!("summary"));
    event.insert("ok".into(), json!(is_complete() && error.is_none()));
    event.insert("dry_run".into(), json!(dry_run));
    event.extend(error.map(|error| ("error".into(), json!(error))));
    event.extend(counts.iter().map(|&(name, n)| (name.into(), json!(n))));

    let shown: Vec<_> = (counts.iter().enumerate())
        .filter(|&(index, &(_, n))| index == 0 || n > 0)
        .map(|(_, (name, n))| format!("{} {n}", name.replace('_', " ")))
        .collect();
    let prefix = if dry_run { "dry run: " } else { "" };
    let is_result = !report().stdout_is_data;
    print(
        &format!("{prefix}{}", shown.join(", ")),
        &event.into(),
        is_result,
    )
}
