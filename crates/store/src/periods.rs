//! How many deadlines of a large hash fall in each half hour, which tells its latest without a search.

use crate::Deadline;
use std::collections::BTreeMap;

/// The keys are deadlines that are [rounded up](Deadline::rounded_up). No count is zero.
#[derive(Clone, Default, Debug, PartialEq)]
pub(crate) struct Periods(BTreeMap<Deadline, usize>);

impl Periods {
    pub fn of(deadlines: impl Iterator<Item = Deadline>) -> Self {
        let mut periods = Self::default();
        deadlines.for_each(|deadline| periods.change(None, Some(deadline)));
        periods
    }

    /// `None` stands for no field.
    pub fn change(&mut self, old: Option<Deadline>, new: Option<Deadline>) {
        let (old, new) = (old.map(Deadline::rounded_up), new.map(Deadline::rounded_up));
        if old == new {
            return;
        }
        if let Some(new) = new {
            *self.0.entry(new).or_default() += 1;
        }
        if let Some(old) = old {
            match self.0.get_mut(&old) {
                Some(count @ 2..) => *count -= 1,
                _ => _ = self.0.remove(&old),
            }
        }
    }

    pub fn latest(&self) -> Option<Deadline> {
        self.0.keys().next_back().copied()
    }
}
