//! Leaving the server's thread to its other clients.
//!
//! Requests go out in bursts that keep the server busy for about a millisecond, which is then the
//! longest that another client waits. After each burst the tool rests, to keep to its share.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::ui::interrupt;

const LARGEST_BATCH: usize = 1000;
const BURST: Duration = Duration::from_millis(1);
/// The number of requests in a burst, until their cost has been measured.
const FIRST_BURST: usize = 4;
/// A burst that seems to take longer was probably held up by something else.
const LONGEST_COUNTED: Duration = Duration::from_secs(1);

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Pace")]
pub struct PaceOptions {
    /// Handle at most this many keys or lines a second
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    rate: Option<u32>,
    /// Keep each server busy for at most this part of the time; 100 is full speed
    #[arg(long, global = true, value_name = "PERCENT", default_value = "70", value_parser = percent)]
    share: u32,
}

fn percent(text: &str) -> Result<u32, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    (number.filter(|number| (1..=100).contains(number))).ok_or("give a whole number from 1 to 100")
}

pub struct Pace {
    options: PaceOptions,
    next_batch: Instant,
    next_burst: Instant,
    /// For each kind of request, how many fill a burst.
    burst_sizes: HashMap<&'static str, usize>,
}

impl Pace {
    pub fn new(options: &PaceOptions) -> Self {
        Self {
            options: options.clone(),
            next_batch: Instant::now(),
            next_burst: Instant::now(),
            burst_sizes: HashMap::new(),
        }
    }

    /// How many keys or lines a batch should hold.
    pub fn batch_size(&self) -> usize {
        let of_rate = |rate| (rate as usize / 10).clamp(1, LARGEST_BATCH);
        self.options.rate.map_or(LARGEST_BATCH, of_rate)
    }

    /// Call it before each batch, as `scan` does. It waits as `--rate` demands, and fails after Ctrl-C.
    pub fn admit(&mut self, size: usize) -> Result<()> {
        if let Some(rate) = self.options.rate {
            sleep_until(self.next_batch);
            self.next_batch = Instant::now() + Duration::from_secs(size as u64) / rate;
        }
        interrupt::check()
    }

    /// How many requests of this kind each node may be sent at once.
    pub fn burst_size(&self, kind: &str) -> usize {
        match self.options.share {
            100 => usize::MAX,
            _ => *self.burst_sizes.get(kind).unwrap_or(&FIRST_BURST),
        }
    }

    /// Waits until the next burst may start, and returns that moment.
    pub fn rest(&self) -> Instant {
        sleep_until(self.next_burst);
        Instant::now()
    }

    /// Plans the rest after a burst. Time spent on the network or in the tool counts as rest.
    pub fn spent(&mut self, start: Instant, busy: Duration) {
        self.next_burst = start + busy.min(LONGEST_COUNTED) * 100 / self.options.share;
    }

    /// Sizes the next burst, after `count` requests kept a server busy for this long.
    pub fn learn(&mut self, kind: &'static str, count: usize, busy: Duration) {
        let size = self.burst_sizes.entry(kind).or_insert(FIRST_BURST);
        let fitting = (count as u128 * BURST.as_micros() / busy.as_micros().max(1)) as usize;
        // A burst that was neither full nor too long says little.
        if count >= *size || busy > BURST {
            *size = fitting.clamp(1, LARGEST_BATCH).min(*size * 2);
        }
    }
}

fn sleep_until(moment: Instant) {
    interrupt::sleep(moment.saturating_duration_since(Instant::now()));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pace(share: u32) -> Pace {
        Pace::new(&PaceOptions { rate: None, share })
    }

    #[test]
    fn a_burst_grows_or_shrinks_to_a_millisecond() {
        let mut pace = pace(50);
        let mut sizes = Vec::new();
        for micros_each in [20, 20, 20, 20, 20, 500, 9000, 0] {
            let size = pace.burst_size("a");
            pace.learn("a", size, Duration::from_micros(micros_each * size as u64));
            sizes.push(pace.burst_size("a"));
        }
        assert_eq!(sizes, [8, 16, 32, 50, 50, 2, 1, 2]);
        assert_eq!(pace.burst_size("b"), FIRST_BURST);
    }

    #[test]
    fn the_share_sets_the_start_of_the_next_burst() {
        for (share, busy, period) in [(50, 2, 4), (10, 2, 20), (100, 2, 2), (50, 60_000, 2000)] {
            let (mut pace, start) = (pace(share), Instant::now());
            pace.spent(start, Duration::from_millis(busy));
            assert_eq!(pace.next_burst - start, Duration::from_millis(period));
        }
    }
}
