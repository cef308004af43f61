//! The loop of `xhash watch`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result};

use super::agenda::Agenda;
use super::batch::Batch;
use super::entry::Entry;
use super::group::{Found, Group};
use super::listeners::Listeners;
use super::output;
use super::trim::Trimmer;
use crate::net::{Lost, Refused, Servers, has_code, is_lost, keep_trying};
use crate::ui::report;

const BETWEEN_SURVEYS: Duration = Duration::from_secs(30);
/// How often an idle worker looks at the clock, and for Ctrl-C.
const POLL: Duration = Duration::from_millis(50);
/// Each stream of a batch may give at least this many entries.
const LEAST_COUNT: usize = 4;

#[derive(clap::Args)]
pub struct Options {
    /// The stream, as the expiry-stream setting names it
    stream: OsString,
    /// The consumer group, which is made if it is missing. Its workers share the entries
    #[arg(long, value_name = "NAME")]
    group: OsString,
    /// This worker's name in the group. Workers may share one. Each name stays in every stream until XGROUP DELCONSUMER
    #[arg(long, value_name = "NAME", default_value = "xhash")]
    consumer: OsString,
    /// Take over the entries that a worker has left unacknowledged for this long
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    claim_after: Duration,
    /// Remove the entries that every group has acknowledged
    #[arg(long)]
    trim: bool,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let number = text.parse().ok();
    let number = number.filter(|number| (0.001..=1e6).contains(number));
    (number.map(Duration::from_secs_f64)).ok_or("give a number from 0.001 to 1000000")
}

/// Whether a failover, a restart or a resharding can cause this error.
fn may_pass(error: &Error) -> bool {
    let codes = ["ASK", "MOVED", "READONLY", "UNBLOCKED"];
    is_lost(error) || has_code(error, &codes) || error.downcast_ref().is_some_and(Refused::may_pass)
}

pub struct Worker<'a> {
    servers: Servers,
    group: Group<'a>,
    listeners: Listeners,
    agenda: Agenda,
    trimmer: Option<Trimmer>,
    next_survey: Instant,
}

impl<'a> Worker<'a> {
    pub fn new(options: &'a Options, servers: Servers) -> Self {
        let stream = options.stream.as_bytes();
        let tag: &[u8] = if servers.is_cluster { b":{0}" } else { b"" };
        Self {
            servers,
            group: Group {
                name: options.group.as_bytes(),
                consumer: options.consumer.as_bytes(),
                claim_after: options.claim_after,
                registry: [stream, tag].concat(),
            },
            listeners: Listeners::new(stream),
            agenda: Agenda::default(),
            trimmer: options.trim.then(Trimmer::new),
            next_survey: Instant::now(),
        }
    }

    /// Ends only with an error, such as that of Ctrl-C.
    pub fn run(&mut self) -> Result<()> {
        self.survey()?;
        loop {
            keep_trying(self.servers.connector.timeout, || match self.step() {
                Err(error) if may_pass(&error) => {
                    self.next_survey = Instant::now();
                    Err(Lost(format!("{error:#}")).into())
                }
                result => result,
            })?;
        }
    }

    /// Finds the primaries, and makes sure that each is listened to.
    fn survey(&mut self) -> Result<()> {
        for address in self.servers.rediscover()? {
            self.listeners.cover(&self.servers.connector, address)?;
        }
        self.group.register(&mut self.servers)?;
        self.next_survey = Instant::now() + BETWEEN_SURVEYS;
        Ok(())
    }

    fn step(&mut self) -> Result<()> {
        if self.next_survey <= Instant::now() {
            self.survey()?;
        }
        let has_work = self.agenda.has_due() || self.trimmer.as_ref().is_some_and(Trimmer::has_due);
        let wait = if has_work { Duration::ZERO } else { POLL };
        for stream in self.listeners.news(wait)? {
            self.agenda.add(&stream, Instant::now());
        }
        let size = self.servers.pace.batch_size();
        let streams = self.agenda.take_due(size.div_ceil(LEAST_COUNT));
        if !streams.is_empty() {
            let streams = Vec::from_iter(streams.iter().map(Vec::as_slice));
            let result = self.visit(&streams, size / streams.len());
            if result.is_err() {
                (streams.iter()).for_each(|stream| self.agenda.add(stream, Instant::now()));
            }
            result?;
        }
        let mut batch = Batch::new(&mut self.servers);
        if let Some(trimmer) = self.trimmer.as_mut().filter(|trimmer| trimmer.has_due()) {
            let removed = trimmer.resume(&mut batch, &self.group);
            report::add("trimmed", removed);
        }
        batch.finish()
    }

    /// Handles up to `count` new entries of each stream, and as many that another worker has left.
    fn visit(&mut self, streams: &[&[u8]], count: usize) -> Result<()> {
        let before = report::total("printed");
        let (group, mut batch) = (&self.group, Batch::new(&mut self.servers));
        let new = group.read(&mut batch, streams, count);
        deliver(&mut batch, group, &new)?;
        let claimed = group.claim(&mut batch, streams, count);
        deliver(&mut batch, group, &claimed)?;
        report::add("claimed", claimed.entries.len() as u64);
        if let Some(trimmer) = &mut self.trimmer {
            let removed = trimmer.trim(&mut batch, group, streams);
            report::add("trimmed", removed);
        }

        for &(stream, wait) in new.again.iter().chain(&claimed.again) {
            self.agenda.add(stream, Instant::now() + wait);
        }
        batch.finish()?;
        let printed = report::total("printed") - before;
        self.servers.pace.admit(printed as usize)
    }
}

/// Prints the entries, and acknowledges those that the reader has taken.
fn deliver(batch: &mut Batch, group: &Group, found: &Found) -> Result<()> {
    let line = |(stream, entry): &(&[u8], Entry)| match report::is_json() {
        true => entry.event(stream).to_string(),
        false => entry.text(stream),
    };
    let (count, printed) = output::print(found.entries.iter().map(line));
    report::add("printed", count as u64);
    let taken = found.entries[..count].iter().map(|it| (it.0, it.1.id));
    let done = Vec::from_iter(taken.chain(found.deleted.iter().copied()));
    group.acknowledge(batch, &done);
    printed.context("cannot print an entry, so it stays pending for the next worker")
}
