//! Stores the fields and members of an import, a batch at a time.

use std::collections::btree_map::{BTreeMap, Entry};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::checks::{self, Writes};
use crate::format::{Item, Record};
use crate::job::Job;
use crate::keyspace::key_type::{NATIVE_HASH, NATIVE_SET, XHASH, XSET, item_name};
use crate::keyspace::reader::Field;
use crate::keyspace::walk::{FLUSHES_AND_SWAPS, SWAPPED, exchanges};
use crate::keyspace::writer::{Outcome, Patch, Reply, Writer};
use crate::net::Servers;
use crate::ui::report;
use crate::ui::text::{brief, quoted};

const BATCH_BYTES: usize = 4 << 20;
/// Lines of one key that follow each other go in one patch, until it has this many, or this size.
const PATCH_LINES: usize = 64;
const PATCH_BYTES: usize = 16 << 10;

#[derive(clap::Args)]
pub struct Options {
    /// The export to read, or - for standard input
    #[arg(default_value = "-")]
    pub(super) file: PathBuf,
    /// Overwrite fields and members that exist, instead of keeping them
    #[arg(long)]
    replace: bool,
    /// Make native hashes and sets even though the module is loaded
    #[arg(long)]
    native: bool,
    /// Import even if an existing key's TTL will delete the field before its deadline
    #[arg(long)]
    allow_key_ttl: bool,
}

/// A patch, the numbers of its lines, and their size.
#[derive(Default)]
struct Lines {
    patch: Patch,
    numbers: Vec<u64>,
    bytes: usize,
}

pub struct Importer<'a> {
    options: &'a Options,
    native: bool,
    /// The database of the lines that name none.
    selected_db: u32,
    databases: BTreeMap<u32, Servers>,
    exchanges: Option<Vec<String>>,
    writer: Writer,
    batch: BTreeMap<u32, Vec<Lines>>,
    batch_lines: usize,
    batch_bytes: usize,
}

impl<'a> Importer<'a> {
    pub fn connect(options: &'a Options, job: &Job) -> Result<Self> {
        let mut servers = Servers::connect(&job.connect)?;
        let native = options.native || !servers.has_module();
        ensure!(
            !native || servers.has_native_field_expiry()?,
            "this server's hashes cannot hold deadlines: import into xhashes, with the module \
             loaded, or into Redis 7.4 or Valkey 9.0 and later"
        );
        if native && !options.native {
            report::note("the xhash module is not loaded, so the keys become native hashes")?;
        }
        checks::before_writing(job, &mut servers, Writes::xhashes_if(!native))?;
        let selected_db = servers.db();
        Ok(Self {
            options,
            native,
            selected_db,
            exchanges: exchanges(&mut servers, FLUSHES_AND_SWAPS)?,
            databases: [(selected_db, servers)].into(),
            writer: Writer::new(job.dry_run, native),
            batch: BTreeMap::new(),
            batch_lines: 0,
            batch_bytes: 0,
        })
    }

    pub fn push(&mut self, job: &Job, line: u64, record: Record, bytes: usize) -> Result<()> {
        let db = record.db.unwrap_or(self.selected_db);
        // Database 0 is what a connection has when the user selects none.
        if ![0, db].contains(&self.selected_db) {
            self.flush(job)?;
            bail!(
                "line {line} belongs in database {db}, not {}: import a file of several databases without selecting one",
                self.selected_db
            );
        }
        let (name, value, types) = match record.item {
            Item::Field { field, value } => (field, value.0.into(), [XHASH, NATIVE_HASH]),
            Item::Member { member } => (member, Vec::new(), [XSET, NATIVE_SET]),
        };
        let patch = Patch {
            key: record.key.0.into(),
            wanted_type: types[usize::from(self.native)],
            key_expiry: record.key_deadline_ms,
            if_absent: !self.options.replace,
            allow_key_ttl: self.options.allow_key_ttl,
            ..Patch::default()
        };
        let batch = self.batch.entry(db).or_default();
        if !batch.last().is_some_and(|last| last.takes(&patch, bytes)) {
            batch.push(Lines {
                patch,
                ..Lines::default()
            });
        }
        let last = batch.last_mut().expect("it is not empty");
        let (name, deadline) = (name.0.into(), record.deadline_ms);
        last.patch.write.push(Field {
            name,
            value,
            deadline,
        });
        last.numbers.push(line);
        last.bytes += bytes;

        self.batch_lines += 1;
        self.batch_bytes += bytes;
        let most_lines = self.databases[&self.selected_db].pace.batch_size();
        if self.batch_lines >= most_lines || self.batch_bytes >= BATCH_BYTES {
            self.flush(job)?;
        }
        Ok(())
    }

