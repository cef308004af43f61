//! Turns results into Markdown and plots, and puts them into the docs.

mod plot;
mod summary;
mod table;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

pub use table::table;

use crate::cases::Case;
use crate::results::{Metric, Outcome, Results, Row, Sample, Section, Target};
use crate::subject::Subject::{self, DropIn, Flat, Native, Xhash, Xhash72};

const START_MARK: &str = "<!-- results: start -->\n";
const END_MARK: &str = "<!-- results: end -->";
const SUMMARY_PAGE: &str = "performance.md";
const TABLES_PAGE: &str = "tables.md";
/// Where in the repository each of the two pages is published, with its plots.
const SUMMARY_DIR: &str = "docs";
const TABLES_DIR: &str = "testing/bench";
const LOSSES_HEADING: &str = "## Where xhash loses\n";
/// Four commands on three shapes.
const CORE_ROWS: usize = 12;

/// Each section with its heading, and the name of its plot.
const SECTIONS: &[(Section, &str, Option<&str>)] = &[
    (Section::Memory, "Memory", Some("memory")),
    (
        Section::Commands,
        "Server CPU per command",
        Some("commands"),
    ),
    (Section::MoreCommands, "Server CPU, further cases", None),
    (Section::Instructions, "Instructions per command", None),
    (
        Section::MoreInstructions,
        "Instructions, further cases",
        None,
    ),
    (Section::DropIn, "Under `drop-in *`", None),
    (Section::Rights, "The check of a user's rights", None),
    (Section::Expiry, "Expiry and pauses", Some("expiry")),
    (Section::Scale, "Ten times the users", None),
    (Section::Persistence, "RDB files", None),
    (Section::Stream, "The expiry stream", None),
    (Section::Objects, "Objects", None),
    (Section::Sets, "Sets", None),
    (Section::Migration, "Migrating from flat keys", None),
    (Section::Moving, "Export, import and sync", None),
    (Section::Creation, "Server CPU to create a field", None),
    (Section::Resident, "Resident memory", None),
];

/// Writes the tables, the plots, and a page with nothing but the summary into `dir`.
pub fn write(cases: &[Case], results: &Results, dir: &Path) -> Result<()> {
    let summary = write_all_but_summary(cases, results, dir, dir)?;
    Ok(fs::write(dir.join(SUMMARY_PAGE), summary)?)
}

/// The same, but into the repository at `root`. The summary goes between the marks of its page.
pub fn publish(cases: &[Case], results: &Results, root: &Path) -> Result<()> {
    results.check_whole(cases.iter().map(|case| case.name))?;
    let (summary_dir, tables_dir) = (root.join(SUMMARY_DIR), root.join(TABLES_DIR));
    let path = summary_dir.join(SUMMARY_PAGE);
    let page = fs::read_to_string(&path)?;
    let unmarked = || format!("{} has lost the marks around its results", path.display());
    let (before, rest) = page.split_once(START_MARK).with_context(unmarked)?;
    let (_, after) = rest.split_once(END_MARK).with_context(unmarked)?;
    let text = write_all_but_summary(cases, results, &summary_dir, &tables_dir)?;
    fs::write(&path, [before, START_MARK, &text, END_MARK, after].concat())?;
    println!("Wrote {SUMMARY_DIR}/{SUMMARY_PAGE}, {TABLES_DIR}/{TABLES_PAGE} and their plots.");
    Ok(())
}

/// Where xhash loses.
pub fn verdict(cases: &[Case], results: &Results) -> String {
    summary::losses(&rows(cases, results))
}

