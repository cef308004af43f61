//! The steps of docs/upgrading.md, under a real Sentinel.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use xhash_testkit::{SentinelGroup, Server, Version, each_version, module_path};

use crate::support::{FAR, xhash};

/// A primary and a replica that load the library at `path`.
fn start(version: &'static Version, path: &Path) -> SentinelGroup {
    fs::copy(module_path(), path).unwrap();
    let builder = version.server().without_module();
    let group = (builder.config(format!("loadmodule {}", path.display()))).start_sentinel_group(1);
    let write = format!("XHSETEX user:1 PXAT {FAR} FIELDS 1 otp 456789");
    group.nodes[0].client().ok(write);
    group.nodes[1].catch_up_with(&group.nodes[0]);
    // As in any group that has run for a while, the file says whose replica it is.
    group.nodes[1].client().ok("CONFIG REWRITE");
    group
}

/// Steps 1 to 5, with this way to restart a node.
fn upgrade(group: &mut SentinelGroup, mut restart: impl FnMut(&mut Server)) {
    restart(&mut group.nodes[1]);
    group.nodes[1].catch_up_with(&group.nodes[0]);
    assert_eq!(group.fail_over(), 1);
    group.wait_until_settled();
    restart(&mut group.nodes[0]);
    group.nodes[0].catch_up_with(&group.nodes[1]);

    xhash(&group.nodes[1], "doctor").check(0, "nodes 2");
    for node in &group.nodes {
        let deadline = "XHPEXPIRETIME user:1 FIELDS 1 otp";
        node.client().check(deadline, format!("[{FAR}]"));
    }
}

/// Whether the server has loaded the very file that is now at `path`.
fn runs(server: &Server, path: &Path) -> bool {
    let inode = fs::metadata(path).unwrap().ino().to_string();
    let maps = fs::read_to_string(format!("/proc/{}/maps", server.pid())).unwrap();
    let mut libraries = maps.lines().filter(|line| line.contains("libxhash"));
    libraries.any(|line| line.split_whitespace().nth(4) == Some(&inode))
}

#[test]
fn a_library_renamed_over_the_old_one_is_loaded_everywhere() {
    let page = include_str!("../../../../docs/upgrading.md");
    let (_, rest) = page.split_once("```sh\n").unwrap();
    let (commands, _) = rest.split_once("```").unwrap();
    each_version(|version| {
        let (installed, unpacked) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let path = installed.path().join("libxhash.so");
        let mut group = start(version, &path);

        fs::copy(module_path(), unpacked.path().join("libxhash.so")).unwrap();
        let commands = commands.replace("/usr/lib/xhash", installed.path().to_str().unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-ec", &commands]).current_dir(&unpacked);
        assert!(shell.status().unwrap().success());
        assert!(!group.nodes.iter().any(|node| runs(node, &path)));

        upgrade(&mut group, Server::restart_from_its_file);
        assert!(group.nodes.iter().all(|node| runs(node, &path)));
    });
}

#[test]
fn a_new_path_holds_only_if_it_is_written_while_the_server_is_stopped() {
    let edit = |server: &Server| {
        let file = server.dir().join("redis.conf");
        let config = fs::read_to_string(&file).unwrap();
        fs::write(file, config.replace("libxhash-1.so", "libxhash-2.so")).unwrap();
        config.contains("libxhash-1.so")
    };
    each_version(|version| {
        let dir = tempfile::tempdir().unwrap();
        let mut group = start(version, &dir.path().join("libxhash-1.so"));
        let new = dir.path().join("libxhash-2.so");
        fs::copy(module_path(), &new).unwrap();

        // Too early: the primary is still running.
        assert!(edit(&group.nodes[0]));
        let mut had_old_path = Vec::new();
        upgrade(&mut group, |node| {
            node.stop();
            had_old_path.push(edit(node));
            node.restart_from_its_file();
        });
        assert_eq!(had_old_path, [true, version.at_least(7, 0)]);
        assert!(group.nodes.iter().all(|node| runs(node, &new)));
    });
}
