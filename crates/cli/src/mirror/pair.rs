//! The source and the target.

use std::collections::HashSet;
use std::ffi::OsString;
use std::hash::BuildHasher;
use std::os::unix::ffi::OsStrExt;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::checks::clocks::Clock;
use crate::job::Job;
use crate::keyspace::databases;
use crate::keyspace::key_type::{NATIVE_HASH, NATIVE_SET, NO_KEY, XHASH, XSET, is_set};
use crate::keyspace::reader::{Page, Reader, Take, Values};
use crate::keyspace::walk::{FLUSHES_AND_SWAPS, exchanges};
use crate::net::{ConnectOptions, Servers, TargetOptions};
use crate::ui::report;
use crate::ui::text::duration;

/// Clocks that are further apart than this are reported.
const CLOCK_TOLERANCE_MS: u64 = 1000;

#[derive(clap::Args)]
#[group(id = "pair")]
pub struct Options {
    /// The keys, as a glob for SCAN
    pattern: OsString,
    /// Let sync overwrite and delete the sets that the target already has, as it does hashes
    #[arg(long)]
    pub sets: bool,
    #[command(flatten)]
    target: TargetOptions,
}

impl Options {
    pub fn glob(&self) -> &[u8] {
        self.pattern.as_bytes()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Source,
    Target,
}

pub struct Side {
    pub servers: Servers,
    pub reader: Reader,
    /// These two are as they were when the pass began.
    pub(super) takeovers: u64,
    exchanges: Option<Vec<String>>,
}

pub struct Pair<'a> {
    pub options: &'a Options,
    pub source: Side,
    pub target: Side,
    /// If only the sets that this run has made may be changed: a hash of each one's name.
    pub own_sets: Option<HashSet<u64>>,
    /// Whether the source may have lost data since the run began.
    pub source_was_exchanged: bool,
    /// Whether the target's matching hashes are known to be copies.
    pub target_is_ours: bool,
    /// How many passes in a row were cut short.
    pub(super) failed_passes: u32,
}

impl<'a> Pair<'a> {
    pub fn connect(options: &'a Options, job: &Job) -> Result<Self> {
        let target = job.connect.for_target(&options.target);
        let source = Side::connect(&job.connect, options.sets).context("the source")?;
        let target = Side::connect(&target, options.sets).context("the target")?;
        let mut pair = Self {
            options,
            source,
            target,
            own_sets: None,
            source_was_exchanged: false,
            target_is_ours: false,
            failed_passes: 0,
        };
        pair.check_fit()?;
        for (name, side) in [("source", &pair.source), ("target", &pair.target)] {
            if side.exchanges.is_none() {
                let message = format!(
                    "the {name} gives no INFO commandstats, so a flush or a SWAPDB there may go unnoticed"
                );
                report::warn("swaps_unknown", &message)?;
            }
        }
        let way_on = "run it for each, with -n and with /N in --to";
        let copy = pair.is_one_server().then(|| pair.target.servers.db());
        let (source, glob) = (&mut pair.source.servers, options.glob());
        databases::check_others(source, &job.connect, glob, |it| it != NO_KEY, copy, way_on)?;
        pair.check_clocks()?;
        Ok(pair)
    }

    /// Starts a new pass, on servers that may be others now.
    pub(super) fn renew(&mut self) -> Result<()> {
        self.source_was_exchanged |= self.source.was_exchanged()?;
        let swaps = self.target.swaps();
        for side in [&mut self.source, &mut self.target] {
            side.takeovers = side.servers.takeovers()?;
            side.exchanges = exchanges(&mut side.servers, FLUSHES_AND_SWAPS)?;
            side.reader.has_native_expiry = side.servers.has_native_field_expiry()?;
        }
        // The database that has been swapped in may hold the only copy of someone's keys.
        if self.target.swaps().iter().any(|it| !swaps.contains(it)) {
            self.target_is_ours = false;
            self.own_sets.iter_mut().for_each(HashSet::clear);
        }
        self.check_fit()
    }

    fn check_fit(&mut self) -> Result<()> {
        ensure!(
            self.target.servers.has_module() || self.target.reader.has_native_expiry,
            "the target's hashes cannot hold deadlines: it needs the xhash module, or Redis 7.4 or \
             Valkey 9.0 and later"
        );
        ensure!(
            self.source.servers.db() != self.target.servers.db() || !self.is_one_server(),
            "the target is the source, or one is a replica of the other"
        );
        Ok(())
    }

