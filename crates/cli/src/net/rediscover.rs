//! Following a deployment for a long time, through which primaries come and go.

use anyhow::{Result, ensure};

use super::node::Node;
use super::resume::{LONGEST_ATTEMPT, Lost};
use super::slot_ranges::{SlotRange, slot_ranges};
use super::{Address, Servers};

impl Servers {
    /// Makes one attempt to connect to the primaries as they are now, and returns their addresses.
    /// Unlike [`Servers::reconnect`], it keeps the connections that work, and numbers the nodes anew.
    pub fn rediscover(&mut self) -> Result<Vec<Address>> {
        let (mut primaries, mut ranges) = (Vec::new(), None);
        if self.is_cluster() {
            for range in ranges.insert(self.current_ranges()?) {
                if !primaries.contains(&range.primary) {
                    primaries.push(range.primary.clone());
                }
            }
        } else {
            primaries.push(self.current_primary()?);
        }

        let is_usable = |node: &Node| node.connection.failure.is_none() && node.hello.is_primary;
        let mut opened = Vec::new();
        for address in &primaries {
            let is_open = |node: &Node| node.address() == address && is_usable(node);
            if !self.nodes.iter().any(is_open) {
                opened.push(Node::open(&self.connector, address, LONGEST_ATTEMPT)?);
            }
        }
        (self.nodes).retain(|node| is_usable(node) && primaries.contains(node.address()));
        self.nodes.extend(opened);
        // The first node is the one asked, and a node that is cut off from the others would mislead for ever.
        self.nodes.rotate_left(1);
        self.primary_count = self.nodes.len();
        if let Some(ranges) = ranges {
            self.assign_slots(ranges)?;
        }
        Ok(primaries)
    }

    fn current_ranges(&mut self) -> Result<Vec<SlotRange>> {
        slot_ranges(&self.connector, &mut self.nodes[0].connection)
            .or_else(|_| self.find_ranges(LONGEST_ATTEMPT))
    }

    fn current_primary(&mut self) -> Result<Address> {
        let Some(sentinels) = &mut self.sentinels else {
            return Ok(self.connector.first.clone());
        };
        match sentinels.primary(&self.connector, LONGEST_ATTEMPT) {
            Ok(primary) => {
                let is_settled = !primary.is_being_replaced;
                ensure!(is_settled, Lost("a failover is under way".into()));
                Ok(primary.address)
            }
            // Sentinels that are away need not stop the work on a primary that is not.
            Err(error) => match self.nodes[0].is_lost() {
                true => Err(error),
                false => Ok(self.nodes[0].address().clone()),
            },
        }
    }
}
