//! Walking the keys of all primaries.

use anyhow::Result;
use redis::cmd;

use crate::net::Servers;
use crate::report::Report;

/// The COUNT of each SCAN, and so roughly the number of requests that a node gets at once.
const BATCH: u64 = 1000;

/// Hands the keys that match `glob` to `visit`, a batch at a time.
/// As with SCAN, a key may come again in a later batch.
pub fn scan(
    servers: &mut Servers,
    report: &mut Report,
    glob: &[u8],
    mut visit: impl FnMut(&mut Servers, &mut Report, Vec<Vec<u8>>) -> Result<()>,
) -> Result<()> {
    let mut cursors = Vec::new();
    let mut total = 0;
    for node in servers.primaries() {
        total += servers.ask::<u64>(node, &cmd("DBSIZE"))?;
        cursors.push((node, 0u64));
    }
    report.start_progress(total, "{human_pos}/{human_len} keys");

    while !cursors.is_empty() {
        let mut batch = Vec::new();
        for (node, cursor) in &mut cursors {
            let mut command = cmd("SCAN");
            command.arg(*cursor).arg("MATCH").arg(glob);
            let keys: Vec<Vec<u8>>;
            (*cursor, keys) = servers.ask(*node, command.arg("COUNT").arg(BATCH))?;
            batch.extend(keys);
            report.advance(BATCH);
        }
        cursors.retain(|&(_, cursor)| cursor != 0);
        batch.sort_unstable();
        batch.dedup();
        servers.pace(batch.len())?;
        visit(servers, report, batch)?;
        report.stop_if_failed()?;
    }

    if servers.slots_moved()? {
        report.incomplete(
            "resharded",
            "slots moved during the run, so keys may have been missed: run it again afterwards",
        )?;
    }
    Ok(())
}
