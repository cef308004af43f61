//! `xhash sync`: makes the hashes and sets of another deployment equal to this one's.
//!
//! Nothing is replayed. A key that may differ is read on both sides, and what differs is written.
//! So every step can be repeated, and the answer to any doubt is to compare all keys again.

mod copier;
mod follow;
mod guard;
mod watch;

use anyhow::{Result, ensure};

use crate::checks::{self, Writes};
use crate::job::Job;
use crate::mirror::{self, End, Pair};
use crate::ui::report;
use crate::ui::usage::usage;
use copier::Copier;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    pair: mirror::Options,
    /// Keep copying changes. Ctrl-C copies the last ones and ends the run
    #[arg(long)]
    follow: bool,
    /// Accept a target that has matching hashes, or with --sets, sets: overwrite them, and delete those that the source lacks
    #[arg(long)]
    replace: bool,
}

pub fn run(options: &Options, job: &Job) -> Result<()> {
    ensure!(
        !(options.follow && job.dry_run),
        usage("--follow does not go with --dry-run")
    );
    report::counts(&[
        "keys",
        "fields_written",
        "fields_deleted",
        "members_written",
        "members_deleted",
        "keys_deleted",
        "sets_left_out",
        "not_hashes",
        "skipped",
        "failed",
    ]);
    let mut pair = Pair::connect(&options.pair, job)?;
    pair.own_sets = (!options.pair.sets).then(Default::default);
    pair.repeat(|pair| {
        let writes = Writes::xhashes_if(pair.target.servers.has_module());
        checks::before_writing(job, &mut pair.target.servers, writes)?;
        // Its watch comes first, so that it covers all that is read.
        let mut copier = Copier::new(pair, job.dry_run, options.follow)?;
        let source_is_suspect = pair.target_is_ours || pair.source_was_exchanged;
        if !options.replace && !pair.target_is_ours {
            guard::refuse_used_target(pair)?;
            pair.target_is_ours = true;
        }
        guard::refuse_empty_source(pair)?;
        if source_is_suspect {
            guard::refuse_emptied_node(pair)?;
        }
        // Deleting goes first, since it frees memory for the rest. Changes do not wait for the end.
        for end in [End::Target, End::Source] {
            pair.walk(end, |pair, keys| {
                copier.copy_changes(pair)?;
                copier.copy(pair, end, keys, true).map(|()| true)
            })?;
        }
        pair.check_whole()?;
        pair.target_is_ours = true;
        if options.follow {
            follow::until_interrupted(&mut copier, pair)?;
        }
        pair.resuming(|pair| checks::wait_for_replicas(job, &mut pair.target.servers))?;
        pair.check_unchanged()
    })
}
