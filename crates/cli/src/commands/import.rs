//! `xhash import`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::Job;
use crate::format::{self, Line, Record};
use crate::net::{Servers, script};
use crate::report::Report;
use crate::text::quoted;

script!(IMPORT = "keys", "import");

/// Holds the largest value that a server takes by default, 512 MiB, in base64.
const LONGEST_LINE: u64 = 1 << 30;
const BATCH_LINES: usize = 1000;
const BATCH_BYTES: usize = 4 << 20;
/// With this many bad lines before the first good one, the file is not an export.
const BAD_LINES_AT_START: u64 = 100;

#[derive(clap::Args)]
pub struct Options {
    /// The export to read, or - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Overwrite fields that exist, instead of keeping them
    #[arg(long)]
    replace: bool,
    /// Make native hashes even though the module is loaded
    #[arg(long)]
    native: bool,
    /// Import even where the TTL of a key that exists will end the field early
    #[arg(long)]
    allow_key_ttl: bool,
}

pub fn run(options: &Options, job: &mut Job) -> Result<()> {
    let cannot_read = || format!("cannot read {}", options.file.display());
    let (input, size): (Box<dyn Read>, _) = if options.file.as_os_str() == "-" {
        (Box::new(io::stdin()), 0)
    } else {
        let file = File::open(&options.file).with_context(cannot_read)?;
        let size = file.metadata()?.len();
        (Box::new(file), size)
    };
    let mut decoder = DecodeReaderBytesBuilder::new();
    let mut input = BufReader::new(decoder.utf8_passthru(true).strip_bom(true).build(input));

    let mut importer = Importer::connect(options, job)?;
    let report = &mut job.report;
    report.counts(&["imported", "present", "expired", "skipped", "failed"]);
    report.start_progress(size, "{bytes}");

    let mut line = Vec::new();
    let mut awaiting_end = false;
    let mut last_good_line = 0;
    let mut bad_lines_at_start = Some(0);
    for number in 1.. {
        line.clear();
        let length = (input
            .by_ref()
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut line))
        .with_context(cannot_read)?;
        if length == 0 {
            break;
        }
        report.advance(length as u64);
        let parsed = match length as u64 {
            LONGEST_LINE => Line::Unsupported("a line must be shorter than 1 GiB".into()),
            _ => format::parse(&line),
        };
        match parsed {
            Line::Blank => continue,
            Line::Bad(_) if bad_lines_at_start == Some(0) && format::opens_document(&line) => {
                bail!(
                    "line {number}: this is a JSON array or indented JSON, and import reads JSON Lines, \
                 one object on each line: convert an array with `jq -c '.[]'`"
                )
            }
            Line::Bad(why) => {
                report.skip_line(number, "bad_line", &why)?;
                bad_lines_at_start = bad_lines_at_start.map(|count| count + 1);
                ensure!(
                    bad_lines_at_start != Some(BAD_LINES_AT_START),
                    "this is not an export: none of its first {number} lines can be read"
                );
                continue;
            }
            Line::Unsupported(why) => {
                importer.flush(report)?;
                bail!("line {number}: {why}");
            }
            Line::Header if awaiting_end => cut_short(report, last_good_line)?,
            Line::Header => awaiting_end = true,
            Line::End => awaiting_end = false,
            Line::Record(record) => importer.push(report, number, record, length)?,
        }
        bad_lines_at_start = None;
        last_good_line = number;
    }
    importer.flush(report)?;
    if awaiting_end {
        cut_short(report, last_good_line)?;
    }
    // An export that could not connect leaves nothing in its pipe, not even a header.
    ensure!(bad_lines_at_start != Some(0), "the input is empty");
    Ok(())
}

fn cut_short(report: &mut Report, line: u64) -> io::Result<()> {
    let message = format!("the export stops after line {line} without its end line");
    report.incomplete("cut_short", &message)
}

struct Importer {
    servers: Servers,
    native: bool,
    replace: bool,
    allow_key_ttl: bool,
    dry_run: bool,
    batch: Vec<(u64, Record<'static>)>,
    batch_bytes: usize,
}

impl Importer {
    fn connect(options: &Options, job: &Job) -> Result<Self> {
        let mut servers = Servers::connect(&job.connect)?;
        let native = options.native || !servers.has_module;
        if native {
            ensure!(
                servers.has_native_field_expiry()?,
                "this server's hashes cannot hold deadlines: import into xhashes, with the module \
                 loaded, or into Redis 7.4 or Valkey 9.0 and later"
            );
        }
        if native && !options.native {
            (job.report)
                .note("the xhash module is not loaded, so the keys become native hashes")?;
        }
        Ok(Self {
            servers,
            native,
            replace: options.replace,
            allow_key_ttl: options.allow_key_ttl,
            dry_run: job.dry_run,
            batch: Vec::new(),
            batch_bytes: 0,
        })
    }

    fn push(
        &mut self,
        report: &mut Report,
        line: u64,
        record: Record<'static>,
        bytes: usize,
    ) -> Result<()> {
        self.batch.push((line, record));
        self.batch_bytes += bytes;
        if self.batch.len() >= BATCH_LINES || self.batch_bytes >= BATCH_BYTES {
            self.flush(report)?;
        }
        Ok(())
    }

    fn flush(&mut self, report: &mut Report) -> Result<()> {
        let deadline = |ms: Option<u64>| ms.map_or(-1, u64::cast_signed);
        let requests: Vec<_> = (self.batch.iter())
            .map(|(_, record)| {
                (IMPORT.on(&[&record.key.0]))
                    .arg(&record.field.0[..])
                    .arg(&record.value.0[..])
                    .arg(deadline(record.deadline_ms))
                    .arg(deadline(record.key_deadline_ms))
                    .arg(if self.native { "H" } else { "XH" })
                    .arg(self.replace)
                    .arg(self.dry_run)
                    .arg(self.allow_key_ttl)
            })
            .collect();
        let outcomes = self.servers.run_each::<String>(&requests);
        self.batch_bytes = 0;
        for ((line, record), outcome) in self.batch.drain(..).zip(outcomes) {
            let Some(outcome) = report.accept(outcome.with_context(|| format!("line {line}")))
            else {
                continue;
            };
            match outcome.as_str() {
                "imported" | "present" | "expired" => report.count(&outcome),
                "key_ttl" => {
                    let message = format!(
                        "the TTL of {} would cut the field short (see --allow-key-ttl)",
                        quoted(&record.key.0)
                    );
                    report.skip_line(line, &outcome, &message)?;
                }
                key_type => {
                    let message = format!("{} has the type {key_type}", quoted(&record.key.0));
                    report.skip_line(line, "wrong_type", &message)?;
                }
            }
        }
        report.stop_if_failed()
    }
}
