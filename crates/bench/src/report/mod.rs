//! Turns results into Markdown and plots, and puts them into the docs.

mod plot;
mod table;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use xhash_testkit::repo_root;

pub use table::table;

use crate::cases::Case;
use crate::results::{Metric, Outcome, Results, Row, Sample, Section, Target};
use crate::subject::Subject;

const START_MARK: &str = "<!-- results: start -->\n";
const END_MARK: &str = "<!-- results: end -->";
/// Four commands on three shapes.
const CORE_ROWS: usize = 12;

/// Each section with its heading, and the name of its plot.
const SECTIONS: [(Section, &str, Option<&str>); 12] = [
    (Section::Memory, "Memory", Some("memory")),
    (Section::Commands, "Server CPU a command", Some("commands")),
    (Section::MoreCommands, "Server CPU, further cases", None),
    (Section::DropIn, "Server CPU under `drop-in`", None),
    (Section::Expiry, "Expiry and pauses", Some("expiry")),
    (Section::Scale, "Ten times the users", None),
    (Section::Persistence, "RDB files", None),
    (Section::Stream, "The expiry stream", None),
    (Section::Objects, "Objects", None),
    (Section::Migration, "Migrating from flat keys", None),
    (Section::Creation, "Server CPU to create a field", None),
    (Section::Resident, "Resident memory", None),
];

/// Writes results.md and the plots into `dir`.
pub fn write(cases: &[Case], results: &Results, dir: &Path) -> Result<()> {
    let text = render(cases, results, dir)?;
    Ok(fs::write(dir.join("results.md"), text)?)
}

/// Replaces the results in docs/performance.md, and the plots beside it.
pub fn publish(cases: &[Case], results: &Results) -> Result<()> {
    results.check_whole(cases.iter().map(|case| case.name))?;
    let docs = repo_root().join("docs");
    let path = docs.join("performance.md");
    let page = fs::read_to_string(&path)?;
    let unmarked = "docs/performance.md has lost the marks around its results";
    let (before, rest) = page.split_once(START_MARK).context(unmarked)?;
    let (_, after) = rest.split_once(END_MARK).context(unmarked)?;
    let text = render(cases, results, &docs)?;
    fs::write(&path, [before, START_MARK, &text, END_MARK, after].concat())?;
    println!("Wrote {} and its plots.", path.display());
    Ok(())
}

/// How many targets are met, and a list of those that are not.
pub fn verdict(cases: &[Case], results: &Results) -> String {
    let rows = rows(cases, results);
    let judged: Vec<_> = rows.iter().filter(|row| row.is_met().is_some()).collect();
    let is_missed = |row: &&Row| row.is_met() == Some(false);
    let missed: Vec<_> = rows.iter().filter(is_missed).collect();
    let met = judged.len() - missed.len();
    let count = format!("{met} of {} targets are met.", judged.len());
    if missed.is_empty() {
        count + "\n"
    } else {
        format!("{count} These are missed:\n\n{}", table(&missed))
    }
}

/// The Markdown, whose plots this draws in `dir`/plots.
fn render(cases: &[Case], results: &Results, dir: &Path) -> Result<String> {
    fs::create_dir_all(dir.join("plots"))?;
    let draw = |name: &str, title: &str, rows: &[&Row], subjects: &[Subject]| -> Result<String> {
        let file = format!("plots/{name}.svg");
        plot::ratios(&dir.join(&file), title, rows, subjects)?;
        Ok(format!(
            "![{title}, relative to native Redis 8.8]({file})\n"
        ))
    };
    let rows = rows(cases, results);
    let headline: Vec<_> = rows.iter().filter(|row| row.metric.in_headline).collect();
    let mut blocks = vec![provenance(cases, results)];
    blocks.push(draw("headline", "xhash", &headline, &[Subject::Xhash])?);
    blocks.push(verdict(cases, results));
    for (section, heading, plot) in SECTIONS {
        let is_inside = |row: &&Row| row.metric.section == section;
        let rows: Vec<_> = rows.iter().filter(is_inside).collect();
        if rows.is_empty() {
            continue;
        }
        blocks.push(format!("### {heading}\n"));
        blocks.push(table(&rows));
        if let Some(name) = plot {
            blocks.push(draw(name, heading, &rows, Subject::EXPIRING)?);
        }
    }
    Ok(blocks.join("\n"))
}

fn outcomes<'a>(cases: &'a [Case], results: &'a Results) -> impl Iterator<Item = &'a Outcome> {
    (cases.iter()).filter_map(|case| results.outcomes.get(case.name))
}

/// Where the figures were measured, and which could not be.
fn provenance(cases: &[Case], results: &Results) -> String {
    let failures = outcomes(cases, results).flat_map(|outcome| &outcome.failures);
    let mut lines = vec![format!("Measured on {}\n", results.setting)];
    lines.extend(failures.map(|failure| format!("Failed: `{failure}`\n")));
    lines.join("\n")
}

/// The rows of all cases, with the geometric mean after the last row that it covers.
fn rows(cases: &[Case], results: &Results) -> Vec<Row> {
    let measured = outcomes(cases, results).flat_map(|outcome| &outcome.rows);
    let mut rows: Vec<_> = measured.cloned().collect();
    let is_core = |row: &Row| row.metric.section == Section::Commands;
    let core: Vec<_> = rows.iter().filter(|row| is_core(row)).collect();
    if let (CORE_ROWS, Some(last)) = (core.len(), rows.iter().rposition(is_core)) {
        let mean = geometric_mean(&core);
        rows.insert(last + 1, mean);
    }
    rows
}

fn geometric_mean(rows: &[&Row]) -> Row {
    let mean_of = |&subject: &Subject| {
        let logarithms = rows
            .iter()
            .map(|row| Some(row.summary(subject)?.figure.ln()));
        let value = (logarithms.sum::<Option<f64>>()? / rows.len() as f64).exp();
        let cut_short = false;
        Some((subject, vec![Sample { value, cut_short }]))
    };
    Row {
        metric: Metric {
            label: format!("Geometric mean of {} commands and shapes", rows.len()),
            target: Some(Target::Ratio(0.75)),
            in_headline: true,
            ..rows[0].metric.clone()
        },
        samples: Subject::EXPIRING.iter().filter_map(mean_of).collect(),
    }
}
