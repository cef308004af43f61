//! Restarts, failovers and resharding under a running worker.

use std::collections::BTreeSet;

use xhash_testkit::{SentinelGroup, Server, Version, args, each_version, wait_until};

use super::watcher::Watcher;
use super::{ROUTE, documented_user, keys};

fn expire_in(server: &Server, key: &str) {
    let set = format!("XHSETEX {key} PX 1 FIELDS 1 f v");
    server.client().wait_for(set, "1");
}

fn oldest_and_newest() -> Vec<&'static Version> {
    let mut versions = Version::all();
    versions.drain(1..versions.len().max(2) - 1);
    versions
}

#[test]
fn it_outlasts_a_flush_a_full_server_and_a_restart() {
    each_version(|version| {
        let mut server = version.server().module_args(ROUTE).hardened().start_alone();
        let login = "--user app -a app-password";
        let watcher = Watcher::start(&server, login);
        expire_in(&server, "user:first");
        watcher.wait_for("user:first");

        let mut client = server.client();
        client.ok("CONFIG SET maxmemory-policy noeviction");
        client.transaction([
            "FLUSHALL",
            "XHSETEX user:flushed PX 1 FIELDS 1 f v",
            "CONFIG SET maxmemory 1",
        ]);
        watcher.wait_for("out_of_memory");
        client.ok("CONFIG SET maxmemory 0");
        watcher.wait_for("user:flushed");

        server.restart();
        expire_in(&server, "user:restarted");
        watcher.wait_for("user:restarted");
        watcher.finish();
    });
}

#[test]
fn it_gives_up_on_a_server_that_stays_away() {
    let mut server = Version::any().server().module_args(ROUTE).start();
    let watcher = Watcher::start(&server, "-t 1");
    expire_in(&server, "user:1");
    watcher.wait_for("user:1");
    server.kill();
    watcher.wait_for_exit().check_error("gave up reconnecting");
}

#[test]
fn the_wait_for_a_reply_that_never_came_does_not_use_up_the_time_to_reconnect() {
    let server = Version::any().server().module_args(ROUTE).start();
    let watcher = Watcher::start(&server, "-t 3");
    expire_in(&server, "user:1");
    watcher.wait_for("user:1");
    let mut client = server.client();
    client.transaction(["XADD expired * key user:2", "CLIENT PAUSE 600000 WRITE"]);
    watcher.wait_for("reconnecting for up to");
    client.ok("CLIENT UNPAUSE");
    watcher.wait_for("user:2");
    watcher.finish();
}

#[test]
fn it_follows_a_sentinel() {
    let builder = Version::any().server().module_args(ROUTE);
    let mut group = builder.start_sentinel_group(1);
    let options = format!("--sentinel {}", SentinelGroup::NAME);
    let watcher = Watcher::start(&group.sentinel, &options);
    expire_in(&group.nodes[0], "user:before");
    watcher.wait_for("user:before");
    group.nodes[0].kill();
    expire_in(&group.nodes[group.fail_over()], "user:after");
    watcher.wait_for("user:after");
    watcher.finish();
}

#[test]
fn it_follows_slots_and_failovers_in_a_cluster() {
    for version in oldest_and_newest() {
        let mut cluster = version.server().module_args(ROUTE).start_cluster(2, 1);
        // The tag 3 is in slot 1584, on the first node.
        let (stream, slot) = ("expired:{3}", 1584);
        let expire = |node: &Server, name: &str| expire_in(node, &format!("user:{{3}}:{name}"));

        // A worker that has crashed holds an entry.
        expire(&cluster.nodes[0], "held");
        let mut source = cluster.nodes[0].client();
        source.wait_for(["XLEN", stream], "1");
        source.ok(["XGROUP", "CREATE", stream, "g", "0"]);
        source.ok(format!("XREADGROUP GROUP g gone STREAMS {stream} >"));
        let options = format!("{} --claim-after 600", documented_user(&cluster.nodes));
        let watcher = Watcher::start(&cluster.nodes[0], &options);
        expire(&cluster.nodes[0], "before");
        watcher.wait_for("before");

        // The stream moves with a new entry, which the worker must follow through ASK.
        cluster.open_slot(slot, 0, 1);
        let port = cluster.nodes[1].port();
        let moved = source.transaction([
            args!["XADD", stream, "*", "key", "moving"],
            args!["MIGRATE", "127.0.0.1", port, stream, 0, 60_000],
        ]);
        assert_eq!(moved.items()[1].to_string(), "OK");
        watcher.wait_for("moving");
        cluster.set_slot(1, slot, "NODE", 1);
        cluster.set_slot(0, slot, "NODE", 1);
        expire(&cluster.nodes[1], "moved");
        watcher.wait_for("moved");

        // The node that the worker was given dies, and its replica takes over.
        cluster.nodes[0].kill();
        cluster.nodes[2].client().ok("CLUSTER FAILOVER TAKEOVER");
        let all = keys(0..50);
        for key in &all {
            let set = format!("XHSETEX {key} PX 1 FIELDS 1 f v");
            wait_until("a primary takes the key", || {
                let takes = |node: &Server| !node.client().run(&set).is_error();
                cluster.nodes[1..3].iter().any(takes)
            });
        }
        watcher.wait_for_keys(&all);
        assert!(!watcher.keys().contains(&"user:{3}:held".into()));
        watcher.finish();

        let next = Watcher::start(&cluster.nodes[1], "--claim-after 0.001");
        next.wait_for_keys(&BTreeSet::from(["user:{3}:held".into()]));
    }
}
