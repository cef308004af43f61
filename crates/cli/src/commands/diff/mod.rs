//! `xhash diff`: lists how the hashes and sets of another deployment differ from this one's.

mod listing;

use anyhow::Result;

use crate::job::Job;
use crate::mirror::{End, KeyState, Pair};
use crate::ui::interrupt;
use crate::ui::report;

pub use crate::mirror::Options;

pub fn run(options: &Options, job: &Job) -> Result<()> {
    report::counts(&["differences", "keys", "sets_left_out", "not_hashes"]);
    Pair::connect(options, job)?.repeat(|pair| {
        for end in [End::Source, End::Target] {
            pair.walk(end, |pair, keys| {
                let mut last_key = None;
                pair.compare(end, keys, true, &mut |_, mut found| {
                    interrupt::check()?;
                    // The second walk lists what only the target has.
                    found.retain(|it| end == End::Target || it.state != KeyState::Extra);
                    (found.iter()).try_for_each(|it| listing::print(it, &mut last_key))
                })?;
                Ok(true)
            })?;
        }
        pair.check_whole()
    })
}