    fn is_one_server(&mut self) -> bool {
        let (ours, theirs) = (self.source.identities(), self.target.identities());
        ours.iter().any(|identity| theirs.contains(identity))
    }

    pub fn side(&mut self, end: End) -> &mut Side {
        match end {
            End::Source => &mut self.source,
            End::Target => &mut self.target,
        }
    }

    /// Whether this key of the target is a set that must not be changed.
    pub fn must_keep(&self, page: &Page) -> bool {
        let lacks = |sets: &HashSet<u64>| !sets.contains(&sets.hasher().hash_one(page.key));
        is_set(&page.key_type) && self.own_sets.as_ref().is_some_and(lacks)
    }

    pub(super) fn own(&mut self, key: &[u8]) {
        if let Some(sets) = &mut self.own_sets {
            sets.insert(sets.hasher().hash_one(key));
        }
    }

    /// A key keeps its kind of hash or set if the target has that kind, and it can hold the deadlines.
    pub fn type_on_target(&self, source_type: &str) -> &'static str {
        let native_would_lose_deadlines =
            self.source.reader.has_native_expiry && !self.target.reader.has_native_expiry;
        match self.target.servers.has_module() {
            true if source_type == XSET => XSET,
            _ if is_set(source_type) => NATIVE_SET,
            true if source_type == XHASH || native_would_lose_deadlines => XHASH,
            _ => NATIVE_HASH,
        }
    }

    /// Those of these keys under which the source has no hash or set.
    pub fn missing_on_source(&mut self, keys: &[Vec<u8>]) -> Result<Vec<Vec<u8>>> {
        let mut pages = self.source.outlines(keys)?;
        pages.retain(|page| !page.is_read);
        Ok(pages.iter().map(|page| page.key.into()).collect())
    }

    /// Each side goes by its own clock, so one that is ahead drops fields early, and those are not
    /// counted as differences.
    fn check_clocks(&mut self) -> Result<()> {
        let start = Instant::now();
        let (source, target) = (self.source.clocks(start)?, self.target.clocks(start)?);
        let leads = (source.iter()).flat_map(|a| target.iter().map(|b| a.lead(*b)));
        let apart = leads.map(i64::unsigned_abs).max().unwrap_or(0);
        if apart > CLOCK_TOLERANCE_MS {
            let message = format!(
                "the clocks of the source and the target are {} apart, so fields expire that much \
                 earlier on one of them: set the clocks and run again",
                duration(apart)
            );
            report::incomplete("clocks", &message)?;
        }
        Ok(())
    }
}

impl Side {
    fn connect(options: &ConnectOptions, needs_sets: bool) -> Result<Self> {
        let mut servers = Servers::connect(options)?;
        let sets = Take::all_if(needs_sets);
        Ok(Self {
            reader: Reader::new(&mut servers, Values::Whole, Take::All, sets)?,
            exchanges: exchanges(&mut servers, FLUSHES_AND_SWAPS)?,
            takeovers: 0,
            servers,
        })
    }

    /// Whether another process or another database has taken the place of one that was read.
    pub(super) fn was_exchanged(&mut self) -> Result<bool> {
        Ok(self.servers.takeovers()? != self.takeovers
            || exchanges(&mut self.servers, FLUSHES_AND_SWAPS)? != self.exchanges)
    }

    fn swaps(&self) -> Vec<String> {
        let marks = self.exchanges.iter().flatten().cloned();
        marks.filter(|mark| mark.starts_with("swapdb")).collect()
    }

    /// What the primaries are known by. One server may have many addresses, but has one replication
    /// id, which its replicas share. A user who may not run INFO has only the addresses to go by.
    fn identities(&mut self) -> Vec<String> {
        let mut identities = Vec::new();
        for node in self.servers.primaries() {
            let info = self.servers.info(node, "replication").unwrap_or_default();
            identities.extend(info.get("master_replid"));
            identities.push(self.servers.address(node).to_string());
        }
        identities
    }

    fn clocks(&mut self, start: Instant) -> Result<Vec<Clock>> {
        let primaries = self.servers.primaries();
        (primaries.map(|node| Clock::read(start, |time| self.servers.ask(node, time)))).collect()
    }

    pub fn outlines<'k>(&mut self, keys: &'k [Vec<u8>]) -> Result<Vec<Page<'k>>> {
        self.reader.outlines(&mut self.servers, keys)
    }
}
