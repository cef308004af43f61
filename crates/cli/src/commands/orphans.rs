//! `xhash orphans`.

use anyhow::Result;
use serde_json::json;

use crate::Job;
use crate::layout::{Flat, Layout, LayoutOptions};
use crate::net::{Request, Servers, scan, script};
use crate::report::{Report, usage};
use crate::snapshot::Snapshot;
use crate::text::{Bytes, quoted};

script!(ORPHAN = "keys", "orphan");

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    layout: LayoutOptions,
    /// Delete the orphans as well as listing them
    #[arg(long)]
    delete: bool,
}

pub fn run(options: &Options, job: &mut Job) -> Result<()> {
    let layout = Layout::parents_only(&options.layout).map_err(usage)?;
    let mut servers = Servers::connect(&job.connect)?;
    let delete = options.delete && !job.dry_run;
    let report = &mut job.report;
    report.counts(&[
        "orphans",
        "with_parent",
        "gone",
        "not_strings",
        "skipped",
        "deleted",
        "failed",
    ]);
    if !report.is_json() {
        report.leave_stdout_to_data();
    }
    let visit = |servers: &mut Servers, report: &mut Report, keys: Vec<Vec<u8>>| {
        let (together, apart) = (keys.into_iter().filter_map(|key| layout.place(key)))
            .partition::<Vec<_>, _>(|flat| servers.together(&flat.key, &flat.parent));
        let request = |flat: &Flat| ORPHAN.on(&[&flat.key, &flat.parent]).arg(delete);
        let requests: Vec<_> = together.iter().map(request).collect();
        for (flat, outcome) in together.iter().zip(servers.run_each::<String>(&requests)) {
            if let Some(outcome) = report.accept(outcome) {
                tell(report, flat, &outcome, options)?;
            }
        }
        for (flat, outcome) in across_slots(servers, report, apart, delete)? {
            tell(report, &flat, outcome, options)?;
        }
        Ok(())
    };
    scan(&mut servers, report, &layout.glob(), visit)
}

/// Reads each flat key before looking for its parent, so that one written since is not deleted.
fn across_slots(
    servers: &mut Servers,
    report: &mut Report,
    flats: Vec<Flat>,
    delete: bool,
) -> Result<Vec<(Flat, &'static str)>> {
    let mut sources = Snapshot::take(servers, report, flats, false)?;
    let exists = |source: &Snapshot| Request::command("EXISTS", &source.flat.parent);
    let requests: Vec<_> = sources.iter().map(exists).collect();
    let mut has_parent = servers.run::<bool>(&requests)?.into_iter();
    sources.retain(|_| has_parent.next() == Some(false));
    report.add("with_parent", (requests.len() - sources.len()) as u64);

    let checks: Vec<_> = sources.iter().map(|source| source.check(delete)).collect();
    let mut outcomes = Vec::new();
    for (source, state) in sources.into_iter().zip(servers.run_each::<String>(&checks)) {
        let outcome = match report.accept(state).as_deref() {
            None => continue,
            Some("same") => "orphans",
            Some("changed") => "changing",
            Some(_) => "gone",
        };
        outcomes.push((source.flat, outcome));
    }
    Ok(outcomes)
}

fn tell(report: &mut Report, flat: &Flat, outcome: &str, options: &Options) -> Result<()> {
    if outcome == "changing" {
        let message = "it was written while its parent was looked for: run again";
        return Ok(report.skip_key(&flat.key, outcome, message)?);
    }
    report.count(outcome);
    if outcome == "orphans" {
        report.add("deleted", options.delete.into());
        let (key, parent) = (Bytes::of(&flat.key), Bytes::of(&flat.parent));
        let event = json!({"event": "orphan", "key": key, "parent": parent});
        report.result(&quoted(&flat.key), event)?;
    }
    Ok(())
}
