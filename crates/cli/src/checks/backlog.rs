//! Primaries that are falling behind in reclaiming expired fields.

use std::time::Duration;

use anyhow::Result;
use redis::cmd;

use super::node::Node;
use crate::net::Info;
use crate::ui::text::duration;

/// How long a backlog is watched. A lag shorter than this is no finding.
const WATCH: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
struct Backlog {
    due_keys: u64,
    waiting_keys: u64,
    lag_ms: u64,
    reclaimed: u64,
}

pub fn check(nodes: &mut [Node]) {
    let mut behind = Vec::new();
    for node in nodes {
        // A node that will not give INFO has a warning already.
        if node.is_replica() || !node.hello.has_module() || node.history().is_none() {
            continue;
        }
        if let Some(first) = node.checking("its backlog", read)
            && first.due_keys + first.waiting_keys > 0
        {
            behind.push((node, first));
        }
    }
    if !behind.is_empty() {
        std::thread::sleep(WATCH);
    }
    for (node, first) in behind {
        if let Some(second) = node.checking("its backlog", read)
            && u128::from(second.lag_ms) >= WATCH.as_millis()
        {
            judge(node, first, second);
        }
    }
}

fn judge(node: &mut Node, first: Backlog, second: Backlog) {
    let lag = duration(second.lag_ms);
    if first.waiting_keys > 0 && second.waiting_keys >= first.waiting_keys {
        let keys = second.waiting_keys;
        let problem = format!(
            "{keys} keys have expired fields that cannot be reclaimed, and the lag is {lag}"
        );
        let way_on = "Mend their expiry stream, or finish moving their slot";
        node.find("backlog", &problem, way_on);
    }
    if is_growing(first, second) {
        let way_on = match node.setting("active-expire").as_deref() {
            Some(b"no") => "Run XHCONFIG SET active-expire yes",
            _ => "Raise active-expire-share, and see that writes are not paused",
        };
        let keys = second.due_keys;
        let problem = format!(
            "its backlog is growing: {keys} keys have expired fields, and the lag is {lag}"
        );
        node.find("backlog", &problem, way_on);
    }
}

/// After a mass expiry the lag rises even while the timer gains ground, so the lag alone is no sign.
fn is_growing(first: Backlog, second: Backlog) -> bool {
    let is_stalled = second.due_keys > 0 && second.reclaimed == first.reclaimed;
    let is_outrun = second.due_keys > first.due_keys && second.lag_ms > first.lag_ms;
    // Waiting keys count towards the lag, and then a passing handful of due keys means nothing.
    is_stalled || (is_outrun && second.due_keys > second.waiting_keys)
}

fn read(node: &mut Node) -> Result<Backlog> {
    let info: Info = node.ask(cmd("INFO").arg("xhash"))?;
    Ok(Backlog {
        due_keys: info.count("xhash_expire_backlog_keys"),
        waiting_keys: info.count("xhash_expire_waiting_keys"),
        lag_ms: info.count("xhash_expire_lag_ms"),
        reclaimed: info.count("xhash_expired_by_timer"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backlog_that_the_timer_is_working_off_is_not_growing() {
        let backlog = |due_keys, lag_ms, reclaimed| Backlog {
            due_keys,
            waiting_keys: 0,
            lag_ms,
            reclaimed,
        };
        let first = backlog(1000, 2000, 0);
        assert!(!is_growing(first, backlog(500, 3000, 500)));
        assert!(!is_growing(first, backlog(1000, 3000, 500)));
        assert!(is_growing(first, backlog(1500, 2500, 500)));
        assert!(is_growing(first, backlog(1000, 3000, 0)));
    }
}
