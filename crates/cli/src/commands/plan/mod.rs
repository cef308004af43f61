//! `xhash plan`: estimates what `migrate` would save, and the memory that it would need.
//! It only reads, and needs no module. The crate's README.md explains the method.

mod command_line;
mod estimate;
mod keyspace;
mod outlook;
mod sample;
mod suggest;
mod tables;
mod xhashes;

use std::ffi::OsString;

use anyhow::{Context, Result};
use clap::ArgMatches;
use serde_json::json;

use crate::job::Job;
use crate::net::Servers;
use crate::transfer::layout::{Layout, LayoutOptions};
use crate::ui::report;
use crate::ui::usage::usage;
use estimate::Node;

/// How many flat keys are measured, for each primary and at most.
const SAMPLE_EACH: usize = 5000;
const LARGEST_SAMPLE: usize = 20_000;

#[derive(clap::Args)]
#[command(
    mut_arg("pattern", |arg| arg.required(false)),
    mut_arg("parent", |arg| arg.requires("pattern")),
    after_help = "Without a pattern, it samples the keys and suggests some."
)]
pub struct Options {
    #[command(flatten)]
    layout: LayoutOptions,
    /// The field's name, with $1 and so on as in --parent
    #[arg(long, value_name = "TEMPLATE", requires = "pattern")]
    field: Option<OsString>,
}

/// `given` is the command line as it was parsed, for suggestions to repeat.
pub fn run(options: &Options, given: &ArgMatches, job: &Job) -> Result<()> {
    if !given.contains_id("pattern") {
        return suggest_patterns(given, job);
    }
    let layout = Layout::with_fields(&options.layout, options.field.as_ref()).map_err(usage)?;
    let mut servers = Servers::connect(&job.connect)?;
    let primaries = servers.primaries();
    // Read first, since the sampling's own buffers would count as memory in use.
    let read = |node| Node::read(&mut servers, node);
    let nodes: Vec<_> = primaries.clone().map(read).collect::<Result<_>>()?;
    let size = LARGEST_SAMPLE.min(SAMPLE_EACH * primaries.len());
    let sample = sample::take(&mut servers, &layout, size)?;
    let mut changes = estimate::changes(&servers, &nodes[0], &sample);
    let changes = primaries.map(|node| changes.remove(&node).unwrap_or_default());
    let nodes: Vec<_> = nodes.into_iter().zip(changes).collect();
    outlook::report(&sample, &nodes)
}

fn suggest_patterns(given: &ArgMatches, job: &Job) -> Result<()> {
    let separator = given.get_one::<OsString>("separator");
    let separator = separator.and_then(|it| it.to_str().filter(|it| !it.is_empty()));
    let separator = separator.filter(|it| !it.contains(['*', '?', '[', '\\', '$']));
    let separator = separator
        .context("for suggestions, the separator must be text without * ? [ \\ or $")
        .map_err(usage)?;
    let keys = suggest::sample_strings(&mut Servers::connect(&job.connect)?)?;
    let suggestions = suggest::suggestions(&keys, separator);
    report::set("sampled", keys.len());
    report::set("suggestions", suggestions.len());
    if suggestions.is_empty() {
        report::note(&format!(
            "{} string keys were sampled, and none are named like user{separator}123{separator}otp: \
             try another --separator, or give a pattern",
            keys.len()
        ))?;
    }
    let separator_option = format!("--separator={separator}");
    for found in suggestions {
        let mut words = vec!["plan", &found.pattern];
        words.extend((separator != ":").then_some(separator_option.as_str()));
        let share = found.keys as f64 / keys.len() as f64;
        let mut comment = format!("{:.1}% of the string keys", 100.0 * share);
        if let Some(parent) = &found.only_parent {
            words.extend(["--parent", parent]);
            comment += ", all into one xhash";
        }
        let command = command_line::pasteable(given, &words)?;
        let event = json!({"event": "suggestion", "pattern": found.pattern,
            "parent": found.only_parent, "share": share, "command": command});
        report::result(&format!("# {comment}\n{command}"), event)?;
    }
    Ok(())
}
