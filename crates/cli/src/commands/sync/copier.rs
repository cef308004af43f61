//! Makes some keys of the target equal to the source's.

use anyhow::Result;

use super::watch::Watch;
use crate::keyspace::key_type::{is_set, item_name};
use crate::keyspace::writer::{Outcome, Writer};
use crate::mirror::{Difference, End, KeyState, Pair};
use crate::net::is_refusal;
use crate::ui::interrupt;
use crate::ui::report;

/// How often a key is compared, if its type on the target keeps changing before the write.
const ATTEMPTS: usize = 4;
/// One pass meets a key again only soon after the first time, so it need not remember more sets.
const MOST_SETS_REMEMBERED: usize = 100_000;

pub struct Copier {
    writer: Writer,
    watch: Option<Watch>,
    pub has_caught_up: bool,
}

impl Copier {
    pub fn new(pair: &Pair, dry_run: bool, follow: bool) -> Result<Self> {
        let watch = follow.then(|| Watch::open(&pair.source.servers, pair.options.glob()));
        Ok(Self {
            writer: Writer::new(dry_run, pair.target.reader.has_native_expiry),
            watch: watch.transpose()?,
            has_caught_up: false,
        })
    }

    /// Copies every change that was acknowledged before this call. Returns the number of keys.
    pub fn copy_changes(&mut self, pair: &mut Pair) -> Result<usize> {
        let Some(watch) = &mut self.watch else {
            (pair.own_sets.iter_mut())
                .filter(|sets| sets.len() > MOST_SETS_REMEMBERED)
                .for_each(|sets| sets.clear());
            return Ok(0);
        };
        let keys = watch.take_changed()?;
        for batch in keys.chunks(pair.source.servers.pace.batch_size()) {
            // After Ctrl-C the last changes are copied without delay.
            let _ = pair.source.servers.pace.admit(batch.len());
            pair.resuming(|pair| self.copy(pair, End::Source, batch, false))?;
        }
        Ok(keys.len())
    }

    /// The last three arguments are those of [`Pair::compare`].
    pub fn copy(
        &mut self,
        pair: &mut Pair,
        end: End,
        keys: &[Vec<u8>],
        counts: bool,
    ) -> Result<()> {
        let mut keys = keys.to_vec();
        for attempt in 0..ATTEMPTS {
            let (mut changed, counts) = (Vec::new(), counts && attempt == 0);
            pair.compare(end, &keys, counts, &mut |pair, found| {
                self.apply(pair, found, &mut changed)
            })?;
            changed.dedup();
            keys = changed;
        }
        let why = "it keeps changing on the target";
        (keys.iter()).try_for_each(|key| report::skip_key(key, "changing", why))
    }

    /// Adds to `changed` the keys that have expired or got another type since they were compared.
    fn apply(
        &mut self,
        pair: &mut Pair,
        mut found: Vec<Difference>,
        changed: &mut Vec<Vec<u8>>,
    ) -> Result<()> {
        if !self.has_caught_up {
            interrupt::check()?;
        }
        self.watch.as_mut().map(Watch::poll).transpose()?;
        for kept in found.extract_if(.., |it| it.state.is_kept()) {
            let (key, found) = (&kept.patch.key, &kept.patch.compared_type);
            let why = format!("it has the type {found} on the target");
            match kept.state {
                KeyState::Conflict => report::skip_key(key, "conflict", CONFLICT)?,
                _ => report::skip_key(key, "wrong_type", &why)?,
            }
        }
        // What was read from a side that has just been emptied or swapped must not destroy anything.
        if found.iter().any(|it| it.state != KeyState::Missing) {
            pair.check_unchanged()?;
        }
        found.sort_by_key(|it| !it.patch.write.is_empty());
        let patches: Vec<_> = found.iter().map(|it| &it.patch).collect();
        let (target, sets_are_optional) = (&mut pair.target.servers, !pair.options.sets);
        (self.writer).apply(target, &patches, |index, reply| {
            let patch = patches[index];
            match reply {
                Ok((now, _)) if now != patch.compared_type => changed.push(patch.key.clone()),
                Ok((_, outcomes)) => count(&found[index], &outcomes)?,
                Err(error)
                    if sets_are_optional && is_set(patch.wanted_type) && is_refusal(&error) =>
                {
                    report::skip_key(&patch.key, "refused", &format!("{error:#}"))?;
                }
                Err(error) => report::fail(1, error),
            }
            Ok(())
        })
    }
}

const CONFLICT: &str =
    "the target has a set of its own there, which only --sets --replace overwrites or deletes";

fn count(found: &Difference, outcomes: &[Outcome]) -> Result<()> {
    let (patch, item) = (&found.patch, item_name(found.patch.wanted_type));
    let left_out = Vec::from_iter(outcomes.iter().filter(|&&it| it != Outcome::Imported));
    let written = outcomes.len() - left_out.len();
    report::add(&format!("{item}s_written"), written as u64);
    report::add(&format!("{item}s_deleted"), patch.delete.len() as u64);
    report::add("keys_deleted", (found.state == KeyState::Extra).into());
    if let Some(&&outcome) = left_out.first() {
        let (count, key_type) = (left_out.len(), patch.wanted_type);
        let why =
            format!("the target's {key_type} cannot hold the deadlines of {count} of its {item}s");
        report::skip_key(&patch.key, outcome.into(), &why)?;
    }
    Ok(())
}
