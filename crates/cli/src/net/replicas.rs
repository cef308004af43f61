//! Waiting until a failover can no longer undo a write.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use redis::cmd;

use super::error::{Lost, is_lost};
use super::servers::Servers;
use super::slot_ranges::SlotRange;
use crate::ui::interrupt;

const WAIT_MS: u64 = 100;
const BETWEEN_LOOKS: Duration = Duration::from_millis(10);

impl Servers {
    /// Returns once every replica has all that its primary had at the call.
    pub fn wait_for_replicas(&mut self) -> Result<()> {
        (0..self.nodes.len()).try_for_each(|node| self.wait_for_replicas_of(node))
    }

    /// It goes by offsets, because WAIT covers only this connection's writes, and may be forbidden.
    fn wait_for_replicas_of(&mut self, node: usize) -> Result<()> {
        let (address, start) = (self.address(node).clone(), Instant::now());
        // After Ctrl-C this is part of finishing, and only a second signal cuts it short.
        let is_finishing = interrupt::requested();
        let replaced = || Lost(format!("{address} is no longer a primary"));
        let listed = |ranges: &[SlotRange]| {
            let range = ranges.iter().find(|range| range.primary == address);
            range.map(|range| range.replicas.len())
        };
        let (mut needed, mut goal) = (listed(&self.ranges).unwrap_or(0), None);
        loop {
            let info = match self.info(node, "replication") {
                Err(error) if needed == 0 && !is_lost(&error) => return Ok(()),
                info => info?,
            };
            let is_demoted =
                self.nodes[node].hello.is_primary && info.text("master_host").is_some();
            ensure!(!is_demoted, replaced());
            let is_online = |it: &String| info.part(it, "state") == Some("online".to_owned());
            let online = info.replicas().filter(is_online);
            let offsets = Vec::from_iter(online.filter_map(|it| info.part::<u64>(&it, "offset")));
            // One that is away can still take over, until it has been marked as failed.
            if let Some(sentinels) = &mut self.sentinels {
                needed = sentinels.heirs();
                ensure!(self.find_primary()? == address, replaced());
            } else if self.is_cluster && offsets.len() < needed {
                needed = listed(&self.find_ranges()?).ok_or_else(replaced)?;
            }
            needed = needed.max(offsets.len());
            let is_first_look = goal.is_none();
            let goal = *goal.get_or_insert(info.get("master_repl_offset").unwrap_or(u64::MAX));
            if offsets.iter().filter(|&&offset| offset >= goal).count() == needed {
                return Ok(());
            }
            ensure!(
                start.elapsed() < self.connector.timeout,
                "a replica of {address} has not got the copies, so a failover could lose them (see --timeout)"
            );
            if !is_first_look {
                interrupt::check().or_else(|error| is_finishing.then_some(()).ok_or(error))?;
                std::thread::sleep(BETWEEN_LOOKS);
            }
            // Without it, replicas tell their offsets only once a second.
            let _ = self.ask::<u64>(node, cmd("WAIT").arg(needed).arg(WAIT_MS));
        }
    }
}
