//! Copies the keys that change, and says how far the target is.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

use super::copier::Copier;
use crate::mirror::Pair;
use crate::ui::interrupt;
use crate::ui::report;

/// How long to wait before asking for changes again, when there were none.
const IDLE_PAUSE: Duration = Duration::from_millis(25);
/// How often to check the nodes and to say how far the target is.
const STATUS_INTERVAL: Duration = Duration::from_secs(1);

pub fn until_interrupted(copier: &mut Copier, pair: &mut Pair) -> Result<()> {
    copier.has_caught_up = true;
    let mut next_status = Instant::now();
    // Since the last status, and in the interval before it.
    let (mut changes, mut earlier_changes) = (0, 1);
    loop {
        let (is_last, start) = (interrupt::requested(), Instant::now());
        let copied = copier.copy_changes(pair)?;
        changes += copied;
        if is_last || start >= next_status {
            pair.check_whole()?;
            if is_last || changes > 0 || earlier_changes > 0 {
                announce(changes, start.elapsed())?;
            }
            (changes, earlier_changes) = (0, changes);
            next_status = Instant::now() + STATUS_INTERVAL;
        }
        if is_last {
            return Ok(());
        }
        if copied == 0 {
            interrupt::sleep(IDLE_PAUSE);
        }
    }
}

/// Says that the target has every write that the source acknowledged more than `lag` ago.
fn announce(changes: usize, lag: Duration) -> Result<()> {
    let (lag, skipped) = (lag.as_millis() as u64, report::total("skipped"));
    let mut text = match changes {
        0 => "caught up: the source is quiet".into(),
        _ => format!("caught up to {lag} ms ago: changed keys {changes}"),
    };
    if skipped > 0 {
        text += &format!(", but skipped {skipped}");
    } else if !report::is_complete() {
        text += ", but not all is copied: see above";
    }
    let event =
        json!({"event": "caught_up", "changed_keys": changes, "lag_ms": lag, "skipped": skipped});
    report::result(&text, event)
}
