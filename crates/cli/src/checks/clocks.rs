//! Nodes whose clocks are apart. Each node hides fields by its own clock.

use std::time::Instant;

use anyhow::Result;
use redis::{Cmd, cmd};

use super::node::Node;
use crate::ui::text::duration;

const TOLERANCE_MS: i64 = 500;

/// What a node's clock showed, in Unix milliseconds, at the moment that the check began.
/// The time that its reply took leaves a range.
#[derive(Clone, Copy)]
pub struct Clock {
    earliest: i64,
    latest: i64,
}

impl Clock {
    pub fn read(start: Instant, ask: impl FnOnce(&Cmd) -> Result<(i64, i64)>) -> Result<Self> {
        let elapsed = || start.elapsed().as_millis() as i64;
        let asked = elapsed();
        let (seconds, micros) = ask(&cmd("TIME"))?;
        let shown = seconds * 1000 + micros / 1000;
        let (earliest, latest) = (shown - elapsed(), shown - asked);
        Ok(Self { earliest, latest })
    }

    /// By how much it is at least ahead of `other`; negative if behind.
    pub fn lead(self, other: Clock) -> i64 {
        (self.earliest - other.latest).max(0) - (other.earliest - self.latest).max(0)
    }

    fn agrees_with(self, other: Clock) -> bool {
        self.lead(other).abs() <= TOLERANCE_MS
    }
}

pub fn check(nodes: &mut [Node]) {
    if nodes.len() < 2 {
        return;
    }
    let start = Instant::now();
    let mut clocks = Vec::new();
    for (index, node) in nodes.iter_mut().enumerate() {
        let read = |node: &mut Node| Clock::read(start, |time| node.ask(time));
        clocks.extend(node.checking("its clock", read).map(|clock| (index, clock)));
    }
    // The model is the clock that most agree with. Primaries come first, so they win a tie.
    let support = |clock| (clocks.iter().filter(|other| other.1.agrees_with(clock))).count();
    let Some(&(model, usual)) = clocks.iter().rev().max_by_key(|one| support(one.1)) else {
        return;
    };
    let model = nodes[model].address.clone();
    for &(index, clock) in clocks.iter().filter(|one| !one.1.agrees_with(usual)) {
        let lead = clock.lead(usual);
        let side = if lead > 0 { "ahead of" } else { "behind" };
        let gap = duration(lead.unsigned_abs());
        nodes[index].find(
            "clock",
            &format!("its clock is {gap} {side} that of {model}, so fields expire at other times"),
            "Bring the clocks into step with NTP, gradually",
        );
    }
}
