//! Real client libraries, calling their own methods. `scripts/setup-clients.sh` installs them.

use std::process::Command;

use xhash_testkit::{Hardened, Server, each_profile, repo_root, report_skip};

use crate::{drop_in, plant_native};

fn are_installed() -> bool {
    let are_installed = repo_root().join(".cache/clients/installed").exists();
    if !are_installed {
        report_skip("scripts/setup-clients.sh has not installed the client libraries");
    }
    are_installed
}

fn run(interpreter: &str, script: &str, server: &Server, arguments: &[&str]) {
    let login = [
        ("XHASH_USER", Hardened::USER),
        ("XHASH_PASSWORD", Hardened::PASSWORD),
    ];
    let cache = repo_root().join(".cache/clients");
    let output = Command::new(interpreter)
        .arg(repo_root().join("tests/clients").join(script))
        .arg(server.port().to_string())
        .args(arguments)
        .envs(login.into_iter().filter(|_| server.is_hardened()))
        .env("PYTHONPATH", cache.join("python"))
        .env("NODE_PATH", cache.join("node_modules"))
        .output()
        .expect(interpreter);
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{arguments:?}: {errors}");
}

fn run_on_each_profile(interpreter: &str, script: &str) {
    if !are_installed() {
        return;
    }
    each_profile(|version| {
        let server = drop_in(version).start();
        let mut client = server.client();
        // On 6.x a module cannot send the map that a RESP3 client expects from HGETALL.
        let newest = if version.has_module_api_7() { 3 } else { 2 };
        for protocol in 2..=newest {
            plant_native(&mut client, "user:old", "name ada");
            run(interpreter, script, &server, &[&protocol.to_string()]);
            client.wait_for("DBSIZE", "0");
        }
        assert!(client.info_int("xhash_expired_by_timer") >= 4);
    });
}

#[test]
fn redis_py() {
    run_on_each_profile("python3", "redis_py.py");
}

#[test]
fn node_redis() {
    run_on_each_profile("node", "node_redis.js");
}

#[test]
fn their_cluster_clients_route_commands_that_the_server_lacks() {
    if !are_installed() {
        return;
    }
    each_profile(|version| {
        let cluster = drop_in(version).start_cluster(2, 0);
        let owner = &mut cluster.nodes[cluster.owner("user:old")].client();
        for (interpreter, script) in [("python3", "redis_py.py"), ("node", "node_redis.js")] {
            plant_native(owner, "user:old", "name ada");
            run(interpreter, script, &cluster.nodes[0], &["2", "cluster"]);
            for node in &cluster.nodes {
                node.client().wait_for("DBSIZE", "0");
            }
        }

        if !version.has_field_expiry() {
            let error = owner.error("HSETEX {user:old} FIELDS 1 f v");
            assert!(error.starts_with("ERR unknown command 'HSETEX'"), "{error}");
            owner.ok("HSETEX user:old EX 1000 FIELDS 1 f v");
            assert!(
                owner
                    .error("XHCONVERT user:old TOHASH")
                    .contains("cannot hold")
            );
        }
    });
}
