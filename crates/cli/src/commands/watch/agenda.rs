//! Which streams to visit, and when.

use std::collections::{BTreeSet, HashMap};
use std::time::Instant;

#[derive(Default)]
pub struct Agenda {
    times: HashMap<Vec<u8>, Instant>,
    in_order: BTreeSet<(Instant, Vec<u8>)>,
}

impl Agenda {
    /// Plans a visit, unless an earlier one is planned.
    pub fn add(&mut self, stream: &[u8], time: Instant) {
        let planned = self.times.entry(stream.into()).or_insert(time);
        self.in_order.remove(&(*planned, stream.into()));
        *planned = time.min(*planned);
        self.in_order.insert((*planned, stream.into()));
    }

    pub fn has(&self, stream: &[u8]) -> bool {
        self.times.contains_key(stream)
    }

    pub fn has_due(&self) -> bool {
        (self.in_order.first()).is_some_and(|(time, _)| *time <= Instant::now())
    }

    /// Those that have waited longest come first, so a busy stream cannot starve the others.
    pub fn take_due(&mut self, most: usize) -> Vec<Vec<u8>> {
        let mut streams = Vec::new();
        while streams.len() < most && self.has_due() {
            let (_, stream) = self.in_order.pop_first().expect("one is due");
            self.times.remove(&stream);
            streams.push(stream);
        }
        streams
    }
}
