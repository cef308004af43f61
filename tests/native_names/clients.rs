//! Real client libraries, calling their own methods. `scripts/setup-clients.sh` installs them.

use std::process::Command;

use xhash_testkit::{each_version, repo_root};

use crate::{drop_in, plant_native};

fn run_on_each_version(interpreter: &str, script: &str) {
    let cache = repo_root().join(".cache/clients");
    assert!(cache.exists(), "run scripts/setup-clients.sh first");
    each_version(|version| {
        let server = drop_in(version).start();
        let mut client = server.client();
        // On 6.x a module cannot send the map that a RESP3 client expects from HGETALL.
        let newest = if version.has_module_api_7() { 3 } else { 2 };
        for protocol in 2..=newest {
            plant_native(&mut client, "user:old", "name ada");
            let output = Command::new(interpreter)
                .arg(repo_root().join("tests/clients").join(script))
                .args([server.port(), protocol].map(|number| number.to_string()))
                .env("PYTHONPATH", cache.join("python"))
                .env("NODE_PATH", cache.join("node_modules"))
                .output()
                .expect(interpreter);
            let errors = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success(), "RESP{protocol}: {errors}");
            client.wait_for("DBSIZE", "0");
        }
        assert!(client.info_int("xhash_expired_by_timer") >= 4);
    });
}

#[test]
fn redis_py() {
    run_on_each_version("python3", "redis_py.py");
}

#[test]
fn node_redis() {
    run_on_each_version("node", "node_redis.js");
}
