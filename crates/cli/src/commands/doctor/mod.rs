//! `xhash doctor`: runs every check on every node.

use anyhow::Result;
use serde_json::json;

use crate::checks;
use crate::interrupt;
use crate::job::Job;
use crate::text::printable;

#[derive(clap::Args)]
pub struct Options {}

pub fn run(_: &Options, job: &mut Job) -> Result<()> {
    let outcome = checks::everything(&job.connect)?;
    interrupt::check()?;
    let report = &mut job.report;
    report.counts(&["nodes", "findings", "unchecked"]);
    report.add("nodes", outcome.nodes as u64);
    for message in &outcome.unchecked {
        report.count("unchecked");
        report.warn("unchecked", message)?;
    }
    for finding in &outcome.findings {
        report.count("findings");
        let event = json!({
            "event": "finding",
            "node": finding.node,
            "reason": finding.reason,
            "message": finding.problem,
            "way_on": finding.way_on,
        });
        report.finding(&printable(&finding.to_string()), event)?;
    }
    if outcome.findings.is_empty() && outcome.unchecked.is_empty() {
        report.note("all is well")?;
    }
    Ok(())
}
