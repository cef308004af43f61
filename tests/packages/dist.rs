//! What `make dist` packs, used as on an old host: outside the checkout, under glibc 2.17.

use std::env::consts::ARCH;
use std::fs;
use std::path::Path;
use std::process::Command;

use xhash_testkit::{repo_root, report_skip};

use crate::files::{assert_same_files, only_file, output_of, unpack_deb, unpack_image};
use crate::links::broken_links;
use crate::{run_example, versions};

fn check_shared_files(share: &Path) {
    for (source, packed) in [
        ("docs", "doc/xhash/docs"),
        ("README.md", "doc/xhash/README.md"),
        ("redis.conf.example", "doc/xhash/redis.conf.example"),
        ("monitoring", "xhash/monitoring"),
    ] {
        assert_same_files(&repo_root().join(source), &share.join(packed));
    }
    assert_eq!(broken_links(&share.join("doc/xhash")), [""; 0]);
    for (file, text) in [
        ("man/man1/xhash.1", "migrate"),
        ("man/man1/xhash-migrate.1", r"delete\-source"),
        ("bash-completion/completions/xhash", "complete -F _xhash"),
        ("fish/vendor_completions.d/xhash.fish", "complete -c xhash"),
        ("zsh/site-functions/_xhash", "#compdef xhash"),
        ("zsh/vendor-completions/_xhash", "#compdef xhash"),
    ] {
        let packed = fs::read_to_string(share.join(file)).expect(file);
        assert!(packed.contains(text), "{file}");
    }
}

#[test]
fn the_packages_run_the_session_example_on_glibc_2_17() {
    if Command::new("micromamba")
        .arg("--version")
        .output()
        .is_err()
    {
        return report_skip("the packages are not built");
    }
    let [dist, tarball, deb, image] = [(); 4].map(|()| tempfile::tempdir().expect("a directory"));
    let dist = dist.path();
    // Optimising takes minutes, and changes neither the packing nor the glibc that is linked.
    let unoptimised = [("OPT_LEVEL", "0"), ("LTO", "off"), ("CODEGEN_UNITS", "16")]
        .map(|(name, value)| (format!("CARGO_PROFILE_RELEASE_{name}"), value));
    let mut make = Command::new("make");
    make.current_dir(repo_root()).envs(unoptimised);
    output_of(make.args(["dist", &format!("DIST={}", dist.display())]));
    let mut tar = Command::new("tar");
    output_of(
        tar.arg("-xf")
            .arg(only_file(dist, ".tar.gz"))
            .current_dir(&tarball),
    );
    unpack_deb(dist, deb.path());
    // All three hold the same files, and the image's are run.
    let prefix = unpack_image(dist, image.path()).join("usr/local");
    assert_same_files(&prefix, &only_file(tarball.path(), ""));
    assert_same_files(&prefix, &deb.path().join("usr"));
    check_shared_files(&prefix.join("share"));

    // The server's own directory supplies libgcc_s, which is not part of glibc.
    let version = versions()[0];
    let glibc = repo_root().join(format!(
        ".cache/sysroot-{ARCH}/{ARCH}-conda-linux-gnu/sysroot/lib64"
    ));
    let libraries = format!(
        "{}:{}",
        glibc.display(),
        version.program("../lib").display()
    );
    let loader = glibc.join("ld-2.17.so").display().to_string();
    let old_host = [&loader, "--library-path", &libraries];
    let load = format!("loadmodule {:?}", prefix.join("lib/xhash/libxhash.so"));
    let store = run_example(
        version
            .server()
            .without_module()
            .config(load)
            .under(&old_host),
    );
    let mapped = fs::read_to_string(format!("/proc/{}/maps", store.server.pid()));
    assert!(mapped.expect("the server runs").contains("libc-2.17.so"));

    let mut tool = Command::new(&loader);
    tool.args(&old_host[1..]).arg(prefix.join("bin/xhash"));
    let table = output_of(tool.args(["-p", &store.server.port().to_string(), "inspect", "user:0"]));
    assert!(
        table.contains("session_token") && !table.contains("otp"),
        "{table}"
    );
}
