//! A Redis 6 whose clients keep their user in another place, as a fork's may.

use xhash_testkit::{Version, platform_prefix, repo_root};

#[test]
#[ignore = "make platforms"]
fn a_user_who_cannot_be_read_is_granted_nothing_on_x86_64() {
    check_nothing_is_granted("x86_64", "");
}

#[test]
#[ignore = "make platforms"]
fn a_user_who_cannot_be_read_is_granted_nothing_on_aarch64() {
    check_nothing_is_granted("aarch64", "qemu-aarch64 -L /usr/aarch64-linux-gnu");
}

fn check_nothing_is_granted(platform: &str, emulator: &str) {
    let fork = repo_root().join(format!(".cache/platforms/fork-{platform}/bin/redis-server"));
    let instead = format!(r#"exec {emulator} {fork:?} "$@""#);
    let module = platform_prefix(platform).join("lib/xhash/libxhash.so");
    let load = format!("loadmodule {module:?} drop-in user:");
    let server = Version::named("redis-6.2").expect("a server").server();
    let server = server.without_module().config(load);
    let server = server.under(&["sh", "-c", &instead]).start();
    let (mut admin, mut client) = (server.client(), server.client());
    admin.ok("HSET h f v");
    let digest = admin.ok("DEBUG DIGEST");
    for denied in ["write", "hash"] {
        admin.ok(format!(
            "ACL SETUSER someone reset on nopass ~* +@all -@{denied}"
        ));
        client.ok("AUTH someone any");
        for call in [
            "XHSET x f v",
            "XHCONVERT h FROMHASH",
            "HSET user:1 f v",
            "XHASH.HSET h f w",
        ] {
            let error = client.error(call);
            assert!(error.contains("NOPERM"), "{call}: {error}");
        }
    }
    // Only a module that has not found the user refuses one who may do everything.
    for call in ["XHSET x f v", "XHGET x f", "XHCONFIG GET *"] {
        let error = admin.error(call);
        assert!(error.contains("NOPERM"), "{call}: {error}");
    }
    assert_eq!(admin.ok("DEBUG DIGEST"), digest);
}
