//! What goes wrong, and how it is done to real servers.

use std::collections::BTreeSet;

use xhash_testkit::{Cluster, Reply, Server, args, wait_until};

use crate::keyspace::Facts;
use crate::site::Site;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    SwapDb,
    SourceFailover,
    FullTarget,
    TargetFailover,
    Kill,
    Resharding,
}

impl Fault {
    pub const ALL: [Fault; 6] = [
        Fault::SwapDb,
        Fault::SourceFailover,
        Fault::FullTarget,
        Fault::TargetFailover,
        Fault::Kill,
        Fault::Resharding,
    ];

    pub fn is_failover(self) -> bool {
        matches!(self, Fault::SourceFailover | Fault::TargetFailover)
    }
}

/// From now on a replica misses its primary's writes, so that a failover loses them. Returns that
/// primary, which in a cluster is the node `shard`.
pub fn let_the_replica_lag(site: &Site, shard: usize) -> &Server {
    match site {
        Site::Sentinel(group) => {
            // A pause would hold up the Sentinel too.
            let cut_the_link = ["CONFIG SET masterauth wrong", "CLIENT KILL TYPE master"];
            group.nodes[1].client().load(cut_the_link);
            &group.nodes[0]
        }
        Site::Cluster(cluster) => {
            let replica = &cluster.nodes[2 + shard];
            replica.client().ok("CLIENT PAUSE 600000 WRITE");
            &cluster.nodes[shard]
        }
        Site::Lone(_) => unreachable!("it has no replica"),
    }
}

/// Promotes the replica that lags.
pub fn fail_over(site: &mut Site, shard: usize, primary_dies: bool) {
    match site {
        Site::Sentinel(group) => {
            if primary_dies {
                group.nodes[0].kill();
            }
            group.fail_over();
        }
        Site::Cluster(cluster) => {
            if primary_dies {
                cluster.nodes[shard].kill();
            }
            let heir = &cluster.nodes[2 + shard];
            (heir.client()).load(["CLUSTER FAILOVER TAKEOVER", "CLIENT UNPAUSE"]);
            let port = i64::from(heir.port());
            for node in cluster.nodes.iter().filter(|node| node.is_running()) {
                let mut client = node.client();
                wait_until("each node knows the new primary", || {
                    // The old one refuses while it loads the new one's data.
                    let ranges = client.run("CLUSTER SLOTS");
                    let is_heirs = |range: &Reply| range.items()[2].items()[1].int() == port;
                    !ranges.is_error() && ranges.items().iter().any(is_heirs)
                });
            }
        }
        Site::Lone(_) => unreachable!("it has no replica"),
    }
}

/// Either the server refuses every write, or it evicts once it is full.
pub fn fill(server: &Server, evicts: bool) {
    let mut client = server.client();
    let used = client.info_int("used_memory");
    // It is under the tool's reserve, and holds only the batch that the tool has already admitted.
    let room = (384 << 10) + used / 50;
    let (policy, limit) = match evicts {
        true => ("allkeys-lru", used + room),
        false => ("noeviction", 1),
    };
    client.ok(args!["CONFIG", "SET", "maxmemory-policy", policy]);
    client.ok(args!["CONFIG", "SET", "maxmemory", limit]);
}

pub fn make_room(server: &Server) {
    (server.client()).load([
        "CONFIG SET maxmemory 0",
        "CONFIG SET maxmemory-policy noeviction",
    ]);
}

/// Moves half of the slots in which the primary `from` has or will have keys. Calls `halfway` when
/// most have moved and the others are open.
pub fn reshard(cluster: &Cluster, from: usize, facts: &Facts, halfway: impl FnOnce()) {
    let (to, ids) = (1 - from, [cluster.id(0), cluster.id(1)]);
    let keys: BTreeSet<_> = facts.iter().map(|fact| &fact.key).collect();
    let mut clients = [0, 1].map(|node| cluster.nodes[node].client());
    let slots = clients[0].pipeline(keys.iter().map(|key| args!["CLUSTER", "KEYSLOT", key]));
    let slots: BTreeSet<_> = (slots.iter().map(|slot| slot.int()))
        .filter(|slot| slot / 8192 == from as i64 && slot % 2 == 0)
        .collect();
    for slot in &slots {
        clients[to].ok(args!["CLUSTER", "SETSLOT", slot, "IMPORTING", ids[from]]);
        clients[from].ok(args!["CLUSTER", "SETSLOT", slot, "MIGRATING", ids[to]]);
    }
    let mut move_slot = |slot: &i64| {
        for key in clients[from]
            .ok(args!["CLUSTER", "GETKEYSINSLOT", slot, 1000])
            .items()
        {
            let port = cluster.nodes[to].port();
            clients[from].ok(args!["MIGRATE", "127.0.0.1", port, key.bytes(), 0, 60_000]);
        }
        for node in [to, from] {
            clients[node].ok(args!["CLUSTER", "SETSLOT", slot, "NODE", ids[to]]);
        }
    };
    let most = slots.len() * 2 / 3;
    slots.iter().take(most).for_each(&mut move_slot);
    halfway();
    slots.iter().skip(most).for_each(move_slot);
}
