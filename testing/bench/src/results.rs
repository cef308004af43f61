//! What was measured, how it is judged, and the file that keeps it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::subject::Subject;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Section {
    Memory,
    Commands,
    MoreCommands,
    Instructions,
    MoreInstructions,
    DropIn,
    Rights,
    Expiry,
    Scale,
    Persistence,
    Stream,
    Objects,
    Sets,
    Migration,
    Moving,
    Creation,
    Resident,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Unit {
    Bytes,
    Seconds,
    Count,
    /// A figure that is itself a ratio.
    Plain,
}

/// Each target is an upper bound. Lower is better in every row.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Target {
    /// The figure of the subject that the row judges, divided by its peer's.
    Ratio(f64),
    /// That figure minus its peer's.
    Excess(f64),
    /// That figure itself.
    Limit(f64),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Metric {
    pub section: Section,
    pub label: String,
    pub unit: Unit,
    /// The subject that the row judges, and its peer.
    pub pair: (Subject, Subject),
    pub target: Option<Target>,
    pub in_headline: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Sample {
    pub value: f64,
    /// The measurement gave up waiting: the true figure is higher.
    pub cut_short: bool,
}

/// One figure from one round of one subject.
pub struct Reading {
    metric: Metric,
    sample: Sample,
    /// Whose figure it is, if not that of the trial's own subject.
    subject: Option<Subject>,
}

impl Section {
    pub fn bytes(self, label: impl Into<String>, value: f64) -> Reading {
        self.reading(label.into(), Unit::Bytes, value)
    }

    pub fn seconds(self, label: impl Into<String>, value: f64) -> Reading {
        self.reading(label.into(), Unit::Seconds, value)
    }

    pub fn count(self, label: impl Into<String>, value: f64) -> Reading {
        self.reading(label.into(), Unit::Count, value)
    }

    pub fn plain(self, label: impl Into<String>, value: f64) -> Reading {
        self.reading(label.into(), Unit::Plain, value)
    }

    fn reading(self, label: String, unit: Unit, value: f64) -> Reading {
        assert!(value.is_finite(), "{label} came out as {value}");
        let metric = Metric {
            section: self,
            label,
            unit,
            pair: (Subject::Xhash, Subject::Native),
            target: None,
            in_headline: false,
        };
        let cut_short = false;
        let sample = Sample { value, cut_short };
        Reading {
            metric,
            sample,
            subject: None,
        }
    }
}

impl Reading {
    pub fn target(mut self, target: impl Into<Option<Target>>) -> Reading {
        self.metric.target = target.into();
        self
    }

    /// Judges another pair than xhash on 8.8 and native 8.8.
    pub fn between(mut self, subject: Subject, peer: Subject) -> Reading {
        self.metric.pair = (subject, peer);
        self
    }

    /// This reading, and beside it the figure of a peer that the same trial has measured.
    pub fn against_baseline(self, value: f64) -> [Reading; 2] {
        let own = self.between(Subject::DropIn, Subject::Baseline);
        let baseline = own.beside(Subject::Baseline, value);
        [own, baseline]
    }

    /// The figure of another subject in the same row, which the same trial has measured.
    pub fn beside(&self, subject: Subject, value: f64) -> Reading {
        Reading {
            metric: self.metric.clone(),
            sample: Sample {
                value,
                ..self.sample
            },
            subject: Some(subject),
        }
    }

    pub fn headline(mut self, in_headline: bool) -> Reading {
        self.metric.in_headline = in_headline;
        self
    }

    pub fn cut_short(mut self, cut_short: bool) -> Reading {
        self.sample.cut_short = cut_short;
        self
    }
}

/// All the samples of one metric.
#[derive(Clone, Serialize, Deserialize)]
pub struct Row {
    pub metric: Metric,
    pub samples: BTreeMap<Subject, Vec<Sample>>,
}

pub struct Summary {
    /// The median of the rounds.
    pub figure: f64,
    /// Half the distance from the lowest sample to the highest, over the figure. Needs two samples.
    pub spread: Option<f64>,
    pub cut_short: bool,
}

impl Row {
    pub fn summary(&self, subject: Subject) -> Option<Summary> {
        let samples = self.samples.get(&subject)?;
        let mut values: Vec<_> = samples.iter().map(|sample| sample.value).collect();
        values.sort_by(f64::total_cmp);
        let last = values.len().checked_sub(1)?;
        let figure = values[last / 2].midpoint(values[last.div_ceil(2)]);
        let has_spread = last > 0 && figure > 0.0;
        Some(Summary {
            figure,
            spread: has_spread.then(|| (values[last] - values[0]) / 2.0 / figure),
            cut_short: samples.iter().any(|sample| sample.cut_short),
        })
    }

    /// The figure of `subject` over that of the row's peer. Figures that are ratios have none.
    pub fn ratio(&self, subject: Subject) -> Option<f64> {
        let peer = self.summary(self.metric.pair.1)?.figure;
        let has_ratio = peer > 0.0 && self.metric.unit != Unit::Plain;
        has_ratio.then_some(self.summary(subject)?.figure / peer)
    }

    /// The ratio of the subject that the row judges.
    pub fn own_ratio(&self) -> Option<f64> {
        self.ratio(self.metric.pair.0)
    }

    /// The floor, in the terms of the target, if it alone would miss the target.
    pub fn floor_above_target(&self) -> Option<f64> {
        let (floor, most) = match self.metric.target? {
            Target::Ratio(most) => (self.ratio(Subject::Floor)?, most),
            Target::Limit(most) => (self.summary(Subject::Floor)?.figure, most),
            Target::Excess(_) => return None,
        };
        (floor > most).then_some(floor)
    }

    /// `None` if there is no target, or a subject that it needs was not measured.
    pub fn is_met(&self) -> Option<bool> {
        let (subject, peer) = self.metric.pair;
        let ours = self.summary(subject)?;
        let is_within = match self.metric.target? {
            Target::Ratio(most) => self.ratio(subject)? <= most,
            Target::Excess(most) => ours.figure - self.summary(peer)?.figure <= most,
            Target::Limit(most) => ours.figure <= most,
        };
        Some(is_within && !ours.cut_short)
    }
}

/// One run of one case.
#[derive(Default, Serialize, Deserialize)]
pub struct Outcome {
    pub rows: Vec<Row>,
    pub failures: Vec<String>,
}

impl Outcome {
    pub fn record(&mut self, subject: Subject, reading: Reading) {
        let (metric, sample) = (reading.metric, reading.sample);
        let subject = reading.subject.unwrap_or(subject);
        let is_same =
            |row: &Row| row.metric.section == metric.section && row.metric.label == metric.label;
        let position = self.rows.iter().position(is_same).unwrap_or_else(|| {
            let samples = BTreeMap::new();
            self.rows.push(Row { metric, samples });
            self.rows.len() - 1
        });
        let samples = self.rows[position].samples.entry(subject);
        samples.or_default().push(sample);
    }
}

/// One run of the benchmark. Nothing adds to it later, so all its figures are of one build.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Results {
    /// The hardware, the versions and the commit.
    pub setting: String,
    /// By the name of the case.
    pub outcomes: BTreeMap<String, Outcome>,
}

