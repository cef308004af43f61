//! `xhash import`: reads an export line by line, and hands its fields to the [`Importer`].

mod importer;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::AsFd;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::format::{self, Line};
use crate::job::Job;
use crate::ui::interrupt;
use crate::ui::report;
use importer::Importer;
pub use importer::Options;

/// Long enough for the base64 of the largest value that a server accepts by default, 512 MiB.
const LONGEST_LINE: u64 = 1 << 30;
/// With this many bad lines before the first good one, the file is not an export.
const BAD_LINES_AT_START: u64 = 100;

pub fn run(options: &Options, job: &Job) -> Result<()> {
    let cannot_read = || format!("cannot read {}", options.file.display());
    let file = match options.file.as_os_str() == "-" {
        true => io::stdin().as_fd().try_clone_to_owned()?.into(),
        false => File::open(&options.file).with_context(cannot_read)?,
    };
    let (size, input) = (file.metadata()?.len(), interrupt::Input(file));
    let mut decoder = DecodeReaderBytesBuilder::new();
    let mut input = BufReader::new(decoder.utf8_passthru(true).strip_bom(true).build(input));

    let mut importer = Importer::connect(options, job)?;
    report::counts(&["imported", "present", "expired", "skipped", "failed"]);
    report::start_progress(size, "{bytes}");

    let mut line = Vec::new();
    let mut awaiting_end = false;
    let mut last_good_line = 0;
    let mut bad_lines_at_start = Some(0);
    for number in 1.. {
        line.clear();
        let length = (&mut input).take(LONGEST_LINE).read_until(b'\n', &mut line);
        interrupt::check()?;
        let length = length.with_context(cannot_read)?;
        if length == 0 {
            break;
        }
        report::advance(length as u64);
        let parsed = match length as u64 {
            LONGEST_LINE => Line::Unsupported("a line must be shorter than 1 GiB".into()),
            _ => format::parse(&line),
        };
        match parsed {
            Line::Blank => continue,
            Line::Bad(why) => {
                if let (Some(0), Some(other)) = (bad_lines_at_start, format::other_format(&line)) {
                    bail!("line {number}: this is {other}");
                }
                report::skip_line(number, "bad_line", &why)?;
                bad_lines_at_start = bad_lines_at_start.map(|count| count + 1);
                ensure!(
                    bad_lines_at_start != Some(BAD_LINES_AT_START),
                    "this is not an export: none of its first {number} lines can be read"
                );
                continue;
            }
            Line::Unsupported(why) => {
                importer.flush(job)?;
                bail!("line {number}: {why}");
            }
            Line::Header if awaiting_end => cut_short(last_good_line)?,
            Line::Header => awaiting_end = true,
            Line::End => awaiting_end = false,
            Line::Record(record) => importer.push(job, number, record, length)?,
        }
        bad_lines_at_start = None;
        last_good_line = number;
    }
    importer.finish(job)?;
    if awaiting_end {
        cut_short(last_good_line)?;
    }
    // This catches a pipe from an export that could not connect, which writes not even a header.
    ensure!(bad_lines_at_start != Some(0), "the input is empty");
    Ok(())
}

fn cut_short(line: u64) -> Result<()> {
    let message = format!("the export stops after line {line} without its end line");
    report::incomplete("cut_short", &message)
}
