//! Moving slots and roles in a cluster.

use xhash_testkit::load::Promises;
use xhash_testkit::{Cluster, Reply, Server, args, wait_until};

fn is_primary(node: &Server) -> bool {
    node.client().info("role") == "master"
}

/// Waits until every running node says that `node` serves `slot`.
pub fn wait_for_owner(cluster: &Cluster, slot: i64, node: usize) {
    let port = i64::from(cluster.nodes[node].port());
    for other in cluster.nodes.iter().filter(|node| node.is_running()) {
        let mut client = other.client();
        wait_until("the nodes agree on the slot's owner", || {
            let ranges = client.ok("CLUSTER SLOTS");
            ranges.items().iter().map(Reply::items).any(|range| {
                (range[0].int()..=range[1].int()).contains(&slot)
                    && range[2].items()[1].int() == port
            })
        });
    }
}

/// Makes a replica the primary of its shard, and waits until it serves `slot`.
pub fn fail_over(cluster: &Cluster, replica: usize, slot: i64) {
    let node = &cluster.nodes[replica];
    node.client().ok("CLUSTER FAILOVER");
    wait_until("the replica takes over", || {
        // An attempt is given up after five seconds.
        if node.log().ends_with("Manual failover timed out.\n") {
            node.client().run("CLUSTER FAILOVER");
        }
        is_primary(node)
    });
    wait_for_owner(cluster, slot, replica);
}

/// Audits a cluster whose shards each have one replica, whichever node that now is.
pub fn audit(cluster: &Cluster, promises: &Promises) {
    let (first, second) = cluster.nodes.split_at(cluster.nodes.len() / 2);
    let shards: Vec<_> = (first.iter().zip(second))
        .map(|(a, b)| {
            if is_primary(a) {
                (a, vec![b])
            } else {
                (b, vec![a])
            }
        })
        .collect();
    promises.audit_shards(&shards);
}

/// A slot on its way between two nodes, key by key, as `redis-cli --cluster reshard` moves it.
pub struct Move<'a> {
    cluster: &'a Cluster,
    slot: i64,
    from: usize,
    to: usize,
}

impl<'a> Move<'a> {
    pub fn begin(cluster: &'a Cluster, slot: i64, from: usize, to: usize) -> Self {
        cluster.open_slot(slot, from, to);
        Self {
            cluster,
            slot,
            from,
            to,
        }
    }

    /// A key that has not moved yet.
    pub fn next_key(&self) -> Option<String> {
        let mut source = self.cluster.nodes[self.from].client();
        source
            .ok(args!["CLUSTER", "GETKEYSINSLOT", self.slot, 1])
            .texts()
            .pop()
    }

    pub fn carry(&self, key: &str) {
        let port = self.cluster.nodes[self.to].port();
        let mut source = self.cluster.nodes[self.from].client();
        source.ok(args![
            "MIGRATE",
            "127.0.0.1",
            port,
            "",
            0,
            60_000,
            "KEYS",
            key
        ]);
    }

    pub fn end(self) {
        self.cluster.set_slot(self.to, self.slot, "NODE", self.to);
        self.cluster.set_slot(self.from, self.slot, "NODE", self.to);
        wait_for_owner(self.cluster, self.slot, self.to);
    }
}
