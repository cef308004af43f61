//! Tells the user the estimate, and whether each way to migrate fits under `maxmemory`.

use anyhow::Result;
use indicatif::{HumanBytes, HumanCount};
use serde_json::json;

use super::estimate::{Change, Forecast, Node};
use super::sample::Sample;
use crate::keyspace::headroom::reserve;
use crate::ui::report;

/// The ways to migrate: a title, and the end of the names of its peak and its verdict in JSON.
const PATHS: [(&str, &str); 2] = [
    ("Peak with --delete-source", "_delete_source"),
    ("Peak if copying first", ""),
];

pub fn report(sample: &Sample, nodes: &[(Node, Change)]) -> Result<()> {
    let forecasts: Vec<_> = (nodes.iter())
        .map(|(node, change)| (node, node.forecast(change)))
        .collect();
    let total = |of: fn(&Change) -> f64| whole(nodes.iter().map(|it| of(&it.1)).sum());
    let (flat_keys, parents) = (total(|it| it.flat_keys), total(|it| it.new_parents(1.0)));
    let now = whole(nodes.iter().map(|it| it.0.used_memory).sum());
    let after = whole(forecasts.iter().map(|it| it.1.after).sum());
    report::set("sampled", sample.picked);
    report::set("flat_keys", flat_keys);
    report::set("new_parents", parents);
    report::set("bytes_now", now);
    report::set("bytes_after", after);

    let sampled = HumanCount(sample.picked as u64);
    let keys = format!("{}, of which {sampled} were sampled", HumanCount(flat_keys));
    let mut lines = vec![
        ("Flat keys", keys),
        ("New xhashes", HumanCount(parents).to_string()),
        ("Memory now", HumanBytes(now).to_string()),
        ("Memory after", difference(now, after)),
    ];
    for (path, (title, suffix)) in PATHS.into_iter().enumerate() {
        let peak = whole(forecasts.iter().map(|it| it.1.peaks[path]).sum());
        let (fits, verdict) = verdict(&forecasts, path);
        report::set(&format!("bytes_peak{suffix}"), peak);
        report::set(&format!("fits{suffix}"), fits);
        lines.push((title, format!("{}; {verdict}", HumanBytes(peak))));
    }
    if report::is_json() {
        for (node, forecast) in &forecasts {
            let mut event = json!({"event": "node", "node": node.address,
                "maxmemory": node.maxmemory,
                "bytes_now": whole(node.used_memory), "bytes_after": whole(forecast.after)});
            for ((_, suffix), peak) in PATHS.into_iter().zip(forecast.peaks) {
                event[format!("bytes_peak{suffix}")] = whole(peak).into();
            }
            report::result("", event)?;
        }
    } else {
        for (title, text) in lines {
            report::result(&format!("{title:27}{text}"), json!(null))?;
        }
    }

    if sample.families.is_empty() {
        report::note("no string key matches; without a pattern, `xhash plan` suggests some")?;
    }
    let native = "a hash as their parent: if it is a native one, migrate needs --convert-parents";
    let wrong = "a parent that is not a hash: migrate skips them, and they are not counted";
    for (keys, consequence) in [
        (total(|it| it.under_native_hash), native),
        (total(|it| it.under_wrong_type), wrong),
    ] {
        if keys > 0 {
            report::note(&format!("about {keys} flat keys have {consequence}"))?;
        }
    }
    Ok(())
}

fn whole(amount: f64) -> u64 {
    amount.round() as u64
}

fn difference(now: u64, after: u64) -> String {
    let bytes = now.abs_diff(after);
    let way = if after > now { "more" } else { "less" };
    let percent = 100.0 * bytes as f64 / now as f64;
    let (after, bytes) = (HumanBytes(after), HumanBytes(bytes));
    format!("{after}, which is {bytes} ({percent:.0}%) {way}")
}

/// Whether the peak fits on every node, and that in words about the node with the least room.
fn verdict(forecasts: &[(&Node, Forecast)], path: usize) -> (bool, String) {
    // `migrate` stops this far short of the limit.
    let usable = |limit: u64| limit as f64 - reserve(limit) as f64;
    let rooms = (forecasts.iter()).filter_map(|(node, forecast)| {
        Some((usable(node.maxmemory?) - forecast.peaks[path], node))
    });
    let Some((room, node)) = rooms.min_by(|a, b| a.0.total_cmp(&b.0)) else {
        return (true, "maxmemory is not set".into());
    };
    let (bytes, address) = (HumanBytes(whole(room.abs())), &node.address);
    let words = match room >= 0.0 {
        true => format!("fits under maxmemory, with {bytes} to spare on {address}"),
        false => format!("does NOT fit under maxmemory, by {bytes} on {address}"),
    };
    (room >= 0.0, words)
}