/// Returns the summary.
fn write_all_but_summary(
    cases: &[Case],
    results: &Results,
    summary_dir: &Path,
    tables_dir: &Path,
) -> Result<String> {
    fs::create_dir_all(summary_dir.join("plots"))?;
    fs::create_dir_all(tables_dir.join("plots"))?;
    let (rows, provenance) = (rows(cases, results), provenance(cases, results));
    let mut blocks = vec![
        include_str!("tables-preface.md").to_owned(),
        provenance.clone(),
    ];
    for &(section, heading, plot) in SECTIONS {
        let is_inside = |row: &&Row| row.metric.section == section;
        let rows: Vec<_> = rows.iter().filter(is_inside).collect();
        if rows.is_empty() {
            continue;
        }
        blocks.extend([format!("## {heading}\n"), table(&rows)]);
        if let Some(name) = plot {
            let file = format!("plots/{name}.svg");
            plot::section(&tables_dir.join(&file), heading, &rows)?;
            blocks.push(format!(
                "![{heading}, relative to native Redis 8.8]({file})\n"
            ));
        }
    }
    blocks.extend([LOSSES_HEADING.to_owned(), summary::losses(&rows)]);
    fs::write(tables_dir.join(TABLES_PAGE), blocks.join("\n"))?;

    let (headline, file) = (summary::headline(&rows), "plots/headline.svg");
    plot::headline(&summary_dir.join(file), &headline)?;
    let blocks = [
        format!("![xhash, relative to its peers]({file})\n"),
        summary::headline_table(&headline),
        provenance,
        LOSSES_HEADING.to_owned(),
        summary::missed_targets(&rows),
    ];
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

/// The rows of all cases, with each geometric mean after the last row that it covers.
fn rows(cases: &[Case], results: &Results) -> Vec<Row> {
    let measured = outcomes(cases, results).flat_map(|outcome| &outcome.rows);
    let mut rows: Vec<_> = measured.cloned().collect();
    let label = |suffix| format!("Geometric mean of {CORE_ROWS} commands and shapes{suffix}");
    let means = [
        (
            Section::Commands,
            "",
            (Xhash, Native),
            Some(Target::Ratio(0.75)),
        ),
        (
            Section::Commands,
            ": drop-in on 7.2",
            (DropIn, Native),
            Some(Target::Ratio(0.9)),
        ),
        (
            Section::Commands,
            ": 7.2 against flat keys",
            (Xhash72, Flat),
            None,
        ),
        (
            Section::Instructions,
            ", in instructions",
            (Xhash, Native),
            None,
        ),
    ];
    let means = means.map(|(section, suffix, pair, target)| {
        let core: Vec<_> = rows
            .iter()
            .filter(|r| r.metric.section == section)
            .collect();
        (core.len() == CORE_ROWS).then(|| Row {
            metric: Metric {
                label: label(suffix),
                pair,
                target,
                in_headline: true,
                ..core[0].metric.clone()
            },
            samples: geometric_means(&core),
        })
    });
    for mean in means.into_iter().flatten() {
        let last = rows
            .iter()
            .rposition(|row| row.metric.section == mean.metric.section);
        rows.insert(last.expect("it covers some rows") + 1, mean);
    }
    rows
}

/// One sample for each subject that has a figure in every row.
fn geometric_means(rows: &[&Row]) -> BTreeMap<Subject, Vec<Sample>> {
    let mean_of = |&subject: &Subject| {
        let logarithms = rows
            .iter()
            .map(|row| Some(row.summary(subject)?.figure.ln()));
        let value = (logarithms.sum::<Option<f64>>()? / rows.len() as f64).exp();
        let cut_short = false;
        Some((subject, vec![Sample { value, cut_short }]))
    };
    Subject::all().iter().filter_map(mean_of).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cases::{self, Size};

    #[test]
    fn publishing_replaces_only_what_is_generated() {
        let cases = cases::all(Size::Quick);
        let mut results = Results::new("a machine.".to_owned());
        for case in &cases {
            results
                .outcomes
                .insert(case.name.to_owned(), Outcome::default());
        }
        let outcome = results.outcomes.get_mut("cpu-small").unwrap();
        for row in 0..CORE_ROWS {
            let ours = [1.0, 4.0][row % 2];
            let others = [(Native, 4.0), (Xhash72, 3.0), (Flat, 2.0), (DropIn, 3.2)];
            for (subject, value) in others.into_iter().chain([(Xhash, ours)]) {
                outcome.record(
                    subject,
                    Section::Commands.seconds(format!("row {row}"), value),
                );
            }
        }
        let root = tempfile::tempdir().unwrap();
        let read = |name: &str| fs::read_to_string(root.path().join(name)).unwrap();
        let old = format!("before\n{START_MARK}stale\n{END_MARK}\nafter\n");
        fs::create_dir(root.path().join("docs")).unwrap();
        fs::write(root.path().join("docs/performance.md"), old).unwrap();
        publish(&cases, &results, root.path()).unwrap();

        let (page, tables) = (read("docs/performance.md"), read("testing/bench/tables.md"));
        assert!(page.starts_with("before\n") && page.ends_with("\nafter\n"));
        assert!(!page.contains("stale") && !page.contains("row 3"));
        assert!(page.contains("| 0.500 | 2.00 s | 4.00 s"), "{page}");
        assert!(page.contains("targets are met") && !page.contains("other ratios"));
        assert!(tables.contains("7.2 against flat keys (1.50)"), "{tables}");
        let mut from_x_names = page.lines().skip_while(|line| !line.contains("| 0.500 |"));
        let next = from_x_names.nth(1).unwrap();
        assert!(
            next.contains("drop-in on 7.2") && next.contains("| 0.800 |"),
            "{page}"
        );
        assert!(tables.contains("row 3") && tables.contains("(plots/commands.svg)"));
        assert!(read("testing/bench/plots/commands.svg").contains("<svg"));
        assert!(read("docs/plots/headline.svg").contains("1.50 (3.00 s)"));
    }
}
