//! The steps of "Remove" in docs/install.md that need no restart, as they are written.

use xhash_testkit::wait_until;

use crate::application::Traffic;
use crate::deployment::{Deployment, wait_for_files};
use crate::run::xhash;

const INSTALL: &str = include_str!("../../../../docs/install.md");

/// Steps 3 to 8, after which no node needs the module.
pub fn do_without(deployment: &Deployment, traffic: &Traffic) {
    let primary = &deployment.nodes()[deployment.shards()[0].primary];
    let tool = |line: &str| xhash(primary, line.strip_prefix("xhash -p 6380 ").unwrap_or(line));

    on_every_node(deployment, 3);
    let bans = tool("convert '*:Bans:*' --to zset --scores milliseconds --sets");
    assert_eq!(bans.status, Some(0), "{bans:?}");
    wait_until("nothing is left to convert", || {
        let convert = tool(commands(4)[0]);
        assert_eq!(convert.status, Some(0), "{convert:?}");
        convert.events("summary")[0]["converted"] == 0
    });
    traffic.let_it_run();

    on_every_node(deployment, 5);
    for shard in deployment.shards() {
        let mut client = deployment.nodes()[shard.primary].client();
        for stream in client.ok("KEYS expired*").texts() {
            client.ok(["DEL", &stream]);
        }
    }
    deployment.mend_users("doctor --leaving", "acl_rule_left");
    on_every_node(deployment, 7);
    deployment.nodes().iter().for_each(wait_for_files);
    traffic.let_it_run();
    let nodes = format!("nodes {}", deployment.nodes().len());
    tool(commands(8)[0]).check(0, &nodes);
}

/// The lines of a step's block of commands.
pub fn commands(step: u32) -> Vec<&'static str> {
    let (_, steps) = INSTALL.split_once("\n## Remove\n").unwrap();
    let (_, rest) = steps.split_once(&format!("\n{step}. ")).unwrap();
    let block = rest.split("```").nth(1).unwrap();
    block.trim().lines().skip(1).map(str::trim).collect()
}

/// Replicas first.
fn on_every_node(deployment: &Deployment, step: u32) {
    for line in commands(step) {
        let command = line.strip_prefix("redis-cli -p 6380 ").unwrap();
        for shard in deployment.shards() {
            for &node in shard.replicas.iter().chain([&shard.primary]) {
                let mut client = deployment.nodes()[node].client();
                if command != "BGREWRITEAOF" || client.info("aof_enabled") == "1" {
                    client.ok(command);
                }
            }
        }
    }
}
