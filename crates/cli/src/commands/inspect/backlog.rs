//! How far each primary is behind in reclaiming expired fields.

use anyhow::{Result, bail};
use serde_json::json;

use crate::net::Servers;
use crate::ui::report;

pub fn show(servers: &mut Servers) -> Result<()> {
    for node in servers.primaries() {
        let info = servers.info(node, "xhash")?;
        let address = servers.address(node).to_string();
        let figures = ["xhash_expire_backlog_keys", "xhash_expire_lag_ms"];
        let [Some(keys), Some(lag)] = figures.map(|name| info.get::<u64>(name)) else {
            bail!("INFO xhash on {address} shows no backlog: is the module loaded there?");
        };
        report::result(
            &format!("backlog on {address}: {keys} keys due, lag {lag} ms"),
            json!({"event": "backlog", "node": address, "keys": keys, "lag_ms": lag}),
        )?;
    }
    Ok(())
}