    pub fn finish(mut self, job: &Job) -> Result<()> {
        self.flush(job)?;
        for servers in self.databases.values_mut() {
            let mut losses = 0;
            while let Err(error) = checks::wait_for_replicas(job, servers) {
                servers.recover(&error, &mut losses)?;
            }
            checks::after_writing(servers)?;
            if report::is_complete() && exchanges(servers, FLUSHES_AND_SWAPS)? != self.exchanges {
                report::incomplete("swapped", SWAPPED)?;
            }
        }
        Ok(())
    }

    pub fn flush(&mut self, job: &Job) -> Result<()> {
        (self.batch_lines, self.batch_bytes) = (0, 0);
        for (db, batch) in std::mem::take(&mut self.batch) {
            let connect = || Servers::connect(&job.connect.in_database(db));
            let place = || format!("line {}: database {db}", batch[0].numbers[0]);
            let servers = match self.databases.entry(db) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(connect().with_context(place)?),
            };
            let lines = batch.iter().map(|lines| lines.numbers.len());
            servers.pace.admit(lines.sum())?;
            let patches: Vec<_> = batch.iter().map(|lines| &lines.patch).collect();
            // The first patch that is not known to be stored.
            let mut first = 0;
            let visit = |index: usize, reply: Reply| {
                first += usize::from(first == index && reply.is_ok());
                batch[index].count(reply)
            };
            (self.writer.apply(servers, &patches, visit)).map_err(|error| {
                let line = batch[first.min(batch.len() - 1)].numbers[0];
                anyhow!("line {line}: {}", brief(&format!("{error:#}")))
            })?;
        }
        Ok(())
    }
}

impl Lines {
    fn takes(&self, next: &Patch, bytes: usize) -> bool {
        let own = &self.patch;
        (&own.key, own.wanted_type, own.key_expiry)
            == (&next.key, next.wanted_type, next.key_expiry)
            && self.numbers.len() < PATCH_LINES
            && self.bytes + bytes <= PATCH_BYTES
    }

    fn count(&self, reply: Reply) -> Result<()> {
        let failed = |error| report::fail(self.numbers.len() as u64, error);
        let (key_type, outcomes) = reply.map_err(failed).unwrap_or_default();
        let key = || brief(&quoted(&self.patch.key));
        for (&line, outcome) in self.numbers.iter().zip(outcomes) {
            let why_skipped = match outcome {
                Outcome::Imported | Outcome::Present | Outcome::Expired => {
                    report::count(outcome.into());
                    continue;
                }
                Outcome::KeyTtl => format!(
                    "the TTL of {} would cut the {} short (see --allow-key-ttl)",
                    key(),
                    item_name(self.patch.wanted_type)
                ),
                Outcome::HasDeadlines | Outcome::DeadlineTooFar => format!(
                    "the native key {} cannot hold the deadline: import it with the module loaded, \
                     and without --native",
                    key()
                ),
                Outcome::WrongType => format!("{} has the type {key_type}", key()),
            };
            report::skip_line(line, outcome.into(), &why_skipped)?;
        }
        Ok(())
    }
}