impl Results {
    const FILE: &str = "results.json";

    pub fn new(setting: String) -> Results {
        let outcomes = BTreeMap::new();
        Results { setting, outcomes }
    }

    pub fn load(dir: &Path) -> Result<Results> {
        let path = dir.join(Results::FILE);
        let unusable = || format!("{} holds no run; run `make bench` first", path.display());
        serde_json::from_slice(&fs::read(&path).with_context(unusable)?).with_context(unusable)
    }

    /// Fails unless every one of these cases was measured, and passed its checks.
    pub fn check_whole<'a>(&self, cases: impl Iterator<Item = &'a str>) -> Result<()> {
        let has_passed = |name| {
            self.outcomes
                .get(name)
                .is_some_and(|o| o.failures.is_empty())
        };
        let lacking: Vec<_> = cases.filter(|name| !has_passed(*name)).collect();
        ensure!(
            lacking.is_empty(),
            "only a whole run is published, and in the last one these cases failed or did not run: {}",
            lacking.join(", ")
        );
        Ok(())
    }

    pub fn save(&self, dir: &Path) -> Result<()> {
        let text = serde_json::to_string_pretty(self)?;
        Ok(fs::write(dir.join(Results::FILE), text)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subject::Subject::{Flat, Native, Xhash, Xhash72};

    fn row(target: Target, samples: &[(Subject, f64)]) -> Row {
        let mut outcome = Outcome::default();
        for &(subject, value) in samples {
            outcome.record(subject, Section::Memory.bytes("m", value).target(target));
        }
        outcome.rows.remove(0)
    }

    #[test]
    fn the_median_ignores_an_outlier_and_the_spread_shows_it() {
        let odd = [(Xhash, 30.0), (Xhash, 9.0), (Xhash, 10.0)];
        let summary = row(Target::Limit(1.0), &odd).summary(Xhash).unwrap();
        assert_eq!((summary.figure, summary.spread), (10.0, Some(1.05)));
        let even = row(Target::Limit(1.0), &odd[1..]).summary(Xhash).unwrap();
        assert_eq!(even.figure, 9.5);
    }

    #[test]
    fn many_rounds_give_their_median_too() {
        let rounds = [9, 8, 7, 6, 5, 4, 3, 2, 1].map(|value| (Xhash, f64::from(value)));
        let summary = row(Target::Limit(1.0), &rounds).summary(Xhash).unwrap();
        assert_eq!(summary.figure, 5.0);
    }

    #[test]
    fn a_run_with_a_missing_or_failed_case_is_not_whole() {
        let mut results = Results::new(String::new());
        let check = |results: &Results| results.check_whole(["one", "two"].into_iter());
        results.outcomes.insert("one".into(), Outcome::default());
        assert!(check(&results).unwrap_err().to_string().ends_with(": two"));
        results.outcomes.insert("two".into(), Outcome::default());
        check(&results).unwrap();
        let first = results.outcomes.get_mut("one").unwrap();
        first.failures.push("a wrong reply".into());
        assert!(check(&results).unwrap_err().to_string().ends_with(": one"));
    }

    #[test]
    fn each_target_judges_its_own_pair() {
        let samples = [(Xhash, 8.0), (Native, 10.0), (Xhash72, 9.0), (Flat, 30.0)];
        for (met, missed) in [
            (Target::Ratio(0.8), Target::Ratio(0.79)),
            (Target::Excess(-2.0), Target::Excess(-2.1)),
            (Target::Limit(8.0), Target::Limit(7.9)),
        ] {
            assert_eq!(row(met, &samples).is_met(), Some(true));
            assert_eq!(row(missed, &samples).is_met(), Some(false));
        }
        let mut on_old_servers = row(Target::Ratio(0.3), &samples);
        on_old_servers.metric.pair = (Xhash72, Flat);
        assert_eq!(on_old_servers.is_met(), Some(true));
    }

    #[test]
    fn a_baseline_is_the_peer_of_the_trial_that_measured_it() {
        let mut outcome = Outcome::default();
        let reading = Section::DropIn.seconds("m", 3.0).target(Target::Ratio(1.4));
        for reading in reading.against_baseline(2.0) {
            outcome.record(Subject::DropIn, reading);
        }
        let row = &outcome.rows[0];
        assert_eq!((row.own_ratio(), row.is_met()), (Some(1.5), Some(false)));
    }

    #[test]
    fn a_missing_or_unfinished_measurement_meets_nothing() {
        assert_eq!(row(Target::Ratio(1.0), &[(Xhash, 1.0)]).is_met(), None);
        let mut unfinished = row(Target::Ratio(1.0), &[(Xhash, 1.0), (Native, 9.0)]);
        unfinished.samples.get_mut(&Xhash).unwrap()[0].cut_short = true;
        assert_eq!(unfinished.is_met(), Some(false));
    }
}
