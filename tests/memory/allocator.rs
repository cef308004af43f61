//! The module asks no more of the server's allocator than every build gives.

use xhash_testkit::{compile_library, each_version, module_path};

#[test]
fn blocks_aligned_to_eight_bytes_are_enough() {
    let dir = tempfile::tempdir().unwrap();
    let loader = compile_library("tests/memory/misaligned.c", dir.path());
    each_version(|version| {
        let server = version
            .server()
            .without_module()
            .config(format!("loadmodule {loader:?}"));
        let server = server
            .env("XHASH_LIBRARY", module_path().to_str().unwrap())
            .start();
        let mut client = server.client();
        // Whether a hash table reads a whole aligned group depends on its random seed.
        for _ in 0..500 {
            client.check(r#"XHOBJSET o $ '{"a":1,"b":2,"c":3}'"#, "1");
        }
        assert_eq!(client.text("XHOBJGET o"), r#"{"a":1,"b":2,"c":3}"#);
        client.check("XHINCRBYFLOAT o a 0.5", r#""1.5""#);
        client.fill("h", "f", 300, "PX 1");
        client.wait_for("EXISTS h", "0");
    });
}
