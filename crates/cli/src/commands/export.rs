//! `xhash export`: writes fields, members and their deadlines as JSON Lines.

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::format::{END, HEADER, Item, Record};
use crate::job::Job;
use crate::keyspace::key_type::{NATIVE_HASH, NATIVE_SET, XSET, is_hash_or_set, is_ledger, is_set};
use crate::keyspace::reader::{LAST_EXACT, Page, Reader, Take, Values};
use crate::keyspace::{databases, walk::scan};
use crate::net::{Servers, without_passwords};
use crate::ui::json_bytes::Bytes;
use crate::ui::output_file::{self, is_stdout};
use crate::ui::report;
use crate::ui::text::quoted;

const CANNOT_WRITE: &str = "cannot write the export";

#[derive(clap::Args)]
pub struct Options {
    /// The keys, as a glob for SCAN
    #[arg(default_value = "*")]
    pattern: OsString,
    /// Write to this file instead of standard output. It is replaced only when the export ends, and only its owner can read it
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Export all native hashes and sets, not only those that drop-in covers. The module need not be loaded
    #[arg(long)]
    include_native: bool,
    /// Sets are exported anyway. With this, one that the user may not read is an error
    #[arg(long)]
    sets: bool,
    /// Export every database, not only the selected one. Import puts each key back in its own
    #[arg(long)]
    all_databases: bool,
}

pub fn run(options: &Options, job: &Job) -> Result<()> {
    let path = options.output.as_ref().filter(|path| !is_stdout(path));
    if path.is_none() && !job.dry_run {
        report::leave_stdout_to_data();
    }
    let mut servers = Servers::connect(&job.connect)?;
    ensure!(
        servers.has_module() || options.include_native,
        "the xhash module is not loaded; --include-native exports native hashes"
    );
    let values = [Values::Whole, Values::None][usize::from(job.dry_run)];
    let [natives, sets] = [options.include_native, options.sets].map(Take::all_if);
    let reader = Reader::new(&mut servers, values, natives, sets)?;
    let (file, names) = match path {
        _ if job.dry_run => output_file::create("/dev/null".as_ref())?,
        Some(path) => (output_file::create(path))
            .with_context(|| format!("cannot write {}", path.display()))?,
        None => (output_file::stdout()?, None),
    };
    let mut out = BufWriter::new(&file);

    report::counts(&["keys", "fields", "members"]);
    report::counts(&[
        "native_hashes_left_out",
        "native_sets_left_out",
        "sets_left_out",
    ]);
    let pattern = options.pattern.as_bytes();
    writeln!(out, "{HEADER}")?;
    let mut export = |servers: &mut Servers, db| {
        scan(servers, pattern, |servers, mut keys| {
            keys.retain(|key| !is_ledger(key));
            reader.read(servers, &keys, |_, page| {
                report_page(&page)?;
                reader.check_members(&page)?;
                write_page(&mut out, db, &page).context(CANNOT_WRITE)
            })
        })
    };
    if options.all_databases {
        for db in servers.databases_with_keys()? {
            let mut servers = Servers::connect(&job.connect.in_database(db))?;
            export(&mut servers, Some(db))?;
        }
    } else {
        let way_on = "give --all-databases, or -n for only one";
        let (from, is_wanted) = (&job.connect, is_hash_or_set);
        databases::check_others(&mut servers, from, pattern, is_wanted, None, way_on)?;
        export(&mut servers, None)?;
    }
    // The file is whole for the keys that it holds, even if others were left out.
    if !report::has_gaps() {
        writeln!(out, "{END}")?;
    }
    out.flush().context(CANNOT_WRITE)?;
    if let Some((temporary, target)) = names {
        file.sync_all().context(CANNOT_WRITE)?;
        temporary.persist(target).context(CANNOT_WRITE)?;
    }

    // `import` takes a file as its argument, so it is easy to give one here by mistake.
    let is_one_name = !pattern.iter().any(|byte| b"*?[".contains(byte));
    let found_nothing = report::total("keys") == 0 && report::is_complete();
    if is_one_name && found_nothing && options.output.is_none() {
        let name = without_passwords(&quoted(pattern));
        let message = format!("no hash is named {name}; to write a file, give -o {name}");
        report::incomplete("no_match", &message)?;
    }
    Ok(())
}

fn report_page(page: &Page) -> Result<()> {
    let native = "this native key is left out: give --include-native, or a narrower pattern";
    let unreadable = "this set is left out, since the user may not scan it";
    if !page.is_read {
        let (count, why) = match &page.key_type[..] {
            NATIVE_HASH => ("native_hashes_left_out", native),
            NATIVE_SET => ("native_sets_left_out", native),
            XSET => ("sets_left_out", unreadable),
            _ => return Ok(()),
        };
        report::count(count);
        return report::leave_out(page.key, "left_out", why);
    }
    page.count();
    if page.is_first && page.key_expiry == Some(LAST_EXACT) {
        let key = quoted(page.key);
        let message =
            format!("the TTL of {key} is cut to {LAST_EXACT}, the latest that a file holds");
        report::warn("key_ttl_too_far", &message)?;
    }
    Ok(())
}

fn write_page(out: &mut impl Write, db: Option<u32>, page: &Page) -> io::Result<()> {
    for field in &page.fields {
        let name = Bytes::of(&field.name);
        let record = Record {
            db,
            key: Bytes::of(page.key),
            item: match is_set(&page.key_type) {
                true => Item::Member { member: name },
                false => Item::Field {
                    field: name,
                    value: Bytes::of(&field.value),
                },
            },
            deadline_ms: field.deadline,
            key_deadline_ms: page.key_expiry,
        };
        serde_json::to_writer(&mut *out, &record)?;
        out.write_all(b"\n")?;
    }
    Ok(())
}
