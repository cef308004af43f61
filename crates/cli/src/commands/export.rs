//! `xhash export`.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::fields::{Page, Reader};
use crate::format::{END, HEADER, Record};
use crate::net::{Servers, scan};
use crate::report::Report;
use crate::text::Bytes;
use crate::{Job, ledger};

#[derive(clap::Args)]
pub struct Options {
    /// The keys, as a glob for SCAN
    #[arg(default_value = "*")]
    pattern: OsString,
    /// Write to this file instead of standard output. A new file is readable by its owner alone
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Export native hashes too, with their deadlines. The module need not be loaded
    #[arg(long)]
    include_native: bool,
}

pub fn run(options: &Options, job: &mut Job) -> Result<()> {
    let path = options.output.as_ref().filter(|path| *path != "-");
    if path.is_none() && !job.dry_run {
        job.report.leave_stdout_to_data();
    }
    let mut servers = Servers::connect(&job.connect)?;
    ensure!(
        servers.has_module || options.include_native,
        "the xhash module is not loaded; --include-native exports native hashes"
    );
    let reader = Reader::new(&mut servers, !job.dry_run, options.include_native)?;
    let mut out = BufWriter::new(match path {
        _ if job.dry_run => Box::new(io::sink()) as Box<dyn Write>,
        None => Box::new(io::stdout()),
        Some(path) => {
            let mut file = File::options();
            let file = file.write(true).create(true).truncate(true).mode(0o600);
            Box::new((file.open(path)).with_context(|| format!("cannot write {}", path.display()))?)
        }
    });

    let report = &mut job.report;
    report.counts(&["keys", "fields", "native_hashes_left_out"]);
    writeln!(out, "{HEADER}")?;
    let visit = |servers: &mut Servers, report: &mut Report, mut keys: Vec<Vec<u8>>| {
        keys.retain(|key| !ledger::is_ledger(key));
        reader.read(servers, &keys, |page| {
            if reader.reads(&page.key_type) {
                report.add("keys", page.is_first.into());
                report.add("fields", page.fields.len() as u64);
            } else if page.key_type == "hash" {
                report.count("native_hashes_left_out");
            }
            write_page(&mut out, &page).context("cannot write the export")
        })
    };
    scan(&mut servers, report, options.pattern.as_bytes(), visit)?;
    if report.is_complete() {
        writeln!(out, "{END}")?;
    }
    out.flush().context("cannot write the export")
}

fn write_page(out: &mut impl Write, page: &Page) -> io::Result<()> {
    for field in &page.fields {
        let record = Record {
            key: Bytes::of(page.key),
            field: Bytes::of(&field.name),
            value: Bytes::of(&field.value),
            deadline_ms: field.deadline,
            key_deadline_ms: page.key_deadline,
        };
        serde_json::to_writer(&mut *out, &record)?;
        out.write_all(b"\n")?;
    }
    Ok(())
}
