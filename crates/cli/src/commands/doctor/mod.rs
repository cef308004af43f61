//! `xhash doctor`: runs every check on every node.

use anyhow::Result;
use serde_json::json;

use crate::checks;
use crate::job::Job;
use crate::ui::interrupt;
use crate::ui::report;
use crate::ui::text::printable;

#[derive(clap::Args)]
pub struct Options {
    /// List what still needs the module, before you remove it
    #[arg(long)]
    leaving: bool,
}

pub fn run(options: &Options, job: &Job) -> Result<()> {
    let outcome = checks::on_every_node(&job.connect, options.leaving)?;
    interrupt::check()?;
    report::counts(&["nodes", "findings", "unchecked"]);
    report::add("nodes", outcome.nodes as u64);
    for message in &outcome.unchecked {
        report::count("unchecked");
        match options.leaving {
            true => report::incomplete("unchecked", message)?,
            false => report::warn("unchecked", message)?,
        }
    }
    for finding in &outcome.findings {
        report::count("findings");
        let event = json!({
            "event": "finding",
            "node": finding.node,
            "reason": finding.reason,
            "message": finding.problem,
            "way_on": finding.way_on,
        });
        report::finding(&printable(&finding.to_string()), event)?;
    }
    if outcome.findings.is_empty() && outcome.unchecked.is_empty() {
        report::note(match options.leaving {
            true => {
                "nothing needs the module. Take its loadmodule line and any xhash.* lines out of each node's configuration while that node is stopped"
            }
            false => "all is well",
        })?;
    }
    Ok(())
}
