//! Stores the fields of an import, a batch at a time.

use anyhow::{Context, Result, ensure};

use super::Options;
use crate::format::Record;
use crate::job::Job;
use crate::net::{Request, Servers};
use crate::outcome::outcomes;
use crate::report::Report;
use crate::script::Script;
use crate::text::quoted;

static IMPORT: Script = Script::new(include_str!("../../lua/import_field.lua"));

const BATCH_LINES: usize = 1000;
const BATCH_BYTES: usize = 4 << 20;

outcomes! {
    enum Outcome {
        Imported = "imported",
        Present = "present",
        Expired = "expired",
        KeyTtl = "key_ttl",
        WrongType = "wrong_type",
    }
}

pub struct Importer {
    servers: Servers,
    native: bool,
    replace: bool,
    allow_key_ttl: bool,
    dry_run: bool,
    batch: Vec<(u64, Record<'static>)>,
    batch_bytes: usize,
}

impl Importer {
    pub fn connect(options: &Options, job: &Job) -> Result<Self> {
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

    pub fn push(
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

    pub fn flush(&mut self, report: &mut Report) -> Result<()> {
        let or_never = |ms: Option<u64>| ms.map_or(-1, u64::cast_signed);
        let requests: Vec<_> = (self.batch.iter())
            .map(|(_, record)| {
                Request::script(&IMPORT)
                    .key("key", &record.key.0)
                    .arg("field", &record.field.0[..])
                    .arg("value", &record.value.0[..])
                    .arg("deadline", or_never(record.deadline_ms))
                    .arg("key_expiry", or_never(record.key_deadline_ms))
                    .arg("native", self.native)
                    .arg("replace", self.replace)
                    .arg("dry_run", self.dry_run)
                    .arg("allow_key_ttl", self.allow_key_ttl)
            })
            .collect();
        let replies = self.servers.run_each::<(Outcome, String)>(&requests);
        self.batch_bytes = 0;
        for ((line, record), reply) in self.batch.drain(..).zip(replies) {
            let reply = reply.with_context(|| format!("line {line}"));
            let Some((outcome, key_type)) = report.accept(reply) else {
                continue;
            };
            let key = || quoted(&record.key.0);
            let why_skipped = match outcome {
                Outcome::Imported | Outcome::Present | Outcome::Expired => {
                    report.count(outcome.into());
                    continue;
                }
                Outcome::KeyTtl => format!(
                    "the TTL of {} would cut the field short (see --allow-key-ttl)",
                    key()
                ),
                Outcome::WrongType => format!("{} has the type {key_type}", key()),
            };
            report.skip_line(line, outcome.into(), &why_skipped)?;
        }
        report.stop_if_failed()
    }
}
